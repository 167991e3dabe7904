#include "connectors/odbc/wide.h"

#include <cstring>

#include "base/text.h"

namespace weir::connectors::odbc {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

char32_t UnitAt(std::string_view bytes, std::size_t index) {
  char16_t unit = 0;
  std::memcpy(&unit, bytes.data() + (index * sizeof(unit)), sizeof(unit));
  return unit;
}

}  // namespace

std::u16string ToWide(std::string_view text) {
  std::u16string wide;
  while (!text.empty()) {
    const bool may_be_half =
        text.size() >= 3 && text[0] == '\xED' && IsContinuation(text[1]) && IsContinuation(text[2]);
    const std::size_t length = may_be_half ? 3 : Utf8CharLength(text);
    char32_t point = length == 0 ? 0xFFFD : static_cast<unsigned char>(text[0]);
    if (length > 1) point &= 0xFFU >> (length + 1);
    for (std::size_t i = 1; i < length; ++i) point = (point << 6) | (text[i] & 0x3F);
    if (point > 0xFFFF) {
      wide += static_cast<char16_t>(0xD800 + ((point - 0x10000) >> 10));
      point = 0xDC00 + (point & 0x3FF);
    }
    wide += static_cast<char16_t>(point);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return wide;
}

void AppendNarrow(std::string& out, std::string_view bytes) {
  const std::size_t units = bytes.size() / sizeof(char16_t);
  for (std::size_t i = 0; i < units; ++i) {
    const char32_t unit = UnitAt(bytes, i);
    if (unit < 0x80) {
      out += static_cast<char>(unit);
    } else if ((unit & 0xF800) != 0xD800) {
      AppendUtf8(out, unit);
    } else if (unit < 0xDC00 && i + 1 < units && (UnitAt(bytes, i + 1) & 0xFC00) == 0xDC00) {
      AppendUtf8(out, 0x10000 + ((unit & 0x3FF) << 10) + (UnitAt(bytes, ++i) & 0x3FF));
    } else {
      out += '\xED';
      out += static_cast<char>(0x80 | ((unit >> 6) & 0x3F));
      out += static_cast<char>(0x80 | (unit & 0x3F));
    }
  }
}

}  // namespace weir::connectors::odbc
