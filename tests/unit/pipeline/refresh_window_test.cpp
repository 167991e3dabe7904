#include <gtest/gtest.h>

#include "pipeline/ingestion.h"

namespace weir::pipeline {
namespace {

/// So many hours into 2026-03-23, a Monday, in UTC. Europe's clocks go forward on the Sunday after.
Micros Hours(double hours) {
  constexpr std::int64_t kMonday = 20'535;
  return (kMonday * kMicrosPerDay) + static_cast<Micros>(hours * kMicrosPerHour);
}

TEST(RefreshWindow, IsOpenForOneHourOfItsDays) {
  const RefreshWindow window{.hour = 9, .days = {0}};
  EXPECT_EQ(FormatTimestamp(Hours(9)), "2026-03-23 09:00:00");
  EXPECT_FALSE(window.IsOpen(Hours(9) - 1));
  EXPECT_TRUE(window.IsOpen(Hours(9)));
  EXPECT_TRUE(window.IsOpen(Hours(9.5)));
  EXPECT_FALSE(window.IsOpen(Hours(10)));
  EXPECT_FALSE(window.IsOpen(Hours(24 + 9)));
  EXPECT_EQ(window.NextOpening(Hours(8)), Hours(9));
  EXPECT_EQ(window.NextOpening(Hours(10)), Hours((7 * 24) + 9));
}

TEST(RefreshWindow, TakesItsDayAndHourInItsZone) {
  const RefreshWindow window{
      .hour = 0, .days = {1}, .zone = TimeZone::Find("Europe/Paris").value()};
  EXPECT_EQ(window.NextOpening(Hours(0)), Hours(23));
}

TEST(RefreshWindow, OpensOnTheDayThatSkipsItsHour) {
  const RefreshWindow window{
      .hour = 2, .days = {6}, .zone = TimeZone::Find("Europe/Paris").value()};
  EXPECT_EQ(window.NextOpening(Hours(0)), Hours((6 * 24) + 1));
}

}  // namespace
}  // namespace weir::pipeline
