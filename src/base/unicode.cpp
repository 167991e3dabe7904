#include "base/unicode.h"

#include <fmt/format.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/stringoptions.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

constexpr std::size_t kMaxTextBytes = std::size_t{1} << 30;

int CharactersBegunBy(char byte) { return U8_IS_TRAIL(byte) ? 0 : 1; }

int Utf16UnitsBegunBy(char byte) {
  return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : CharactersBegunBy(byte);
}

template <int (*kUnitsBegunBy)(char)>
std::int64_t CountUnits(std::string_view text) {
  std::int64_t count = 0;
  for (const char byte : text) count += kUnitsBegunBy(byte);
  return count;
}

template <int (*kUnitsBegunBy)(char)>
std::string_view FirstUnits(std::string_view text, std::int64_t count) {
  if (count >= std::ssize(text)) return text;
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    count -= kUnitsBegunBy(text[end]);
    if (count < 0) break;
  }
  return text.substr(0, end);
}

/// Gives the 26 letters from `first` their other case, a word at a time. Requires at least one word
/// of bytes, or none. False, with the bytes spoilt, if they are not all ASCII.
template <class Word>
bool FlipWords(std::span<char> bytes, char first) {
  constexpr Word kEachByte = std::numeric_limits<Word>::max() / 0xFF;
  constexpr Word kHighBits = kEachByte * 0x80;
  Word all_bits = 0;
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(Word)) {
    char* const place = &bytes[std::min(i, bytes.size() - sizeof(Word))];  // The last may overlap.
    Word word = 0;
    std::memcpy(&word, place, sizeof(word));
    all_bits |= word;
    // Adding 0x80 - n sets the high bit of each byte that is at least n.
    const Word letters =
        (word + kEachByte * (0x80 - first)) & ~(word + kEachByte * (0x80 - first - 26)) & kHighBits;
    word ^= letters >> 2;
    std::memcpy(place, &word, sizeof(word));
  }
  return (all_bits & kHighBits) == 0;
}

bool FlipAsciiCase(std::span<char> bytes, char first) {
  return bytes.size() >= sizeof(std::uint64_t) ? FlipWords<std::uint64_t>(bytes, first)
                                               : FlipWords<std::uint8_t>(bytes, first);
}

/// Appends `text` as `recase` changes it, if it is all ASCII.
bool AppendAsciiCase(std::string& out, std::string_view text, bool (*recase)(std::span<char>)) {
  const std::size_t start = out.size();
  out += text;
  const bool is_ascii = recase(std::span(out).subspan(start));
  if (!is_ascii) out.resize(start);
  return is_ascii;
}

using Mapping = void (*)(const char*, std::uint32_t, icu::StringPiece, icu::ByteSink&, icu::Edits*,
                         UErrorCode&);

void AppendMapped(std::string& out, std::string_view text, Mapping map) {
  RequireTextFits(text.size());
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  map(/*locale=*/"", /*options=*/0, text, sink, /*edits=*/nullptr, status);
  Require(U_SUCCESS(status) != 0, "ICU maps the case of any text");
}

void ToTitle(const char* locale, std::uint32_t options, icu::StringPiece text, icu::ByteSink& sink,
             icu::Edits* edits, UErrorCode& status) {
  options |= U_TITLECASE_WHOLE_STRING | U_TITLECASE_NO_BREAK_ADJUSTMENT;
  icu::CaseMap::utf8ToTitle(locale, options, nullptr, text, sink, edits, status);
}

}  // namespace

void RequireTextFits(std::size_t bytes) {
  if (bytes <= kMaxTextBytes) return;
  throw Error(codes::kLimitExceeded,
              {fmt::format("a value would have {} bytes, and the limit is 1 GiB",
                           WithThousands(static_cast<std::int64_t>(bytes))),
               "check the length or the count that the function is given"});
}

std::int64_t CountCharacters(std::string_view text) { return CountUnits<CharactersBegunBy>(text); }
std::int64_t CountUtf16Units(std::string_view text) { return CountUnits<Utf16UnitsBegunBy>(text); }

std::string_view FirstCharacters(std::string_view text, std::int64_t count) {
  return FirstUnits<CharactersBegunBy>(text, count);
}

std::string_view FirstUtf16Units(std::string_view text, std::int64_t count) {
  return FirstUnits<Utf16UnitsBegunBy>(text, count);
}

std::u32string CodePoints(std::string_view text) {
  std::u32string code_points;
  for (std::size_t i = 0; i < text.size();) {
    UChar32 c = 0;
    U8_NEXT_OR_FFFD(text, i, text.size(), c);
    code_points += static_cast<char32_t>(c);
  }
  return code_points;
}

bool IsValidUtf8(std::string_view text) {
  unsigned char seen = 0;
  for (const char c : text) seen |= static_cast<unsigned char>(c);
  for (std::size_t length = 0; seen >= 0x80 && !text.empty(); text.remove_prefix(length)) {
    length = Utf8CharLength(text);
    if (length == 0) return false;
  }
  return true;
}

std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size();) {
    const std::size_t start = i;
    UChar32 c = 0;
    U8_NEXT(text, i, text.size(), c);
    if (c >= 0) continue;
    valid.append(text.substr(copied, start - copied)).append("\uFFFD");
    copied = i;
  }
  return valid.append(text.substr(copied));
}

bool UpperCaseAscii(std::span<char> bytes) { return FlipAsciiCase(bytes, 'a'); }
bool LowerCaseAscii(std::span<char> bytes) { return FlipAsciiCase(bytes, 'A'); }

void AppendUpperCase(std::string& out, std::string_view text) {
  if (!AppendAsciiCase(out, text, UpperCaseAscii))
    AppendMapped(out, text, icu::CaseMap::utf8ToUpper);
}

void AppendLowerCase(std::string& out, std::string_view text) {
  if (!AppendAsciiCase(out, text, LowerCaseAscii))
    AppendMapped(out, text, icu::CaseMap::utf8ToLower);
}

void AppendCapitalized(std::string& out, std::string_view word) {
  const std::size_t start = out.size();
  if (!AppendAsciiCase(out, word, LowerCaseAscii)) {
    AppendMapped(out, word, ToTitle);
  } else if (!word.empty()) {
    UpperCaseAscii({&out[start], 1});
  }
}

}  // namespace weir
