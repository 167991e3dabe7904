#pragma once

#include <string>
#include <vector>

#include "pipeline/project.h"

namespace weir::pipeline {

/// The value of the variable WEIR_SECRET_<SCOPE>_<KEY>, or else of the file <scope>/<key> in the
/// project's folder of secrets, where text loses its last line break and any blank lines below it.
/// From now on it is redacted. Throws kUnknownSecret, also for an empty file.
std::string ReadSecret(const Project& project, const std::string& scope, const std::string& key);

/// The keys that `scope` has. Those of variables are given in lower case.
std::vector<std::string> ListSecrets(const Project& project, const std::string& scope);

}  // namespace weir::pipeline
