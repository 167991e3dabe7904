#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/time.h"

namespace weir::plan {

/// The Spark settings that change what a query means.
struct Settings {
  std::string time_zone = "UTC";
  bool ansi = true;
};

struct UserFunction;
/// A pipeline's SQL functions, by their full names in lower case.
using UserFunctions = std::map<std::string, std::shared_ptr<const UserFunction>>;

/// What a query may depend on beside its inputs.
struct Session {
  Micros now = 0;  ///< One value for a whole update.
  std::string catalog = "main";
  std::string schema = "default";
  std::string user;
  Settings settings;
  const UserFunctions* functions = nullptr;
};

}  // namespace weir::plan
