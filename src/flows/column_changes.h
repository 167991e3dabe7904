#pragma once

// weir.renamedColumns and weir.droppedColumns. A declaration counts while the table has the column
// and its flows no longer give it, so it can stay in the code after it has done its work.

#include <optional>
#include <string>
#include <vector>

#include "flows/state.h"
#include "pipeline/graph.h"

namespace weir::flows {

struct ColumnChange {
  std::vector<std::string> path;    ///< Through structs, and `element`, `key` or `value`.
  std::optional<std::string> name;  ///< The new one; nothing for a drop.
};

/// To be made in order.
using ColumnChanges = std::vector<ColumnChange>;

/// All that are declared. Throws kInvalidOption.
ColumnChanges DeclaredChanges(const pipeline::TableProperties& properties);

/// Those that are due in a table of `stored` whose flows give the columns of `given`. Throws
/// kInvalidOption for a rename that would mix two columns.
ColumnChanges DueChanges(const pipeline::Dataset& dataset, Schema stored,
                         const std::vector<Schema>& given);

// Each passes over changes of columns that its argument lacks.

Schema Changed(Schema schema, const ColumnChanges& changes);
/// Of top-level columns, in lower case.
std::vector<std::string> Changed(const std::vector<std::string>& names,
                                 const ColumnChanges& changes);
TableState Changed(TableState state, const ColumnChanges& changes);
/// `rows` with the columns renamed. What is dropped stays, for Arrange to leave out.
plan::PlanPtr Renamed(const plan::PlanPtr& rows, const ColumnChanges& changes);

}  // namespace weir::flows
