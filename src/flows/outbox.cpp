#include "flows/outbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "flows/streaming.h"
#include "storage/storage.h"
#include "warehouse/kept.h"
#include "warehouse/state_file.h"

namespace weir::flows {
namespace {

std::string CursorPath(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                       const pipeline::Dataset& outbox) {
  return fmt::format("{}/sinks/{}.json", warehouse.PipelineFolder(pipeline),
                     PercentEncode(outbox.name.ToString()));
}

}  // namespace

SinkCursor ReadCursor(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                      const pipeline::Dataset& outbox, const delta::Snapshot& rows) {
  SinkCursor cursor{.table = rows.metadata.id};
  const std::string path = CursorPath(warehouse, pipeline, outbox);
  if (const std::optional<std::string> text = warehouse.storage().Read(path)) {
    warehouse::DecodeStateFile(*text, path, [&](const nlohmann::json& stored) {
      if (stored.at("table") == cursor.table)
        cursor = {cursor.table, stored.at("delivered"), stored.at("next_id"),
                  stored.value("is_offered", false)};
    });
  }
  return cursor;
}

void WriteCursor(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                 const pipeline::Dataset& outbox, const SinkCursor& cursor) {
  warehouse.storage().Put(CursorPath(warehouse, pipeline, outbox),
                          warehouse::EncodeStateFile({{"table", cursor.table},
                                                      {"delivered", cursor.delivered},
                                                      {"next_id", cursor.next_id},
                                                      {"is_offered", cursor.is_offered}}));
}

std::map<std::int64_t, std::vector<delta::DataFile>> WaitingBatches(const delta::Snapshot& rows,
                                                                    const SinkCursor& cursor) {
  std::map<std::int64_t, std::vector<delta::DataFile>> batches;
  for (const delta::DataFile& file : rows.files) {
    const std::int64_t batch = warehouse::BaseStateOf(storage::BaseName(file.path)).value();
    if (batch > cursor.delivered) batches[batch].push_back(file);
  }
  return batches;
}

void RequireFitForSink(const FlowPlan& flow) {
  const StreamState& stream = flow.next.stream;
  const Location& location = flow.flow->body.location;
  if (!std::get<sql::QueryFlow>(flow.flow->body.work).is_update) {
    if (!stream.is_complete) return;
    RefuseOnStream(location,
                   "appending an aggregate without a watermark to a sink, as Spark does not",
                   "group by a window of a time that has a watermark, or use update_flow");
  }
  if (std::ranges::count(stream.operators, "aggregation with a watermark", &Signature::kind) == 0)
    return;
  RefuseOnStream(location, "an update_flow that aggregates by an event time",
                 "use append_flow, which sends each window once it is closed");
}

}  // namespace weir::flows
