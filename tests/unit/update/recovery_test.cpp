#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <utility>

#include "delta/log.h"
#include "update/test_pipeline.h"

namespace weir::update {
namespace {

using test::Fault;
using testing::ElementsAre;

constexpr const char* kPipeline = R"(
  CREATE STREAMING TABLE lines (CONSTRAINT positive EXPECT (id > 0) ON VIOLATION DROP ROW)
  AS SELECT id FROM STREAM read_files('landing', format => 'json', schema => 'id INT');
  CREATE STREAMING TABLE copies AS SELECT id FROM STREAM lines;
  CREATE MATERIALIZED VIEW totals AS SELECT sum(id) AS total FROM copies;)";

constexpr const char* kEverything = R"(
  SELECT (SELECT sum(id) FROM lines), (SELECT sum(id) FROM copies), (SELECT total FROM totals),
         (SELECT sum(id) FROM quarantine(TABLE(lines))))";
constexpr const char* kAfter = "3|3|3|-3";

class Recovery : public testing::Test {
 protected:
  void SetUp() override {
    pipeline_.Write("landing/1.json", "{\"id\": 1}\n{\"id\": -1}");
    pipeline_.RunOk();
    pipeline_.Write("landing/2.json", "{\"id\": 2}\n{\"id\": -2}");
    pipeline_.SaveWarehouse();
  }

  /// As a reader by path finds the table.
  std::int64_t RowsInLog(const std::string& table) {
    const delta::Io& io = pipeline_.workspace().warehouse().io();
    const std::string root = pipeline_.TableFolder(table);
    return delta::CountRows(delta::LoadSnapshot(io, root, delta::LatestVersion(io, root)).files)
        .value();
  }

  /// Leaves a release whose commits are in no Delta log yet.
  void CrashJustAfterRelease() {
    for (int call = 0; pipeline_.workspace().warehouse().Latest().number == 1; ++call) {
      pipeline_.RestoreWarehouse();
      pipeline_.storage().Arm(call, Fault::kCrash);
      pipeline_.Run();
      pipeline_.storage().Reset();
    }
    ASSERT_EQ(RowsInLog("lines"), 1);
  }

  /// Another program takes the next version of `lines`.
  void CommitFromOutside(const std::function<void(const delta::Snapshot&, delta::Commit&)>& fill) {
    const delta::Io& io = pipeline_.workspace().warehouse().io();
    const delta::Snapshot table = delta::LoadSnapshot(io, pipeline_.TableFolder("lines"), 0);
    delta::Commit commit{.read_version = 0, .id = "outside", .operation = "WRITE"};
    fill(table, commit);
    ASSERT_EQ(delta::Append(io, table.root, commit), delta::CommitOutcome::kCommitted);
  }

  TestPipeline pipeline_{kPipeline};
};

TEST_F(Recovery, R3WithoutTheLockTheSlowerRunIsRefused) {
  struct Overtaker : Observer {
    void OnTableFinished(const TableReport& /*table*/) override {
      if (overtake) std::exchange(overtake, nullptr)();
    }
    std::function<void()> overtake;
  } observer;
  observer.overtake = [&] {
    pipeline_.storage().Remove(pipeline_.workspace().warehouse().PipelineFolder("test") + "/lock");
    pipeline_.RunOk();
  };
  EXPECT_FALSE(pipeline_.Run({}, &observer).release);
  EXPECT_THAT(pipeline_.Query(kEverything), ElementsAre(kAfter));
  EXPECT_EQ(RowsInLog("copies"), 2);
}

TEST_F(Recovery, AReleasedCommitMovesPastAnOutsideAppend) {
  CrashJustAfterRelease();
  CommitFromOutside([&](const delta::Snapshot& table, delta::Commit& commit) {
    delta::DataFile copy = table.files.at(0);
    const std::string bytes = pipeline_.storage().Read(AbsolutePath(table.root, copy)).value();
    copy.path = "outside.parquet";
    pipeline_.storage().Put(AbsolutePath(table.root, copy), bytes);
    commit.added = {copy};
  });
  EXPECT_THAT(pipeline_.Query(kEverything), ElementsAre(kAfter));

  pipeline_.RunOk();
  EXPECT_THAT(pipeline_.Query("SELECT id FROM lines"), ElementsAre("1", "1", "2"));
  EXPECT_THAT(pipeline_.Query("SELECT id FROM copies"), ElementsAre("1", "1", "2"));
}

TEST_F(Recovery, AClashBlocksTheTableUntilItIsRebuilt) {
  CrashJustAfterRelease();
  CommitFromOutside([](const delta::Snapshot& table, delta::Commit& commit) {
    commit.metadata = table.metadata;
  });
  EXPECT_EQ(pipeline_.Run().errors.at(0).code(), "TABLE_BLOCKED");
  EXPECT_THAT(pipeline_.Query(kEverything), ElementsAre(kAfter));

  pipeline_.RunOk({.full_refresh = {"lines"}});
  pipeline_.RunOk();
  EXPECT_THAT(pipeline_.Query(kEverything), ElementsAre(kAfter));
  EXPECT_EQ(RowsInLog("lines"), 2);
}

}  // namespace
}  // namespace weir::update
