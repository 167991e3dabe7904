#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flows/table_plan.h"
#include "warehouse/tables.h"

namespace weir::update {

/// What a forced full refresh of one dataset would come to.
struct Rehearsal {
  Schema schema;
  std::vector<std::string> losses;  ///< As TablePlan::losses.
  std::optional<Error> error;       ///< Then the rest is empty.
};

/// Prepares that refresh, and writes nothing. The new columns are staged in `scratch`, a branch
/// that is to be thrown away. Throws only kCancelled.
Rehearsal RehearseFullRefresh(const flows::Context& context, const pipeline::Dataset& dataset,
                              warehouse::Tables& scratch);

/// The error that preparing `dataset` would give if this update replaced the rows of `source`.
std::optional<Error> RehearseLossOfRows(const flows::Context& context,
                                        const pipeline::Dataset& dataset,
                                        const flows::Refresh& refresh,
                                        const warehouse::TableName& source,
                                        warehouse::Tables& preview);

}  // namespace weir::update
