#pragma once

// Which of a source table's columns are read, and which of those are kept.

#include <string>
#include <vector>

#include "flows/ingest/copy_state.h"

namespace weir::flows::ingest {

struct Selection {
  /// With the types that they are read as, in the source's order.
  std::vector<connectors::SourceColumn> kept;
  std::vector<connectors::SourceColumn> others;  ///< Read only to order or to filter rows.
  std::vector<std::string> sequence;             ///< Ids: sequence_by, or else the cursor.
  std::vector<std::string> in_conditions;        ///< Ids.
};

/// A list may name a column as it was once called, so that a rename cannot bring in one that is
/// excluded. Throws for a name that no column has or had, and for a choice that cannot be copied.
Selection SelectColumns(const pipeline::IngestedTable& spec, const CopyState& state);

}  // namespace weir::flows::ingest
