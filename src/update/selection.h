#pragma once

#include <map>
#include <optional>
#include <string>

#include "flows/table_plan.h"
#include "update/update.h"

namespace weir::update {

struct Selection {
  std::map<const pipeline::Dataset*, flows::Refresh> chosen;  ///< The others are left out.
  /// Stands for a table that is edited although it has left the code.
  std::optional<pipeline::Dataset> inactive;
};

/// How each dataset takes part in an update. A full refresh spreads to the tables that stream from
/// it, since their progress would mean nothing afterwards. Throws kUnknownTable, kWouldLoseData or
/// kCannotRepair.
Selection Select(const pipeline::Graph& graph, const pipeline::Project& project,
                 const UpdateOptions& options, const warehouse::Release& release);

/// A table's name on a command line, where one such as my-table needs no backticks.
sql::Name NameIn(const std::string& text);

}  // namespace weir::update
