// What the syntax means is tested against Spark, in tests/sql/strings.jsonl. These are the limits.

#include "base/regex.h"

#include <gtest/gtest.h>

#include <string>

#include "base/error.h"

namespace weir {
namespace {

/// "match", "no match", or the code of the error.
std::string Outcome(std::string_view pattern, std::string_view text) try {
  const Regex regex(pattern);
  return Matches(regex, text).Next() ? "match" : "no match";
} catch (const Error& error) {
  return error.code();
}

TEST(Regex, RunawayBacktrackingIsAnError) {
  EXPECT_EQ(Outcome("^(a+)+$", std::string(60, 'a') + "b"), "LIMIT_EXCEEDED");
}

TEST(Regex, RepeatsAGroupOverALongText) {
  EXPECT_EQ(Outcome("^(a|b)*$", std::string(500'000, 'a')), "match");
}

TEST(Regex, DeepNestingIsAnError) {
  EXPECT_EQ(Outcome(std::string(100, '(') + "a" + std::string(100, ')'), "a"), "match");
  EXPECT_EQ(Outcome(std::string(100'000, '('), "a"), "LIMIT_EXCEEDED");
  EXPECT_EQ(Outcome(std::string(100'000, '['), "a"), "LIMIT_EXCEEDED");
}

TEST(Regex, AnUnboundedLookBehindIsRefused) {
  EXPECT_EQ(Outcome("(?<=a+)b", "aab"), "UNSUPPORTED");
}

TEST(Regex, APatternCutAnywhereIsReadOrRefused) {
  const std::string pattern =
      R"((?ix-s)(?<n>a{1,2}?)\k<n>[^\p{L}&&[\x{41}-\u005A]]\Qa\E\0101\cA\N{SPACE}(?<!\1)#c)";
  for (std::size_t length = 0; length <= pattern.size(); ++length) {
    const std::string outcome = Outcome(pattern.substr(0, length), "");
    EXPECT_TRUE(outcome.ends_with("match") || outcome == "INVALID_REGEX" ||
                outcome == "UNSUPPORTED")
        << pattern.substr(0, length) << ": " << outcome;
  }
}

}  // namespace
}  // namespace weir
