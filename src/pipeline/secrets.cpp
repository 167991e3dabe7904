#include "pipeline/secrets.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/scanner.h"
#include "base/secrets.h"
#include "base/text.h"
#include "connectors/connection.h"
#include "pipeline/paths.h"
#include "storage/storage.h"

namespace weir::pipeline {
namespace {

std::string InVariableName(const std::string& name) {
  std::string text = ToUpper(name);
  std::ranges::replace_if(text, [](char c) { return !IsAsciiLetter(c) && !IsAsciiDigit(c); }, '_');
  return text;
}

std::string VariablePrefix(const std::string& scope) {
  return fmt::format("WEIR_SECRET_{}_", InVariableName(scope));
}

/// By the rest of their names.
std::map<std::string, std::string> VariablesAfter(const std::string& prefix) {
  std::map<std::string, std::string> found;
  for (char* const* each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    const std::size_t equals = entry.find('=');
    if (!entry.starts_with(prefix) || equals == std::string_view::npos) continue;
    found.emplace(entry.substr(prefix.size(), equals - prefix.size()), entry.substr(equals + 1));
  }
  return found;
}

void RequirePlainName(const std::string& name) {
  if (!name.empty() && !name.starts_with('.') && name.find('/') == std::string::npos &&
      Printable(name) == name) {
    return;
  }
  throw Error(codes::kUnknownSecret,
              {.cause = fmt::format("'{}' cannot name a secret or its scope", Printable(name)),
               .remedy = "use letters, digits, dashes, underscores and dots"});
}

std::string ScopeFolder(const Project& project, const std::string& scope) {
  RequirePlainName(scope);
  return storage::JoinPath(NormalizePath(project.folder, project.secrets), scope);
}

}  // namespace

std::string ReadSecret(const Project& project, const std::string& scope, const std::string& key) {
  RequirePlainName(key);
  const std::string path = storage::JoinPath(ScopeFolder(project, scope), key);
  const auto variables = VariablesAfter(VariablePrefix(scope));
  const auto variable = variables.find(InVariableName(key));
  const std::optional<std::string> value =
      variable == variables.end() ? connectors::ReadSecretFile(path) : variable->second;
  if (!value) {
    throw Error(codes::kUnknownSecret,
                {.cause = fmt::format("the scope '{}' has no secret '{}'", scope, key),
                 .remedy = fmt::format("set the variable {}{}, or write it to the file {}/{}/{}",
                                       VariablePrefix(scope), InVariableName(key), project.secrets,
                                       scope, key)});
  }
  HideSecret(*value);
  return *value;
}

std::vector<std::string> ListSecrets(const Project& project, const std::string& scope) {
  std::set<std::string> keys;
  auto variables = VariablesAfter(VariablePrefix(scope));
  for (const std::string& name :
       storage::OpenLocalStorage()->ListNames(ScopeFolder(project, scope))) {
    if (!name.starts_with('.')) keys.insert(name);
    variables.erase(InVariableName(name));
  }
  for (const auto& [name, value] : variables) keys.insert(ToLower(name));
  return {keys.begin(), keys.end()};
}

}  // namespace weir::pipeline
