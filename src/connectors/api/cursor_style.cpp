#include "connectors/api/cursor_style.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/date_pattern.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "formats/values.h"

namespace weir::connectors::api {
namespace {

constexpr std::string_view kIsoPattern = "yyyy-MM-dd'T'HH:mm:ss'Z'";
constexpr std::string_view kPlaceholder = "{cursor}";

Micros UnitOf(CursorStyle::Type type) {
  if (type == CursorStyle::Type::kUnixSeconds) return kMicrosPerSecond;
  return type == CursorStyle::Type::kUnixMilliseconds ? kMicrosPerMilli : 1;
}

void TakeCursorFormat(const Option& format, CursorStyle& style) {
  using Type = CursorStyle::Type;
  if (!style.IsTime())
    formats::OptionReader::Fail(format, "is for times", "remove it; a number is sent as it is");
  if (format.value == "unix_seconds" || format.value == "unix_milliseconds") {
    style.sent_as = format.value == "unix_seconds" ? Type::kUnixSeconds : Type::kUnixMilliseconds;
    return;
  }
  style.sent_as = Type::kTimestamp;
  style.pattern = format.value;
  // With `yyyy-mm-dd` or `hh`, a bound would be sent as another time, and rows would be missed.
  const Micros probe = (DaysFromCivil({2031, 12, 25}) * kMicrosPerDay) + (22 * kMicrosPerHour) +
                       (47 * kMicrosPerMinute);
  std::optional<Micros> meant;
  try {
    meant = DatePattern(style.pattern, DatePattern::Use::kParse).ParseTimestamp(style.Spell(probe));
  } catch (const Error& error) {
    throw error.OrAt(format.location);
  }
  if (meant && (*meant == probe || *meant == probe - FloorMod(probe, kMicrosPerHour) ||
                *meant == probe - FloorMod(probe, kMicrosPerDay))) {
    return;
  }
  formats::OptionReader::Fail(format, "does not spell a whole date or time",
                              "write unix_seconds, unix_milliseconds, or a pattern such as "
                              "yyyy-MM-dd HH:mm:ss");
}

}  // namespace

std::optional<Micros> ParseIsoInstant(std::string_view text) {
  constexpr std::string_view kDate = "yyyy-MM-dd";
  if (text.size() < kDate.size() || text[kDate.find('-')] != '-') return std::nullopt;
  return ParseSparkTimestamp(text);
}

CursorStyle CursorStyle::Read(formats::OptionReader& options, const TableRequest& request) {
  CursorStyle style{.parameter = options.Text("cursor_parameter").value_or(""),
                    .pattern = std::string(kIsoPattern)};
  style.type = style.sent_as = static_cast<Type>(
      options.Choice("cursor_type", {"timestamp", "unix_seconds", "unix_milliseconds", "number"})
          .value_or(0));
  if (const Option* format = options.Find("cursor_format")) TakeCursorFormat(*format, style);
  if (const Option* text = options.Find("cursor_template")) {
    const std::size_t at = text->value.find(kPlaceholder);
    if (at == std::string::npos || at != text->value.rfind(kPlaceholder)) {
      formats::OptionReader::Fail(*text, "must have {cursor} once",
                                  "write it as \"modified ge {cursor}\"");
    }
    style.before = text->value.substr(0, at);
    style.after = text->value.substr(at + kPlaceholder.size());
  }
  for (const char* name : {"cursor_parameter", "cursor_type", "cursor_format", "cursor_template"}) {
    const Option* option = options.Find(name);
    if (option == nullptr || !request.cursor.empty()) continue;
    formats::OptionReader::Fail(*option, "needs a cursor",
                                "name the field in query_based_connector_config.cursor_columns");
  }
  return style;
}

std::optional<std::int64_t> CursorStyle::Parse(std::string_view text) const {
  if (type == Type::kTimestamp) return ParseIsoInstant(text);
  if (type == Type::kNumber) return ParseInteger(text);
  const auto number = formats::ScanNumber(text);
  if (!number || number->negative || number->has_exponent) return std::nullopt;
  const auto whole = ParseInteger(number->whole);
  // Milliseconds that are taken for seconds lie beyond it.
  const Micros latest = DaysFromCivil({9999, 12, 31}) * kMicrosPerDay;
  if (!whole || *whole > latest / UnitOf(type)) return std::nullopt;
  return *whole * UnitOf(type);
}

std::string CursorStyle::Spell(std::int64_t value) const {
  std::string text = before;
  if (sent_as == Type::kTimestamp) {
    DatePattern(pattern, DatePattern::Use::kFormat).Format(value, text);
  } else {
    text += std::to_string(FloorDiv(value, UnitOf(sent_as)));
  }
  return text + after;
}

std::int64_t CursorStyle::Before(std::int64_t mark, const Overlap& overlap) const {
  const Micros first_day = DaysFromCivil({1, 1, 1}) * kMicrosPerDay;
  const std::int64_t least = std::min(mark, type == Type::kTimestamp ? first_day : 0);
  const std::int64_t step = IsTime() ? overlap.time : overlap.count;
  return mark < least + step ? least : mark - step;
}

}  // namespace weir::connectors::api
