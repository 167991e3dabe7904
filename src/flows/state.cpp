#include "flows/state.h"

#include <nlohmann/json.hpp>

#include "warehouse/state_file.h"

namespace weir::flows {
namespace {

using nlohmann::json;

json FlowToJson(const FlowState& flow) {
  json positions = json::object();
  for (const auto& [key, position] : flow.positions) {
    positions[key] = {{"position", position.json}, {"attachments", position.attachments}};
  }
  return {{"fingerprint", flow.fingerprint},
          {"finished", flow.finished},
          {"schema", delta::SerializeSchema(flow.schema)},
          {"inputs", positions}};
}

FlowState FlowFromJson(const json& object) {
  FlowState flow{.fingerprint = object.at("fingerprint"),
                 .finished = object.at("finished"),
                 .schema = delta::ParseSchema(object.at("schema").get<std::string>())};
  for (const auto& [key, input] : object.at("inputs").items()) {
    flow.positions[key] = {.json = input.at("position"), .attachments = input.at("attachments")};
  }
  return flow;
}

}  // namespace

std::string EncodeState(const TableState& state) {
  json flows = json::object();
  for (const auto& [name, flow] : state.flows) flows[name] = FlowToJson(flow);
  return warehouse::EncodeStateFile({{"flows", flows}, {"next_identity", state.next_identity}});
}

TableState ReadState(const warehouse::Warehouse& warehouse, const warehouse::TableEntry& entry) {
  const std::string name = warehouse::StateFileName(entry.state);
  TableState state;
  warehouse::DecodeStateFile(warehouse.ReadState(entry.name, name),
                             warehouse.StatePath(entry.name, name), [&](const json& object) {
                               for (const auto& [flow, value] : object.at("flows").items()) {
                                 state.flows[flow] = FlowFromJson(value);
                               }
                               object.at("next_identity").get_to(state.next_identity);
                             });
  return state;
}

}  // namespace weir::flows
