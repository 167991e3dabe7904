#include "base/byte_size.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "base/text.h"

namespace weir {

std::optional<std::int64_t> ParseByteSize(std::string_view text) {
  const std::string lower = ToLower(Trim(text));
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  double amount = 0;
  const auto [end, failure] = std::from_chars(lower.data(), lower.data() + digits, amount);
  if (failure != std::errc() || end != lower.data() + digits) return std::nullopt;
  std::string_view unit = Trim(std::string_view(lower).substr(digits));
  if (unit.ends_with('b')) unit.remove_suffix(unit.size() == 3 && unit[1] == 'i' ? 2 : 1);
  const std::size_t power = unit.empty() ? 0 : std::string_view(" kmgtp").find(unit);
  if (unit.size() > 1 || power == std::string_view::npos) return std::nullopt;
  const double bytes = std::ldexp(amount, 10 * static_cast<int>(power));
  return bytes < 0x1p62 ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
}

}  // namespace weir
