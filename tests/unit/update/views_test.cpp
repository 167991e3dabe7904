#include "update/test_pipeline.h"

namespace weir::update {
namespace {

/// Noon on 10 May 2026, and so many days later.
template <int Days>
Micros Noon() {
  return ((20'583 + Days) * kMicrosPerDay) + (12 * kMicrosPerHour);
}

std::string TechniqueAt(TestPipeline& pipeline, Micros (*clock)()) {
  Observer silent;
  const UpdateReport report = RunUpdate(pipeline.workspace(), {}, silent, clock);
  EXPECT_TRUE(report.Succeeded());
  return report.tables.back().flows.front().view.technique;
}

TEST(Views, V7AFilterOnTheClockFollowsItWithNoNewData) {
  TestPipeline pipeline(R"(
    CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files(
      'in', format => 'json', schema => 'day DATE');
    CREATE MATERIALIZED VIEW v AS SELECT day, count(*) AS n FROM t
    WHERE day BETWEEN current_date() - 1 AND current_date() GROUP BY day)");
  pipeline.Write("in/1.json", R"({"day": "2026-05-10"} {"day": "2026-05-13"} {"day": "2020-01-01"}
                                 {"day": "2020-01-02"} {"day": "2020-01-03"} {"day": "2020-01-04"})");
  EXPECT_EQ(TechniqueAt(pipeline, Noon<0>), "COMPLETE_RECOMPUTE");
  EXPECT_EQ(TechniqueAt(pipeline, Noon<0>), "");
  EXPECT_EQ(TechniqueAt(pipeline, Noon<1>), "GROUP_AGGREGATE");
  EXPECT_EQ(pipeline.Query("TABLE v"), Lines{"2026-05-10|1"});
  EXPECT_EQ(TechniqueAt(pipeline, Noon<3>), "GROUP_AGGREGATE");
  EXPECT_EQ(pipeline.Query("TABLE v"), Lines{"2026-05-13|1"});

  pipeline.Write("in/2.json", R"({"day": "2026-05-13"})");
  EXPECT_EQ(TechniqueAt(pipeline, Noon<6>), "GROUP_AGGREGATE");
  EXPECT_EQ(pipeline.Query("TABLE v"), Lines{});
}

TEST(Views, TheClockIsFollowedInAJoinAndThroughACte) {
  for (const std::string query :
       {"WITH p AS (SELECT current_date() AS today) SELECT day FROM t, p WHERE day = today",
        "SELECT day FROM t WHERE day = (SELECT current_date())",
        "SELECT a.day FROM t a JOIN t b ON a.day = b.day AND a.day = current_date()",
        "SELECT max(b.day) AS day FROM t a LEFT JOIN t b ON b.day = current_date()"}) {
    SCOPED_TRACE(query);
    TestPipeline pipeline(R"(
      CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files(
        'in', format => 'json', schema => 'day DATE');
      CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS )" +
                          query);
    pipeline.Write("in/1.json", R"({"day": "2026-05-10"} {"day": "2026-05-13"})");
    TechniqueAt(pipeline, Noon<0>);
    EXPECT_EQ(pipeline.Query("TABLE v"), Lines{"2026-05-10"});
    pipeline.Write("in/2.json", R"({"day": "2026-05-10"})");
    EXPECT_NE(TechniqueAt(pipeline, Noon<3>), "COMPLETE_RECOMPUTE");
    EXPECT_EQ(pipeline.Query("TABLE v"), Lines{"2026-05-13"});
  }
}

}  // namespace
}  // namespace weir::update
