// tests/sql/datetime.jsonl compares these rules with Spark. Here are their properties and limits.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <string>

#include "base/calendar.h"
#include "base/date_pattern.h"
#include "base/error.h"
#include "base/time_parse.h"
#include "base/value.h"

namespace weir {
namespace {

using Use = DatePattern::Use;

constexpr Micros kLatest = std::numeric_limits<Micros>::max();
constexpr Micros kEarliest = std::numeric_limits<Micros>::min();

Micros At(const char* text) { return ParseSparkTimestamp(text).value(); }

/// Times of every size, up to the ends of the range.
std::vector<Micros> SampleTimes(unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<Micros> times = {0, -1, kLatest, kEarliest};
  for (int i = 0; i < 500; ++i) times.push_back(static_cast<Micros>(random()) >> (random() % 40));
  return times;
}

TEST(TimeParse, ReadsBackWhatIsFormatted) {
  const DataType interval = TypeKind::kDayTimeInterval;
  for (const Micros time : SampleTimes(1)) {
    const std::int64_t days = FloorDiv(time, kMicrosPerDay);
    EXPECT_EQ(ParseSparkTimestamp(FormatTimestamp(time)), time);
    EXPECT_EQ(ParseSparkDate(FormatDate(days)), days);
    EXPECT_EQ(ParseSparkInterval(FormatValue({time}, interval), interval), time);
  }
}

TEST(TimeParse, WhatDoesNotFitGivesNothing) {
  EXPECT_FALSE(ParseSparkTimestamp("294248-01-01"));
  EXPECT_FALSE(ParseSparkTimestamp("294247-01-10 04:00:54 -01:00"));
  EXPECT_FALSE(ParseSparkDate("5881581-01-01"));
  EXPECT_FALSE(ParseSparkInterval("178956971-0", TypeKind::kYearMonthInterval));
  EXPECT_FALSE(ParseUnitInterval("106751992 days"));
  EXPECT_FALSE(ParseUnitInterval("99999999999999999999 seconds"));
}

TEST(TimeParse, ATimeAloneHasNoDate) {
  const TimestampParts parts = SplitSparkTimestamp("T9:30:00 +02:00").value();
  EXPECT_FALSE(parts.days);
  EXPECT_EQ(parts.time_of_day, 570 * kMicrosPerMinute);
  EXPECT_EQ(FloorMod(At("9:30"), kMicrosPerDay), 570 * kMicrosPerMinute);
  EXPECT_FALSE(ParseSparkTimestampNtz("9:30"));
}

TEST(TimeZone, SkippedAndRepeatedTimesUseTheEarlierOffset) {
  const TimeZone paris = TimeZone::Find("Europe/Paris").value();
  EXPECT_EQ(paris.ToInstant(At("2024-03-31 02:30:00")), At("2024-03-31 01:30:00"));
  EXPECT_EQ(paris.ToInstant(At("2024-10-27 02:30:00")), At("2024-10-27 00:30:00"));
  EXPECT_FALSE(paris.ToLocal(kLatest));
}

TEST(TimeZone, UnknownNamesAreNotTakenForUtc) {
  for (const char* name : {"", "Etc/Unknown", "Paris", "utc", "GMT+25", "+1:", "+053", "../UTC"}) {
    EXPECT_FALSE(TimeZone::Find(name)) << name;
  }
}

TEST(DatePattern, ParsesWhatItFormats) {
  for (const char* text : {"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "G y DDD h:m:s a SSSSSSSSS VV",
                           "d MMMM y[ kk[mm[ss]]] SSSSSS O"}) {
    const DatePattern pattern(text, Use::kParse);
    for (const Micros time : SampleTimes(2)) {
      std::string formatted;
      pattern.Format(time, formatted);
      EXPECT_EQ(pattern.ParseTimestamp(formatted), time) << text << ": " << formatted;
    }
  }
}

TEST(DatePattern, EachResultTreatsAZoneInItsOwnWay) {
  const DatePattern pattern("yyyyMMdd HH[X]", Use::kParse);
  EXPECT_EQ(pattern.ParseTimestamp("20240305 23-05"), At("2024-03-06 04:00:00"));
  EXPECT_EQ(pattern.ParseIgnoringZone("20240305 23-05"), At("2024-03-05 23:00:00"));
  EXPECT_EQ(pattern.ParseDate("20240305 23-05"), ParseSparkDate("2024-03-05"));
  EXPECT_FALSE(pattern.ParseTimestampNtz("20240305 23-05"));
  EXPECT_EQ(pattern.ParseTimestampNtz("20240305 23"), At("2024-03-05 23:00:00"));
}

TEST(DatePattern, AnAmbiguousZoneNameIsNotGuessed) {
  const DatePattern pattern("HH z", Use::kParse);
  for (const char* text : {"10 BST", "10 IST", "10 AST"})
    EXPECT_FALSE(pattern.ParseTimestamp(text));
}

TEST(DatePattern, BadPatternsAreRefused) {
  const std::string deep(1000, '[');
  for (const char* text : {"YYYY", "ddd", "T", "'", "]", "#", "V", "E", deep.c_str()}) {
    EXPECT_THAT([&] { DatePattern(text, Use::kParse); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("INVALID_DATE_PATTERN")))
        << text;
  }
}

TEST(Calendar, AddedMonthsAreCountedBack) {
  for (const Micros time : SampleTimes(3)) {
    const auto months = time % 1000;
    const auto later = AddMonthsToTimestamp(time, months);
    if (!later || CivilFromDays(FloorDiv(time, kMicrosPerDay)).day > 28) continue;
    EXPECT_EQ(FractionalMonthsBetween(time, *later), static_cast<double>(months)) << time;
    EXPECT_EQ(WholeMonthsBetween(time, *later), months) << time;
  }
  EXPECT_FALSE(AddMonthsToTimestamp(kLatest, 1));
}

}  // namespace
}  // namespace weir
