#include "flows/ingest/copy_state.h"

#include <nlohmann/json.hpp>

#include "sql/parser.h"
#include "warehouse/state_file.h"

namespace weir::flows::ingest {
namespace {

using nlohmann::json;

DataType TypeIn(const json& column) {
  return sql::ParseDataType(column.at("type").get<std::string>(), {});
}

/// Without what only compares it with an earlier description, or changes from day to day.
json TableToJson(const connectors::SourceTable& table) {
  json columns = json::array();
  for (const connectors::SourceColumn& column : table.columns) {
    columns.push_back({{"id", column.id},
                       {"name", column.name},
                       {"type", column.type.ToString()},
                       {"source_type", column.source_type},
                       {"memo", column.memo},
                       {"formula", column.is_formula},
                       {"inferred", column.is_inferred},
                       {"unreadable", column.unreadable}});
  }
  return {
      {"columns", columns},       {"keys", table.keys},     {"unique", table.keys_are_unique},
      {"capture", table.capture}, {"cursor", table.cursor}, {"sees_deletes", table.sees_deletes},
      {"memo", table.memo}};
}

connectors::SourceTable TableFromJson(const json& object) {
  connectors::SourceTable table{.keys = object.at("keys"),
                                .keys_are_unique = object.at("unique"),
                                .capture = object.at("capture"),
                                .cursor = object.at("cursor"),
                                .sees_deletes = object.at("sees_deletes"),
                                .memo = object.at("memo")};
  for (const json& column : object.at("columns")) {
    table.columns.push_back({.id = column.at("id"),
                             .name = column.at("name"),
                             .type = TypeIn(column),
                             .source_type = column.at("source_type"),
                             .memo = column.at("memo"),
                             .is_formula = column.at("formula"),
                             .is_inferred = column.at("inferred"),
                             .unreadable = column.at("unreadable")});
  }
  return table;
}

}  // namespace

json ToJson(const CopyState& state) {
  json columns = json::array();
  for (const KeptColumn& column : state.columns) {
    columns.push_back({{"id", column.id},
                       {"name", column.name},
                       {"type", column.type.ToString()},
                       {"key", column.is_key},
                       {"partial", column.is_partial}});
  }
  json former_names = json::array();
  for (const auto& [name, id] : state.former_names) former_names.push_back({name, id});
  return {{"origin", state.origin},
          {"table", TableToJson(state.table)},
          {"former_names", former_names},
          {"columns", columns},
          {"scd", state.scd},
          {"conditions", state.conditions},
          {"position", state.position},
          {"clock", state.clock},
          {"refreshed_at", state.refreshed_at},
          {"swept_at", state.swept_at},
          {"ahead", state.is_ahead},
          {"wants_refresh", state.wants_refresh},
          {"lost", state.lost}};
}

CopyState CopyStateFromJson(const json& object) {
  CopyState state{.origin = object.at("origin"),
                  .table = TableFromJson(object.at("table")),
                  .scd = object.at("scd"),
                  .conditions = object.at("conditions"),
                  .position = object.at("position"),
                  .clock = object.at("clock"),
                  .refreshed_at = object.at("refreshed_at"),
                  .swept_at = object.at("swept_at"),
                  .is_ahead = object.at("ahead"),
                  .wants_refresh = object.at("wants_refresh"),
                  .lost = object.value("lost", "")};
  for (const json& pair : object.at("former_names"))
    state.former_names.emplace(pair.at(0).get<std::string>(), pair.at(1).get<std::string>());
  for (const json& column : object.at("columns")) {
    state.columns.push_back({.id = column.at("id"),
                             .name = column.at("name"),
                             .type = TypeIn(column),
                             .is_key = column.at("key"),
                             .is_partial = column.at("partial")});
  }
  return state;
}

std::string Encode(const CopyState& state) { return warehouse::EncodeStateFile(ToJson(state)); }

}  // namespace weir::flows::ingest
