#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/connector.h"

namespace weir::connectors::api {

/// An ISO 8601 date, with or without a time, to the microsecond. Without a zone it is in UTC.
std::optional<Micros> ParseIsoInstant(std::string_view text);

/// How an API spells its cursor, in records and in requests. A *value* is a time in microseconds,
/// or the number itself.
struct CursorStyle {
  enum class Type : std::uint8_t { kTimestamp, kUnixSeconds, kUnixMilliseconds, kNumber };

  std::string parameter;  ///< Empty if the table has no cursor.
  Type type = Type::kTimestamp;
  Type sent_as = Type::kTimestamp;
  std::string pattern;  ///< For a timestamp that is sent.
  std::string before;   ///< What the parameter has around the value.
  std::string after;

  /// Takes the options that start with `cursor_`.
  static CursorStyle Read(formats::OptionReader& options, const TableRequest& request);

  [[nodiscard]] bool IsTime() const { return type != Type::kNumber; }
  [[nodiscard]] std::optional<std::int64_t> Parse(std::string_view text) const;
  /// The parameter that asks for `value` and all after it. It is rounded down.
  [[nodiscard]] std::string Spell(std::int64_t value) const;
  /// The least value that the poll after `mark` must read.
  [[nodiscard]] std::int64_t Before(std::int64_t mark, const Overlap& overlap) const;
};

}  // namespace weir::connectors::api
