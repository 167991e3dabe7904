#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/time.h"

namespace weir::python {

/// What a project says about Python.
struct Settings {
  Option interpreter;  ///< Empty unless the project names one.
  /// How long Python may work without a word to weir.
  Micros timeout = 15 * kMicrosPerMinute;
  std::vector<std::string> roots;  ///< Folders to import from, beside that of each file.
};

/// All that the user's code sees of its project. The functions may outlive the project.
struct Setup {
  Settings settings;
  std::string folder;
  std::map<std::string, std::string> configuration;
  std::map<std::string, std::string> mounts;  ///< To absolute folders.
  /// Where a path that the user wrote is on this machine.
  std::function<std::string(const std::string&, const Location&)> locate;
  std::function<void(const Option&)> check_setting;
  std::function<std::string(const std::string& scope, const std::string& key)> read_secret;
  std::function<std::vector<std::string>(const std::string& scope)> list_secrets;
};

}  // namespace weir::python
