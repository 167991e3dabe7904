#pragma once

// From the catalog and the project's wishes to how a table is read.

#include <optional>
#include <string>
#include <vector>

#include "connectors/sqlserver/catalog.h"
#include "connectors/sqlserver/position.h"

namespace weir::connectors::sqlserver {

/// Why a table's changes cannot be read. It is mended by statements, or else by a step.
struct Obstacle {
  std::string cause;
  std::vector<std::string> statements;
  std::string step;
};

/// A table as it is now.
struct Survey {
  CatalogTable catalog;
  Ancestry ancestry;
  SourceTable table;  ///< Without what only a comparison tells: `broken` and `needs_backfill`.
  std::optional<Obstacle> obstacle;
  std::string passed_over;  ///< A newer capture instance that is not used, or not yet.

  /// With Method::kCapture, the instance whose columns count. It is the last of the catalog's.
  [[nodiscard]] const CaptureInstance& instance() const { return catalog.instances.back(); }
};

/// `earlier` may be null. A table keeps the method that it had for as long as it can.
/// Throws kUnknownTable, kUnknownColumn and kInvalidOption.
Survey SurveyTable(Database& database, const TableRequest& request, bool wants_log,
                   const SourceTable* earlier);

/// Throws kSourceRefused if the survey met an obstacle.
void RequireReadable(const Survey& survey, const TableRequest& request);

/// The survey's table, with what has happened to it since it was `earlier`.
SourceTable CompareTable(Database& database, const Survey& survey, const SourceTable& earlier);

/// The statement that makes a capture instance. Without a name, the server chooses one.
std::string EnableCapture(const CatalogTable& table, const std::string& instance = "");

}  // namespace weir::connectors::sqlserver
