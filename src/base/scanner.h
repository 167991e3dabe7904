#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace weir {

constexpr bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Takes pieces off the front of a short text, such as a date. A call that fails takes nothing.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool AtEnd() const { return rest_.empty(); }
  void Skip(std::size_t count) { rest_.remove_prefix(count); }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    Skip(1);
    return true;
  }

  bool TakeIgnoringCase(std::string_view text) {
    if (!EqualsIgnoreCase(rest_.substr(0, text.size()), text)) return false;
    Skip(text.size());
    return true;
  }

  /// Takes a `+` or a `-` if there is one. Gives -1 for `-`, and otherwise 1.
  int TakeSign() {
    if (Take('-')) return -1;
    Take('+');
    return 1;
  }

  template <class Predicate>
  std::string_view TakeWhile(Predicate holds) {
    std::size_t count = 0;
    while (count < rest_.size() && holds(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    Skip(count);
    return taken;
  }

  /// As many digits as there are, up to `most`, if that is at least `least`. Requires most <= 18.
  std::optional<std::int64_t> TakeNumber(std::size_t least, std::size_t most) {
    std::size_t count = 0;
    std::int64_t number = 0;
    for (; count < most && count < rest_.size() && IsAsciiDigit(rest_[count]); ++count) {
      number = (number * 10) + (rest_[count] - '0');
    }
    if (count < least) return std::nullopt;
    Skip(count);
    return number;
  }

 private:
  std::string_view rest_;
};

}  // namespace weir
