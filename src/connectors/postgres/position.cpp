#include "connectors/postgres/position.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/text.h"

namespace weir::connectors::postgres {

Lsn ParseLsn(std::string_view text) {
  const char* end = text.data() + text.size();
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  const auto first = std::from_chars(text.data(), end, high, 16);
  if (first.ec != std::errc() || first.ptr == end || *first.ptr != '/') return 0;
  const auto second = std::from_chars(first.ptr + 1, end, low, 16);
  return second.ec == std::errc() && second.ptr == end ? (Lsn{high} << 32) | low : 0;
}

std::string FormatLsn(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFFFFFF); }

Lsn LogPosition::Start(std::string_view present_boot, Lsn confirmed) const {
  return boot == present_boot ? lsn : std::min(lsn, std::max(last.lsn, confirmed));
}

std::string LogPosition::ToString() const {
  std::string text =
      fmt::format("wal {} {} {} {} {}", FormatLsn(lsn), timeline, system, membership, options);
  if (!boot.empty()) text += fmt::format(" {} {} {}", boot, FormatLsn(last.lsn), last.time);
  return text;
}

std::optional<LogPosition> LogPosition::Parse(std::string_view text) {
  const std::vector<std::string> words = Split(text, ' ');
  const bool has_landmark = words.size() == 9;
  if ((words.size() != 6 && !has_landmark) || words[0] != "wal") return std::nullopt;
  const Lsn lsn = ParseLsn(words[1]);
  if (lsn == 0) return std::nullopt;
  return LogPosition{.lsn = lsn,
                     .timeline = static_cast<std::uint32_t>(ParseInteger(words[2]).value_or(0)),
                     .system = words[3],
                     .membership = words[4],
                     .options = words[5],
                     .boot = has_landmark ? words[6] : "",
                     .last = has_landmark
                                 ? Landmark{ParseLsn(words[7]), ParseInteger(words[8]).value_or(0)}
                                 : Landmark{.lsn = lsn}};
}

bool IsInHistory(std::string_view history, const LogPosition& position) {
  // Each line has a timeline, the place where the server left it, and a reason.
  for (const std::string& line : Split(history, '\n')) {
    const std::vector<std::string> fields = Split(line, '\t');
    if (fields.size() > 1 && ParseInteger(fields[0]) == position.timeline)
      return position.lsn <= ParseLsn(fields[1]);
  }
  return false;
}

}  // namespace weir::connectors::postgres
