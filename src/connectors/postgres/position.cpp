#include "connectors/postgres/position.h"

#include <fmt/format.h>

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

std::string LogPosition::ToString() const {
  return fmt::format("wal {} {} {} {} {}", FormatLsn(lsn), timeline, system, membership, options);
}

std::optional<LogPosition> LogPosition::Parse(std::string_view text) {
  const std::vector<std::string> words = Split(text, ' ');
  if (words.size() != 6 || words[0] != "wal" || ParseLsn(words[1]) == 0) return std::nullopt;
  return LogPosition{ParseLsn(words[1]),
                     static_cast<std::uint32_t>(ParseInteger(words[2]).value_or(0)), words[3],
                     words[4], words[5]};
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
