#include "pipeline/yaml_reader.h"

#include <fmt/format.h>

#include <set>
#include <vector>

#include "base/text.h"

namespace weir::pipeline {

void YamlReader::ForEachKey(
    const YAML::Node& map,
    const std::function<void(const YAML::Node&, const YAML::Node&)>& visit) const {
  if (!map.IsMap()) Fail(map, "expected keys and values here", "write `key: value`, one a line");
  std::set<std::string> seen;
  for (const auto& entry : map) {
    if (!seen.insert(Text(entry.first)).second) {
      Fail(entry.first, fmt::format("'{}' is given twice", Printable(Text(entry.first))),
           "remove one");
    }
    visit(entry.first, entry.second);
  }
}

void YamlReader::Dispatch(const YAML::Node& map, const Handlers& handlers) const {
  ForEachKey(map, [&](const YAML::Node& key, const YAML::Node& value) {
    const auto found = handlers.find(Text(key));
    if (found == handlers.end()) RefuseKey(key, handlers);
    if (!value.IsNull()) found->second(value);
  });
}

void YamlReader::RefuseKey(const YAML::Node& key, const Handlers& handlers) const {
  const std::string name = Text(key);
  std::vector<std::string> known;
  known.reserve(handlers.size());
  for (const auto& [each, handler] : handlers) known.push_back(each);
  Fail(key, fmt::format("weir does not support the key '{}'", Printable(name)),
       DidYouMean(name, known, "the keys are " + Join(known, ", ")));
}

Options YamlReader::Entries(const YAML::Node& map) const {
  Options entries;
  ForEachKey(map, [&](const YAML::Node& key, const YAML::Node& value) {
    entries.push_back({Text(key), value.IsNull() ? "" : Text(value), At(key)});
  });
  return entries;
}

std::string YamlReader::Text(const YAML::Node& node) const {
  if (!node.IsScalar()) Fail(node, "expected a single value here", "put it in quotes");
  return node.Scalar();
}

std::string YamlReader::Verbatim(const YAML::Node& node) const {
  std::string text = Text(node);
  if (text.find("${") != std::string::npos) {
    Fail(node, "${...} is not replaced in a project file",
         "write the value, and choose among project files with --spec");
  }
  return text;
}

std::string YamlReader::NamePart(const YAML::Node& node) const {
  std::string name = Verbatim(node);
  if (name.empty() || name.find_first_of("./\\`") != std::string::npos) {
    Fail(node, fmt::format("'{}' cannot name a catalog or a schema", Printable(name)),
         "write one name, without dots, slashes or backticks");
  }
  return name;
}

bool YamlReader::Boolean(const YAML::Node& node) const {
  bool value = false;
  if (!YAML::convert<bool>::decode(node, value)) {
    Fail(node, "expected true or false here", "write one of them");
  }
  return value;
}

void YamlReader::Fail(const YAML::Node& node, std::string cause, std::string remedy) const {
  throw Error(codes::kInvalidProject, At(node), {std::move(cause), std::move(remedy)});
}

}  // namespace weir::pipeline
