#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "flows/column_changes.h"

namespace weir::update {

/// One difference between the columns that a table has and those that it will have.
struct SchemaChange {
  enum class Kind : std::uint8_t { kAdd, kWiden, kDeactivate, kRename, kDrop, kRetype };
  Kind kind = Kind::kAdd;
  std::vector<std::string> path;  ///< Through `element`, `key` and `value` too.
  std::string from;               ///< The old type or, of a rename, the old name.
  std::string to;                 ///< Likewise.

  /// Whether a query that reads the old column may stop working.
  [[nodiscard]] bool Breaks() const { return kind >= Kind::kRename; }
  [[nodiscard]] std::string Column() const;
};

/// "add", "widen", "deactivate", "rename", "drop" or "retype".
std::string ChangeName(SchemaChange::Kind kind);

/// Columns and nested fields are matched by name, once the `declared` changes are made.
std::vector<SchemaChange> CompareSchemas(Schema before, const Schema& now,
                                         const flows::ColumnChanges& declared = {});

}  // namespace weir::update
