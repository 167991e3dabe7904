#include "connectors/sqlserver/position.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace weir::connectors::sqlserver {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 4> kMethodKeys = {"snapshots", "cursor", "change_tracking",
                                                         "cdc"};

/// Values may be any bytes, which JSON's strings may not.
json EncodedValues(const std::vector<std::string>& values) {
  json list = json::array();
  for (const std::string& value : values) list.push_back(PercentEncode(value, " :"));
  return list;
}

std::vector<std::string> DecodedValues(const json& list) {
  std::vector<std::string> values;
  for (const json& value : list) values.push_back(PercentDecode(value.get<std::string>()));
  return values;
}

json AncestryJson(const Ancestry& ancestry) {
  return {{"method", kMethodKeys.at(static_cast<std::size_t>(ancestry.method))},
          {"object", ancestry.object},
          {"fork", ancestry.fork},
          {"basis", PercentEncode(ancestry.basis, " ")}};
}

/// What another connector wrote gives an ancestry that no table has.
Ancestry AncestryOf(const json& object) {
  if (!object.is_object()) return {};
  const auto* const key = std::ranges::find(kMethodKeys, object.value("method", ""));
  if (key == kMethodKeys.end()) return {};
  return {.method = Method(key - kMethodKeys.begin()),
          .object = object.value("object", ""),
          .fork = object.value("fork", ""),
          .basis = PercentDecode(object.value("basis", ""))};
}

json ParsedObject(std::string_view text) {
  json object = json::parse(text, nullptr, false);
  return object.is_object() ? object : json::object();
}

}  // namespace

std::string MethodName(Method method) {
  constexpr std::array kNames = {"whole snapshots", "a cursor", "Change Tracking", "CDC"};
  return kNames.at(static_cast<std::size_t>(method));
}

std::string Ancestry::ToText() const { return AncestryJson(*this).dump(); }

Ancestry Ancestry::FromText(std::string_view text) { return AncestryOf(ParsedObject(text)); }

std::string Ancestry::BreakSince(const Ancestry& earlier) const {
  if (earlier.object.empty()) return "it was copied from another kind of source";
  if (method != earlier.method) {
    return fmt::format("it was read by {}, and is now read by {}", MethodName(earlier.method),
                       MethodName(method));
  }
  if (!fork.empty() && !earlier.fork.empty() && fork != earlier.fork)
    return "its database was restored, or is another one";
  if (object != earlier.object) return "it was dropped and created again";
  if (basis == earlier.basis) return "";
  return method == Method::kCursor ? "its cursor is another column, or has another type"
                                   : "it was truncated, or its Change Tracking was off for a time";
}

std::string Position::ToText() const {
  json object = AncestryJson(ancestry);
  object["mark"] = PercentEncode(mark, " :");
  if (time != 0) object["time"] = time;
  if (snapshot_end != 0) object["snapshot_end"] = snapshot_end;
  if (!witness.empty()) object["witness"] = EncodedValues(witness);
  return object.dump();
}

Position Position::FromText(std::string_view text) {
  const json object = ParsedObject(text);
  return {.ancestry = AncestryOf(object),
          .mark = PercentDecode(object.value("mark", "")),
          .time = object.value("time", Micros{0}),
          .snapshot_end = object.value("snapshot_end", Micros{0}),
          .witness = DecodedValues(object.value("witness", json::array()))};
}

std::string PageEnd::ToText() const {
  return json{{"order", order}, {"key", EncodedValues(key)}}.dump();
}

PageEnd PageEnd::FromText(std::string_view text) {
  const json object = ParsedObject(text);
  return {.order = object.value("order", ""),
          .key = DecodedValues(object.value("key", json::array()))};
}

}  // namespace weir::connectors::sqlserver
