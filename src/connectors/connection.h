#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/options.h"

namespace weir::connectors {

/// An entry of `connections` in the project file, as written.
struct Connection {
  std::string name;
  std::string type;    ///< In lower case.
  Options options;     ///< With dots between the levels of their keys.
  std::string folder;  ///< The project's, where relative paths start.
  Location location;
};

/// Text loses its byte-order mark, its last line break and any blank lines below it. Nothing if the
/// file does not exist; throws kUnknownSecret if it is empty.
std::optional<std::string> ReadSecretFile(const std::string& path);

/// Reads a connection's options, with `${env.NAME}` and `${file.PATH}` replaced by the variable, or
/// by the file without its last line break. No message shows a value.
class ConnectionSettings {
 public:
  /// Throws kUnknownSecret for a variable or a file that is not there.
  explicit ConnectionSettings(const Connection& connection);

  std::optional<std::string> Text(std::string_view name, std::string_view alias = "");
  /// Throws kInvalidProject if it is absent or empty.
  std::string Required(std::string_view name, std::string_view alias = "");
  /// From now on the value is redacted.
  std::optional<std::string> Secret(std::string_view name, std::string_view alias = "");
  std::string RequiredSecret(std::string_view name, std::string_view alias = "");
  /// As an absolute path.
  std::optional<std::string> Path(std::string_view name);
  std::optional<std::int64_t> Integer(std::string_view name, std::int64_t least, std::int64_t most);
  /// The options below `prefix`, such as "headers.", without it.
  Options Below(std::string_view prefix);

  /// For flags and choices, and to refuse at the end what nobody has asked for.
  formats::OptionReader& reader() { return reader_; }

 private:
  std::string Demand(std::optional<std::string> value, std::string_view name) const;

  Connection connection_;
  formats::OptionReader reader_;
};

}  // namespace weir::connectors
