#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <set>

#include "update/test_pipeline.h"

namespace weir::update {
namespace {

constexpr const char* kParcels = R"(
  CREATE STREAMING TABLE parcels (
    CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW,
    CONSTRAINT real EXPECT (kg <> -1) ON VIOLATION DROP ROW,
    CONSTRAINT sane EXPECT (kg < 99) ON VIOLATION FAIL UPDATE)
  AS SELECT kg FROM STREAM read_files('landing', format => 'csv', schema => 'kg INT'))";

constexpr const char* kParcelsAndCounts = R"(
  SELECT (SELECT count(*) FROM parcels),
         (SELECT concat_ws(',', flatten(collect_list(_quarantine.rules))) FROM quarantine(TABLE(parcels))),
         sum(details:flow_progress.metrics.num_output_rows::int),
         sum(details:flow_progress.data_quality.dropped_records::int),
         sum(details:flow_progress.data_quality.expectations[0].failed_records::int),
         sum(details:flow_progress.data_quality.expectations[1].failed_records::int)
  FROM event_log('test') WHERE details:flow_progress.status = 'COMPLETED')";

std::string WithoutWaits(const std::string& more = "") {
  return fmt::format("configuration: {{weir.retryDelay: 0, {}}}", more);
}

Lines LevelsOf(const UpdateReport& report) {
  Lines levels;
  for (const RetryReport& retry : report.retries) levels.push_back(retry.level);
  return levels;
}

/// Acts whenever a table begins to change.
struct Saboteur : Observer {
  void OnTableStarted(const std::string& /*label*/,
                      const std::atomic<std::int64_t>& /*rows*/) override {
    act(starts++);
  }
  std::function<void(int start)> act;
  int starts = 0;
};

/// Meets `fault` at each storage call of a first update in turn. Returns the levels that retried.
std::set<std::string> SweepRetries(const std::string& settings, test::Fault fault) {
  TestPipeline pipeline(kParcels, settings);
  pipeline.Write("landing/1.csv", "kg\n1\n2\n-1\n3\n4\n");
  pipeline.Write("warehouse/empty", "");
  pipeline.SaveWarehouse();
  std::set<std::string> levels;
  for (int call = 0; !testing::Test::HasFailure(); ++call) {
    SCOPED_TRACE(fmt::format("at storage call {}", call));
    pipeline.RestoreWarehouse();
    pipeline.storage().Arm(call, fault);
    const UpdateReport report = pipeline.Run();
    if (!pipeline.storage().fired()) break;
    pipeline.storage().Reset();
    if (!report.Succeeded()) ADD_FAILURE() << report.errors.front().what();
    EXPECT_EQ(report.release, 1);
    EXPECT_EQ(report.tables.at(0).Counts().written, 4);
    EXPECT_EQ(pipeline.Query(kParcelsAndCounts), Lines{"4|heavy,real|4|1|1|1"});
    const Lines names = pipeline.storage().ListNames(pipeline.TableFolder("parcels"));
    const bool is_flow = LevelsOf(report) == Lines{"flow"};
    EXPECT_TRUE(!is_flow || std::ranges::count_if(names, [](const std::string& name) {
                              return name.ends_with(".parquet");
                            }) == 1);
    for (const std::string& level : LevelsOf(report)) levels.insert(level);
  }
  return levels;
}

TEST(Retrying, E4ALostReplyToAnyCallIsOvercomeAndCountsNothingTwice) {
  EXPECT_THAT(SweepRetries(WithoutWaits(), test::Fault::kLoseReply),
              testing::ElementsAre("flow", "operation"));
}

TEST(Retrying, E4FlowsAndUpdatesOvercomeWhatOperationsDoNot) {
  TestPipeline pipeline(kParcels, WithoutWaits("weir.maxOperationRetryAttempts: 0"));
  pipeline.Write("landing/1.csv", "kg\n1\n2\n-1\n3\n4\n");
  Saboteur saboteur;
  saboteur.act = [&](int start) {
    if (start < 4) pipeline.storage().Arm(start, test::Fault::kFailBefore);
  };
  const UpdateReport report = pipeline.Run({}, &saboteur);
  EXPECT_TRUE(report.Succeeded());
  EXPECT_EQ(LevelsOf(report), (Lines{"flow", "flow", "update", "flow"}));
  EXPECT_EQ(pipeline.Query(kParcelsAndCounts), Lines{"4|heavy,real|4|1|1|1"});
  EXPECT_EQ(pipeline.Query("SELECT coalesce(details:create_update.cause, details:retry.level) FROM "
                           "event_log('test') WHERE event_type IN ('create_update', 'retry')"),
            (Lines{"FLOW", "FLOW", "FLOW", "RETRY_ON_FAILURE", "UPDATE", "USER_ACTION"}));
}

int StartsOfAFlowThatAlwaysFails(const std::string& set, const std::string& settings,
                                 const UpdateOptions& options = {}) {
  TestPipeline pipeline(set + kParcels,
                        WithoutWaits("weir.maxOperationRetryAttempts: 0, " + settings));
  pipeline.Write("landing/1.csv", "kg\n1\n");
  Saboteur saboteur;
  saboteur.act = [&](int /*start*/) { pipeline.storage().Arm(0, test::Fault::kFailBefore); };
  EXPECT_EQ(pipeline.Run(options, &saboteur).errors.at(0).code(), "IO");
  return saboteur.starts;
}

TEST(Retrying, LakeflowsSettingsBoundTheAttempts) {
  EXPECT_EQ(StartsOfAFlowThatAlwaysFails("", ""), 3 * 6);
  EXPECT_EQ(StartsOfAFlowThatAlwaysFails("", "", {.development = true}), 1);
  EXPECT_EQ(StartsOfAFlowThatAlwaysFails("", "pipelines.maxFlowRetryAttempts: 0"), 6);
  EXPECT_EQ(StartsOfAFlowThatAlwaysFails("SET spark.sql.pipelines.maxFlowRetryAttempts = 4;",
                                         "pipelines.numUpdateRetryAttempts: 1"),
            5 * 2);
}

TEST(Retrying, E2ABrokenRuleIsNotRetried) {
  TestPipeline pipeline(kParcels, WithoutWaits());
  pipeline.Write("landing/1.csv", "kg\n3\n100\n");
  const UpdateReport report = pipeline.Run();
  EXPECT_EQ(report.errors.at(0).code(), "EXPECTATION_FAILED");
  EXPECT_THAT(report.retries, testing::IsEmpty());
}

TEST(Retrying, AFileThatGrewIsReadWholeByANewUpdate) {
  TestPipeline pipeline(kParcels, WithoutWaits());
  pipeline.Write("landing/1.csv", "kg\n1\n");
  Saboteur saboteur;
  saboteur.act = [&](int start) {
    if (start == 0) pipeline.Write("landing/1.csv", "kg\n1\n2\n");
  };
  EXPECT_EQ(LevelsOf(pipeline.Run({}, &saboteur)), Lines{"update"});
  EXPECT_EQ(pipeline.Query("SELECT kg FROM parcels"), (Lines{"1", "2"}));
}

}  // namespace
}  // namespace weir::update
