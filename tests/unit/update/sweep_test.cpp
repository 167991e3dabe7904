#include "update/sweep.h"

#include "sql/parser.h"
#include "update/maintain.h"
#include "update/rollback.h"

namespace weir::update {
namespace {

constexpr const char* kLanded = R"(
  CREATE STREAMING TABLE lines (CONSTRAINT positive EXPECT (id > 0) ON VIOLATION DROP ROW)
  AS SELECT id, id % 3 AS k
  FROM STREAM read_files('landing', format => 'json', schema => 'id INT');)";
constexpr const char* kCopied = R"(
  CREATE STREAMING TABLE below AS SELECT id FROM STREAM lines;
  CREATE MATERIALIZED VIEW totals AS SELECT sum(id) AS total FROM below;)";
constexpr const char* kMerged = R"(
  CREATE STREAMING TABLE below CLUSTER BY (id)
  TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true);
  CREATE FLOW merged AS AUTO CDC INTO below FROM STREAM lines KEYS (k) SEQUENCE BY id;
  CREATE MATERIALIZED VIEW totals AS SELECT sum(id) AS total FROM below;)";

constexpr const char* kAllIds = R"(
  SELECT (SELECT concat_ws(',', sort_array(collect_list(id))) FROM lines),
         (SELECT concat_ws(',', sort_array(collect_list(id))) FROM below),
         (SELECT total FROM totals),
         (SELECT concat_ws(',', sort_array(collect_list(id))) FROM quarantine(TABLE(lines))))";

// What kAllIds gives after each of three files.
constexpr const char* kOneFile = "1,2|1,2|3|-1";
constexpr const char* kTwoCopied = "1,2,3,4|1,2,3,4|10|-3,-1";
constexpr const char* kThreeCopied = "1,2,3,4,6|1,2,3,4,6|16|-3,-1";
constexpr const char* kTwoMerged = "1,2,3,4|2,3,4|9|-3,-1";
constexpr const char* kThreeMerged = "1,2,3,4,6|2,4,6|12|-3,-1";

std::string IdLines(const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) text += fmt::format("{{\"id\": {}}}\n", id);
  return text;
}

/// Has read one file, and has another to read.
class Swept {
 public:
  explicit Swept(const std::string& below, const std::string& settings = "development: true")
      : pipeline_(kLanded + below, settings) {
    pipeline_.Write("landing/1.json", IdLines({1, 2, -1}));
    pipeline_.RunOk();
    pipeline_.Write("landing/2.json", IdLines({3, 4, -3}));
  }

  TestPipeline* operator->() { return &pipeline_; }
  Sweep sweep() { return {pipeline_, kAllIds, IdLines({6})}; }
  std::function<bool()> Update(const UpdateOptions& options = {}) {
    return [this, options] { return pipeline_.Run(options).Succeeded(); };
  }

 private:
  TestPipeline pipeline_;
};

TEST(StorageFaults, R1R4Append) {
  Swept project(kCopied);
  project.sweep().Run({project.Update(), kOneFile, kTwoCopied, kThreeCopied});
}

TEST(StorageFaults, R1Cdc) {
  Swept project(kMerged);
  project.sweep().Run({project.Update(), kOneFile, kTwoMerged, kThreeMerged});
}

TEST(StorageFaults, StateGoesWithTheRows) {
  Swept project(R"(
    CREATE STREAMING TABLE below AS SELECT DISTINCT k AS id FROM STREAM lines;
    CREATE STREAMING TABLE totals AS SELECT sum(id) AS total FROM STREAM lines;)");
  project.sweep().Run(
      {project.Update(), kOneFile, "1,2,3,4|0,1,2|10|-3,-1", "1,2,3,4,6|0,1,2|16|-3,-1"});
}

TEST(StorageFaults, R2RetriesRepeatNothing) {
  Swept project(kMerged, "configuration: {weir.retryDelay: 0 seconds}");
  const auto must_succeed = [&] {
    project->RunOk();
    return true;
  };
  project.sweep().Run({must_succeed, kOneFile, kTwoMerged, kThreeMerged},
                      {test::Fault::kFailBefore, test::Fault::kLoseReply});
}

TEST(StorageFaults, B1FullRefresh) {
  Swept project(kCopied);
  project.sweep().Run(
      {project.Update({.full_refresh_all = true}), kOneFile, kTwoCopied, kThreeCopied});
}

TEST(StorageFaults, Maintenance) {
  Swept project(kMerged);
  project->RunOk();
  const auto maintain = [&] {
    Observer silent;
    return Maintain(project->workspace(), {.retain = "0"}, silent).Succeeded();
  };
  project.sweep().Run({maintain, kTwoMerged, kTwoMerged, kThreeMerged});
}

TEST(StorageFaults, Backfill) {
  Swept project(kCopied);
  project->RunOk();
  project->Write("pipeline.sql", std::string(kLanded) + R"(
    CREATE STREAMING TABLE below AS SELECT id FROM STREAM lines WHERE id <> 2;
    CREATE MATERIALIZED VIEW totals AS SELECT sum(id) AS total FROM below;)");
  const flows::Repair backfill{
      .kind = flows::Repair::Kind::kBackfill,
      .edit = {.table = sql::ParseName("below", {}), .where = sql::ParseExpression("id < 4", {})}};
  project.sweep().Run({project.Update({.repair = backfill}), kTwoCopied, "1,2,3,4|1,3,4|8|-3,-1",
                       "1,2,3,4,6|1,3,4,6|14|-3,-1"});
}

TEST(StorageFaults, Replay) {
  Swept project(kMerged);
  project->RunOk();
  project->Write("landing/2.json", IdLines({3, 5, -50}));
  const flows::Repair replay{.kind = flows::Repair::Kind::kReplay,
                             .paths = {project->workspace().project().folder + "/landing/2.json"}};
  project.sweep().Run({project.Update({.repair = replay}), kTwoMerged, "1,2,3,5|1,3,5|9|-50,-1",
                       "1,2,3,5,6|1,5,6|12|-50,-1"});
}

TEST(StorageFaults, Delete) {
  Swept project(kCopied);
  project->RunOk();
  const flows::Repair edit{
      .kind = flows::Repair::Kind::kEdit,
      .edit = {.table = sql::ParseName("lines", {}), .where = sql::ParseExpression("id = 3", {})}};
  project.sweep().Run({project.Update({.repair = edit}), kTwoCopied, "1,2,4|1,2,4|7|-3,-1",
                       "1,2,4,6|1,2,4,6|13|-3,-1"});
}

TEST(StorageFaults, R7Rollback) {
  Swept project(kMerged);
  project->RunOk();
  const auto roll_back = [&] {
    Observer silent;
    return Rollback(project->workspace(), {}, silent).release.has_value();
  };
  project.sweep().Run({roll_back, kTwoMerged, kOneFile, kThreeMerged});
}

}  // namespace
}  // namespace weir::update
