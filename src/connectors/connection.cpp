#include "connectors/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/secrets.h"
#include "base/text.h"
#include "base/unicode.h"
#include "storage/storage.h"

namespace weir::connectors {
namespace {

std::string Referenced(std::string_view reference, const Option& option,
                       const std::string& folder) {
  const std::string name(reference.substr(reference.find('.') + 1));
  std::optional<std::string> value;
  if (reference.starts_with("env.")) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables while threads run.
    if (const char* text = std::getenv(name.c_str())) value = text;
  } else if (reference.starts_with("file.")) {
    value = ReadSecretFile(std::filesystem::path(folder) / name);
  } else {
    formats::OptionReader::Fail(option, "has a ${...} that weir does not know",
                                "write ${env.NAME} or ${file.PATH}");
  }
  if (value) return *value;
  const bool is_variable = reference.starts_with("env.");
  throw Error(codes::kUnknownSecret, option.location,
              {.cause = fmt::format("`{}` needs the {} {}, which is not there", option.name,
                                    is_variable ? "variable" : "file", Printable(name)),
               .remedy = is_variable ? "set it in weir's environment"
                                     : "a relative path starts at the project's folder"});
}

/// Some APIs take their key in the path. So `part` is a secret if it follows the host of an address
/// that begins with `before`.
void HideIfPastHost(std::string_view before, std::string_view part) {
  const std::string start = ToLower(Trim(before));
  if (!start.starts_with("http://") && !start.starts_with("https://")) return;
  const std::string rest = start.substr(start.find("//") + 2) + std::string(part.substr(0, 1));
  if (rest.find_first_of("/?") == std::string::npos) return;
  HideSecret(Trim(part));
  HideSecret(PercentEncode(Trim(part), ":/?#[]@!$&'()*+,;=%"));  // As a request spells it.
}

Connection Resolved(Connection connection) {
  for (Option& option : connection.options) {
    std::string value;
    std::string_view rest = option.value;
    for (std::size_t start = 0; (start = rest.find("${")) != std::string_view::npos;) {
      const std::size_t end = rest.find('}', start);
      if (end == std::string_view::npos) break;
      value += rest.substr(0, start);
      const std::string part =
          Referenced(rest.substr(start + 2, end - start - 2), option, connection.folder);
      HideIfPastHost(value, part);
      value += part;
      rest.remove_prefix(end + 1);
    }
    option.value = value.append(rest);
  }
  return connection;
}

}  // namespace

std::optional<std::string> ReadSecretFile(const std::string& path) {
  std::optional<std::string> text = storage::OpenLocalStorage()->Read(path);
  // The last byte of a binary key may happen to be that of a line break.
  if (!text || ToValidUtf8(*text) != *text) return text;
  if (text->starts_with("\xEF\xBB\xBF")) text->erase(0, 3);
  // Spaces at the end of the last line may be part of a password.
  const std::size_t end = text->find_first_of("\r\n", text->find_last_not_of(" \t\r\n") + 1);
  text->resize(std::min(end, text->size()));
  if (text->empty()) {
    throw Error(codes::kUnknownSecret,
                {.cause = fmt::format("the secret's file {} is empty", Printable(path)),
                 .remedy = "write the secret to it"});
  }
  return text;
}

ConnectionSettings::ConnectionSettings(const Connection& connection)
    : connection_(Resolved(connection)), reader_(connection_.options) {}

std::optional<std::string> ConnectionSettings::Text(std::string_view name, std::string_view alias) {
  return reader_.Text(name, alias);
}

std::string ConnectionSettings::Required(std::string_view name, std::string_view alias) {
  return Demand(Text(name, alias), name);
}

std::optional<std::string> ConnectionSettings::Secret(std::string_view name,
                                                      std::string_view alias) {
  std::optional<std::string> value = Text(name, alias);
  if (value) HideSecret(*value);
  return value;
}

std::string ConnectionSettings::RequiredSecret(std::string_view name, std::string_view alias) {
  return Demand(Secret(name, alias), name);
}

std::optional<std::string> ConnectionSettings::Path(std::string_view name) {
  const std::optional<std::string> path = Text(name);
  if (!path) return std::nullopt;
  return std::filesystem::path(connection_.folder) / *path;
}

std::optional<std::int64_t> ConnectionSettings::Integer(std::string_view name, std::int64_t least,
                                                        std::int64_t most) {
  const Option* option = reader_.Find(name);
  if (option == nullptr) return std::nullopt;
  const auto number = ParseInteger(Trim(option->value));
  if (number && *number >= least && *number <= most) return number;
  formats::OptionReader::Fail(*option, "has no usable value",
                              fmt::format("write a whole number from {} to {}", least, most));
}

Options ConnectionSettings::Below(std::string_view prefix) {
  Options below;
  for (const Option& option : connection_.options) {
    if (!option.name.starts_with(prefix)) continue;
    reader_.Find(option.name);
    below.push_back({option.name.substr(prefix.size()), option.value, option.location});
  }
  return below;
}

std::string ConnectionSettings::Demand(std::optional<std::string> value,
                                       std::string_view name) const {
  if (value && !value->empty()) return *std::move(value);
  throw Error(
      codes::kInvalidProject, connection_.location,
      {.cause = fmt::format("the connection '{}' has no `{}`", Printable(connection_.name), name),
       .remedy = "add it; a value may be ${env.NAME} or ${file.PATH}"});
}

}  // namespace weir::connectors
