#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// These three know ASCII letters only, as SQL keywords and option names need.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

/// Without outer ASCII white space.
std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);

/// The whole text as a decimal integer, or as `true` or `false` in any case.
std::optional<std::int64_t> ParseInteger(std::string_view text);
std::optional<bool> ParseBoolean(std::string_view text);

/// "did you mean 'x'?" for the candidate nearest to `word`; `otherwise` when none is near.
std::string DidYouMean(std::string_view word, const std::vector<std::string>& candidates,
                       std::string otherwise);

/// "a, b, c", cut short with "and 7 more" after `most` names.
std::string ListNames(const std::vector<std::string>& names, std::size_t most = 12);

/// "1,234,567".
std::string WithThousands(std::int64_t number);
/// "1 row", "2,000 rows".
std::string Count(std::int64_t number, std::string_view noun);

/// `text` made safe for one line of a terminal: control characters escaped, and cut with "..."
/// after `most` characters.
std::string Printable(std::string_view text, std::size_t most = 200);

/// Appends `text` as a quoted JSON string. Bytes that are not UTF-8 become U+FFFD.
void AppendJsonString(std::string& out, std::string_view text);

/// The length in bytes of the UTF-8 character that starts `text`; 0 if there is no valid one.
std::size_t Utf8CharLength(std::string_view text);
void AppendUtf8(std::string& out, char32_t code_point);

std::string EncodeBase64(std::string_view bytes);

/// Percent-encodes all but ASCII letters, digits, "-_.~" and the characters of `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = "");
/// Decodes each %XX once. Anything else, "+" included, stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace weir
