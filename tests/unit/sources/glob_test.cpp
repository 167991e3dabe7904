#include "sources/glob.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace weir::sources {
namespace {

TEST(Glob, Matches) {
  struct Case {
    const char* pattern;
    const char* matching;
    const char* other;
  };
  for (const auto& [pattern, matching, other] : std::vector<Case>{
           {"*.csv", "a.csv", "d/a.csv"},
           {"a?c", "aéc", "a/c"},
           {"[a-c][^0-9]", "bx", "b1"},
           {"[!a]", "b", "a"},
           {"{a,b{1,2}}/x", "b2/x", "b/x"},
           {"**/*.csv", "a.csv", "a.json"},
           {"a/**/z", "a/b/c/z", "a/bz"},
           {"a**", "ab/c", "b/a"},
           {"\\[1\\]\\*", "[1]*", "1"},
       }) {
    EXPECT_TRUE(Glob(pattern).Matches(matching)) << pattern;
    EXPECT_FALSE(Glob(pattern).Matches(other)) << pattern;
  }
}

TEST(Glob, RulesOutFolders) {
  EXPECT_TRUE(Glob("20*/0[12]/*.csv").MayContinue("2026/01/"));
  EXPECT_FALSE(Glob("20*/0[12]/*.csv").MayContinue("2026/03/"));
}

TEST(Glob, NeverBacktracks) {
  EXPECT_FALSE(Glob("*a*a*a*a*a*a*a*a*a*a*a*a*b").Matches(std::string(250, 'a')));
}

TEST(Glob, RefusesWhatItCannotMatch) {
  EXPECT_THROW(Glob("a[b"), Error);
  EXPECT_THROW(Glob("a{b"), Error);
  std::string many;
  for (int i = 0; i < 30; ++i) many += "{a,b}";
  EXPECT_THROW(Glob{many}, Error);
}

}  // namespace
}  // namespace weir::sources
