#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace weir {

/// A regular expression of Java's, rewritten for PCRE2.
struct TranslatedRegex {
  std::string pattern;  ///< Has the same groups, in the same order, and needs only PCRE2_UTF.
  std::size_t group_count = 0;
  std::map<std::string, std::size_t, std::less<>> group_numbers;  ///< Of the named groups.
};

/// The two dialects give much of the same text different meanings (classes, flags, anchors, case),
/// so nothing is passed through: each character set and anchor is spelled out as Java defines it.
///
/// Throws kInvalidRegex where Java does, and kLimitExceeded.
TranslatedRegex TranslateJavaRegex(std::string_view pattern);

}  // namespace weir
