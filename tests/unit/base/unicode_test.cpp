#include "base/unicode.h"

#include <gtest/gtest.h>

#include <string>

#include "base/text.h"

namespace weir {
namespace {

std::string Mapped(void (*append)(std::string&, std::string_view), std::string_view text) {
  std::string out = "kEpt";
  append(out, text);
  EXPECT_TRUE(out.starts_with("kEpt"));
  return out.substr(4);
}

TEST(CaseMapping, AnyCharacterMayStandAtAnyPlaceInAWord) {
  for (std::size_t length = 1; length <= 18; ++length) {
    for (std::size_t place = 0; place < length; ++place) {
      std::string text(length, 'm');
      for (int c = 0; c < 0x80; ++c) {
        text[place] = static_cast<char>(c);
        ASSERT_EQ(Mapped(AppendUpperCase, text), ToUpper(text));
        ASSERT_EQ(Mapped(AppendLowerCase, text), ToLower(text));
      }
      ASSERT_EQ(Mapped(AppendUpperCase, text.replace(place, 1, "é")),
                std::string(length, 'M').replace(place, 1, "É"));
    }
  }
}

}  // namespace
}  // namespace weir
