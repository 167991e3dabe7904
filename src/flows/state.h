#pragma once

// What a table's flows remember from one release to the next.

#include <cstdint>
#include <map>
#include <string>

#include "sources/source.h"
#include "warehouse/warehouse.h"

namespace weir::flows {

struct FlowState {
  std::string fingerprint;                             ///< Of a materialized view's definition.
  bool finished = false;                               ///< A ONCE flow that has run.
  Schema schema;                                       ///< The columns that the flow gave.
  std::map<std::string, sources::Position> positions;  ///< By Input::key.

  bool operator==(const FlowState&) const = default;
};

struct TableState {
  /// By name. A flow that leaves the code stays here, so that its return repeats no rows.
  std::map<std::string, FlowState> flows;
  std::map<std::string, std::int64_t> next_identity;  ///< By column, in lower case.

  bool operator==(const TableState&) const = default;
};

std::string EncodeState(const TableState& state);
TableState ReadState(const warehouse::Warehouse& warehouse, const warehouse::TableEntry& entry);

}  // namespace weir::flows
