#include <gmock/gmock.h>

#include "pipeline/deadline.h"
#include "update/status.h"
#include "update/test_pipeline.h"

namespace weir::update {
namespace {

/// UTC, on a day of March 2031. On the 30th, Paris goes from one hour ahead to two.
Micros March(int day, int hour, int minute = 0) {
  return (DaysFromCivil({2031, 3, day}) * kMicrosPerDay) + (hour * kMicrosPerHour) +
         (minute * kMicrosPerMinute);
}

bool Misses(const char* deadline, Micros arrived, Micros now) {
  return pipeline::Deadline({"weir.deadline", deadline}).IsMissed(arrived, March(10, 12), now);
}

TEST(Deadlines, ADailyOneWantsThatDaysFeedInItsZone) {
  EXPECT_FALSE(Misses("06:00 Europe/Paris", March(19, 7), March(20, 4, 59)));
  EXPECT_TRUE(Misses("06:00 Europe/Paris", March(19, 7), March(20, 5)));
  EXPECT_TRUE(Misses("06:00 Europe/Paris", March(19, 7), March(21, 1)));
  EXPECT_FALSE(Misses("06:00 Europe/Paris", March(19, 23), March(20, 5)));
  EXPECT_FALSE(Misses("06:00 Europe/Paris", March(29, 3), March(30, 3, 59)));
  EXPECT_TRUE(Misses("06:00 Europe/Paris", March(29, 3), March(30, 4)));
}

TEST(Deadlines, AWindowMayOpenOnTheDayBefore) {
  EXPECT_TRUE(Misses("06:00", March(19, 19), March(20, 7)));
  EXPECT_FALSE(Misses("18:00-06:00", March(19, 19), March(20, 7)));
  EXPECT_TRUE(Misses("18:00-06:00", March(19, 17), March(20, 7)));
}

TEST(Deadlines, AFeedThatNeverCameIsLateFromItsFirstDeadline) {
  EXPECT_TRUE(Misses("06:00", 0, March(10, 12)));
  EXPECT_FALSE(Misses("13:00", 0, March(10, 12)));
  EXPECT_TRUE(Misses("13:00", 0, March(11, 1)));
  EXPECT_FALSE(Misses("2 hours", 0, March(10, 14)));
  EXPECT_TRUE(Misses("2 hours", 0, March(10, 14, 1)));
}

TEST(Deadlines, ReadingTheClockIsNoArrivalAndStatusNeedsNoRun) {
  TestPipeline pipeline(R"(
    CREATE MATERIALIZED VIEW rates TBLPROPERTIES ('weir.deadline' = '06:00')
    AS SELECT id, now() AS at FROM read_files('landing', format => 'json', schema => 'id INT'))");
  const auto state_at = [&](Micros now) {
    return ReadStatus(pipeline.workspace(), now).tables.at(0).state;
  };
  pipeline.Write("landing/1.json", R"({"id": 1})");
  EXPECT_FALSE(pipeline.Run({}, nullptr, [] { return March(19, 7); }).tables.at(0).late);
  EXPECT_EQ(state_at(March(20, 5)), "fresh");
  EXPECT_EQ(state_at(March(20, 6)), "stale");

  EXPECT_TRUE(pipeline.Run({}, nullptr, [] { return March(20, 7); }).tables.at(0).late);
  EXPECT_EQ(state_at(March(20, 8)), "stale");
  pipeline.Write("landing/2.json", R"({"id": 2})");
  EXPECT_FALSE(pipeline.Run({}, nullptr, [] { return March(20, 9); }).tables.at(0).late);
  EXPECT_EQ(state_at(March(20, 10)), "fresh");
}

TEST(PrimaryKeys, AFileThatCannotHoldANewKeyIsNotRead) {
  TestPipeline pipeline(R"(
    CREATE STREAMING TABLE t (id INT PRIMARY KEY) TBLPROPERTIES ('weir.enforcePrimaryKey' = 'true')
    AS SELECT id FROM STREAM read_files('landing', format => 'json', schema => 'id INT'))");
  pipeline.Write("landing/1.json", R"({"id": 1})");
  pipeline.RunOk();
  for (const storage::FileInfo& file : pipeline.storage().List(pipeline.TableFolder("t"))) {
    if (!file.is_folder) pipeline.storage().Remove(file.path);
  }
  pipeline.Write("landing/2.json", R"({"id": 2})");
  pipeline.RunOk();
  pipeline.Write("landing/3.json", R"({"id": 1})");
  EXPECT_EQ(pipeline.Run().errors.at(0).code(), "PATH_NOT_FOUND");
}

}  // namespace
}  // namespace weir::update
