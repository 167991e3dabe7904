#pragma once

// Only for the readers of the project file: it brings in yaml-cpp.

#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "base/options.h"

namespace weir::pipeline {

/// Reads values, and throws kInvalidProject with the line for one of the wrong shape.
class YamlReader {
 public:
  using Handler = std::function<void(const YAML::Node&)>;
  using Handlers = std::map<std::string, Handler>;

  explicit YamlReader(std::string file) : file_(std::move(file)) {}

  void ForEachKey(const YAML::Node& map,
                  const std::function<void(const YAML::Node&, const YAML::Node&)>& visit) const;
  /// Gives each value that is not null to its key's handler, and refuses other keys.
  void Dispatch(const YAML::Node& map, const Handlers& handlers) const;
  [[noreturn]] void RefuseKey(const YAML::Node& key, const Handlers& handlers) const;

  [[nodiscard]] Options Entries(const YAML::Node& map) const;
  [[nodiscard]] std::string Text(const YAML::Node& node) const;
  /// Refuses a variable of a bundle or a shell, which would become a folder's name.
  [[nodiscard]] std::string Verbatim(const YAML::Node& node) const;
  /// Of a catalog or a schema.
  [[nodiscard]] std::string NamePart(const YAML::Node& node) const;
  [[nodiscard]] bool Boolean(const YAML::Node& node) const;

  // Lines are not quoted in errors, since a neighbouring value may be a secret.
  [[nodiscard]] Location At(const YAML::Mark& mark) const {
    return Location::InFile(file_, mark.line + 1);
  }
  [[nodiscard]] Location At(const YAML::Node& node) const { return At(node.Mark()); }
  [[noreturn]] void Fail(const YAML::Node& node, std::string cause, std::string remedy) const;

  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  std::string file_;
};

}  // namespace weir::pipeline
