#include "flows/known_positions.h"

#include <algorithm>

#include "flows/inputs.h"
#include "flows/state.h"

namespace weir::flows {

const KnownPositions::Entry* KnownPositions::Find(const warehouse::Tables& tables,
                                                  const std::string& pipeline,
                                                  const sources::FileRequest& request) {
  std::call_once(read_, [&] {
    for (const auto& [name, table] : tables.release().tables) {
      if (table.owner == pipeline && table.kind != warehouse::TableKind::kView)
        Add(tables.warehouse(), table);
    }
  });
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.stream == request.stream && IsPositionOf(entry.position, request);
  });
  return found == entries_.end() ? nullptr : &*found;
}

void KnownPositions::Add(const warehouse::Warehouse& warehouse,
                         const warehouse::TableEntry& table) {
  const auto attachments = [&warehouse, name = table.name](const std::string& file) {
    return warehouse.ReadState(name, file);
  };
  try {
    for (const auto& [flow, state] : ReadState(warehouse, table).flows) {
      for (const auto& [key, position] : state.positions)
        entries_.push_back({IsStreamKey(key), position, attachments});
    }
  } catch (const Error& error) {
    // That is for the table's own update to report.
    if (!error.Is(codes::kCorruptWarehouse)) throw;
  }
}

}  // namespace weir::flows
