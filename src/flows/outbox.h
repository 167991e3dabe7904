#pragma once

// The private table in which the rows of one flow wait for their sink. Each update's files are one
// batch, known by the state that they were computed from, and a cursor beside the pipeline's
// journal says which batches have been delivered.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "flows/table_plan.h"

namespace weir::flows {

struct SinkCursor {
  std::string table;            ///< The outbox's Delta id. Another's cursor means nothing.
  std::int64_t delivered = -1;  ///< The last batch that the sink took.
  std::int64_t next_id = 0;     ///< The number that the sink is told.
  /// The batch after `delivered` has been offered as `next_id`, to a sink that has several flows.
  bool is_offered = false;
};

SinkCursor ReadCursor(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                      const pipeline::Dataset& outbox, const delta::Snapshot& rows);
void WriteCursor(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                 const pipeline::Dataset& outbox, const SinkCursor& cursor);

/// The files of each batch that is still to be delivered.
std::map<std::int64_t, std::vector<delta::DataFile>> WaitingBatches(const delta::Snapshot& rows,
                                                                    const SinkCursor& cursor);

/// Throws kUnsupported for a flow that would not send a sink what Spark sends it.
void RequireFitForSink(const FlowPlan& flow);

}  // namespace weir::flows
