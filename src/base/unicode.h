#pragma once

// Text as characters. All of it must be UTF-8.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir {

/// Throws kLimitExceeded if a value of this size is more than a function may build: 1 GiB.
void RequireTextFits(std::size_t bytes);

std::int64_t CountCharacters(std::string_view text);
/// The first `count` characters, or as many as there are.
std::string_view FirstCharacters(std::string_view text, std::int64_t count);
std::u32string CodePoints(std::string_view text);
bool IsValidUtf8(std::string_view text);
/// As in Java, one U+FFFD stands for each longest start of a character that is not completed.
std::string ToValidUtf8(std::string_view text);

/// The same in Java's units, of which a character beyond U+FFFF has two. None is cut in half.
std::int64_t CountUtf16Units(std::string_view text);
std::string_view FirstUtf16Units(std::string_view text, std::int64_t count);

/// Unicode's full mappings, in no particular language: "ß" becomes "SS".
void AppendUpperCase(std::string& out, std::string_view text);
void AppendLowerCase(std::string& out, std::string_view text);
/// The first character in title case, and the others in lower case.
void AppendCapitalized(std::string& out, std::string_view word);

/// The same mappings in place. False, with the bytes spoilt, unless they are all ASCII.
bool UpperCaseAscii(std::span<char> bytes);
bool LowerCaseAscii(std::span<char> bytes);

}  // namespace weir
