#include "flows/ingest/marks.h"

#include <nlohmann/json.hpp>

#include "base/ids.h"
#include "flows/state.h"
#include "storage/storage.h"
#include "warehouse/state_file.h"

namespace weir::flows::ingest {
namespace {

std::string MarksPath(const warehouse::Warehouse& warehouse, const std::string& pipeline) {
  return storage::JoinPath(warehouse.PipelineFolder(pipeline), "ingestion.json");
}

}  // namespace

Marks ReadMarks(const warehouse::Warehouse& warehouse, const std::string& pipeline) {
  const std::string path = MarksPath(warehouse, pipeline);
  const std::optional<std::string> text = warehouse.storage().Read(path);
  Marks marks;
  if (!text) return marks;
  try {
    warehouse::DecodeStateFile(*text, path, [&](const nlohmann::json& object) {
      for (const auto& [name, table] : object.at("tables").items())
        marks.tables[name] = {table.at("base"), CopyStateFromJson(table.at("state"))};
      object.at("schemas").get_to(marks.schemas);
      marks.has_begun = object.at("begun");
    });
  } catch (const Error& error) {
    if (!error.Is(codes::kCorruptWarehouse)) throw;
    return {};
  }
  return marks;
}

std::string EncodeMarks(const Marks& marks) {
  nlohmann::json tables = nlohmann::json::object();
  for (const auto& [name, table] : marks.tables)
    tables[name] = {{"base", table.base}, {"state", ToJson(table.state)}};
  return warehouse::EncodeStateFile(
      {{"tables", tables}, {"schemas", marks.schemas}, {"begun", marks.has_begun}});
}

void WriteMarks(const warehouse::Warehouse& warehouse, const std::string& pipeline,
                const Marks& marks) {
  warehouse.storage().Put(MarksPath(warehouse, pipeline), EncodeMarks(marks));
}

Standing ReadStanding(const warehouse::Warehouse& warehouse, const warehouse::TableEntry* entry,
                      const Marks& marks) {
  if (entry == nullptr || entry->kind != warehouse::TableKind::kStreamingTable) return {};
  for (const auto& [name, flow] : ReadState(warehouse, *entry).flows) {
    const auto position = flow.positions.find(kSourceKey);
    if (position == flow.positions.end()) continue;
    const std::string& text = position->second.json;
    Standing standing{.base = Sha256Hex(text)};
    const auto mark = marks.tables.find(entry->name.ToString());
    if (mark != marks.tables.end() && mark->second.base == standing.base) {
      standing.state = mark->second.state;
    } else {
      warehouse::DecodeStateFile(
          text, warehouse.StatePath(entry->name, warehouse::StateFileName(entry->state)),
          [&](const nlohmann::json& object) { standing.state = CopyStateFromJson(object); });
    }
    return standing;
  }
  return {.is_other_table = true};
}

}  // namespace weir::flows::ingest
