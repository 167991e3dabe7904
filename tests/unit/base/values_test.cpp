#include <gtest/gtest.h>

#include <chrono>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "base/value.h"

namespace weir {
namespace {

TEST(Calendar, AgreesWithChronoAcrossCenturies) {
  for (std::int64_t days = -900'000; days < 900'000; days += 37) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = CivilFromDays(days);
    ASSERT_EQ(std::chrono::year(date.year) / date.month / date.day, expected) << days;
    ASSERT_EQ(DaysFromCivil(date), days);
  }
  EXPECT_EQ(FormatTimestamp(-1), "1969-12-31 23:59:59.999999");
  EXPECT_EQ(FormatTimestamp(10 * kMicrosPerSecond), "1970-01-01 00:00:10");
}

TEST(Numbers, PrintAsJavaDoes) {
  EXPECT_EQ(FormatDouble(100), "100.0");
  EXPECT_EQ(FormatDouble(0.001), "0.001");
  EXPECT_EQ(FormatDouble(-0.00012), "-1.2E-4");
  EXPECT_EQ(FormatDouble(1e7), "1.0E7");
  EXPECT_EQ(FormatDouble(std::numeric_limits<double>::denorm_min()), "4.9E-324");
  EXPECT_EQ(FormatFloat(0.1F), "0.1");
  EXPECT_EQ(FormatDecimal(-5, 2), "-0.05");
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(DidYouMean("sqe", {"id", "SEQ"}, "none"), "did you mean 'SEQ'?");
  EXPECT_EQ(DidYouMean("x", {"y", "amount"}, "none"), "none");
}

TEST(Text, StaysTextInJsonAndOnATerminal) {
  std::string json;
  AppendJsonString(json, "\"\\\n\xFF");
  EXPECT_EQ(json, "\"\\\"\\\\\\n\xEF\xBF\xBD\"");
  EXPECT_EQ(Printable("\x1B[2Jé long", 5), "\\u001B[2Jé...");
  EXPECT_EQ(PercentDecode(PercentEncode("a b/%+é")), "a b/%+é");
}

TEST(Errors, PutTheCaretUnderTheWord) {
  const auto file = std::make_shared<SourceFile>("a.sql", "SELECT\r\n\t'é', sqe\r\n");
  const Error error(codes::kUnknownColumn, {file, 2, 8, 3}, {"no such column", "try seq"});
  EXPECT_STREQ(error.what(),
               "a.sql:2:8: error[UNKNOWN_COLUMN]: no such column\n"
               "  2 |  'é', sqe\n"
               "    |       ^^^\n"
               "  help: try seq");
}

}  // namespace
}  // namespace weir
