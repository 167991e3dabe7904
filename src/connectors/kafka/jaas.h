#pragma once

#include <map>
#include <string>

#include "base/options.h"

namespace weir::connectors::kafka {

/// What `sasl.jaas.config` says.
struct JaasLogin {
  std::string module;  ///< The class's name, without its package, which Databricks shades.
  std::map<std::string, std::string> values;
};

/// Reads `package.Module required name="value" ...;`. Throws kInvalidOption, and shows no part of
/// the text.
JaasLogin ParseJaas(const Option& option);

}  // namespace weir::connectors::kafka
