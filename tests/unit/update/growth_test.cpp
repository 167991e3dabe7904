// Costs that must not grow with a warehouse's history, as counts.

#include <gmock/gmock.h>

#include "delta/log_files.h"
#include "delta/summary.h"
#include "test_pipeline.h"
#include "update/maintain.h"
#include "warehouse/kept.h"

namespace weir::update {
namespace {

class GrowthTest : public testing::Test {
 protected:
  void UpdateUntil(int updates) {
    for (; landed_ < updates; ++landed_) {
      pipeline_.Write(fmt::format("in/{}.csv", landed_), fmt::format("id\n{}\n", landed_));
      pipeline_.RunOk();
    }
  }

  /// The storage calls of an idle run in a new process, whose engine cannot start.
  int IdleCalls() {
    pipeline::Project project = pipeline_.workspace().project();
    pipeline_.Write("not-a-folder", "");
    project.engine.temp_folder = storage::ParentPath(project.storage) + "/not-a-folder";
    const Workspace workspace(pipeline_.storage(), project);
    EXPECT_THROW(Collect(workspace.engine(), plan::MakeRows({{"n", TypeKind::kLong}}, {})), Error);
    pipeline_.storage().Reset();
    Observer silent;
    const UpdateReport report = RunUpdate(workspace, {}, silent);
    EXPECT_TRUE(report.Succeeded()) << report.errors.front().what();
    EXPECT_FALSE(report.release);
    return pipeline_.storage().calls();
  }

  [[nodiscard]] const warehouse::Warehouse& warehouse() const {
    return pipeline_.workspace().warehouse();
  }

  TestPipeline pipeline_{R"(
    CREATE STREAMING TABLE ids AS
    SELECT id FROM STREAM read_files('in', format => 'csv', header => true, schema => 'id INT');
    CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM ids;)"};
  int landed_ = 0;
};

TEST_F(GrowthTest, AnIdleRunStartsNoEngineAndCostsTheSameHoweverLongTheHistory) {
  UpdateUntil(22);
  const int early = IdleCalls();
  UpdateUntil(42);
  const int ledger_segments = 2;  // Their number is logarithmic in the files.
  EXPECT_LE(IdleCalls(), early + ledger_segments);

  // Only a listing would find these.
  pipeline_.storage().Put(warehouse().ReleasePath(1000), "");
  pipeline_.storage().Put(delta::CommitPath(pipeline_.TableFolder("ids"), 1000), "");
  IdleCalls();
}

TEST_F(GrowthTest, AnIdleRunStartsNoEngineOnceMaintenanceHasCutTheLog) {
  UpdateUntil(22);
  Observer silent;
  Maintain(pipeline_.workspace(), {.retain = "0"}, silent);
  ASSERT_FALSE(pipeline_.storage().Stat(delta::CommitPath(pipeline_.TableFolder("ids"), 0)));
  ASSERT_GT(ReleaseNumbers(warehouse()).front(), 20);
  pipeline_.RunOk();
  IdleCalls();
  EXPECT_THAT(pipeline_.Query("SELECT n FROM total"), testing::ElementsAre("22"));
}

TEST_F(GrowthTest, CheckpointsKeepTheTombstonesThatUpdatesNeverLoad) {
  UpdateUntil(21);
  const std::string root = pipeline_.TableFolder("total");
  EXPECT_THAT(delta::LoadFromSummary(warehouse().io(), root, 20).value().tombstones,
              testing::IsEmpty());
  pipeline_.storage().Remove(delta::CommitPath(root, 19));
  EXPECT_EQ(delta::LoadSnapshot(warehouse().io(), root, 20).tombstones.size(), 20);
}

TEST_F(GrowthTest, ADamagedOrForeignSummaryOrBookmarkIsPassedOver) {
  UpdateUntil(11);
  storage::Storage& storage = pipeline_.storage();
  const std::string path = delta::SummaryPath(pipeline_.TableFolder("ids"));
  const std::string whole = storage.Read(path).value();
  const std::string foreign =
      storage.Read(delta::SummaryPath(pipeline_.TableFolder("total"))).value();
  const std::string without_a_file = whole.substr(0, whole.rfind("{\"add\""));
  for (const std::string& text :
       {std::string(), whole.substr(0, whole.size() - 9), without_a_file, foreign}) {
    storage.Put(path, text);
    EXPECT_THAT(pipeline_.Query("SELECT count(*), sum(id) FROM ids"),
                testing::ElementsAre("11|55"));
  }
  for (const char* text : {"", "x", "-1", "3", "12", "9223372036854775807"}) {
    pipeline_.Write("warehouse/_weir/releases/_recent", text);
    EXPECT_EQ(warehouse().Latest().number, 11) << text;
  }
}

}  // namespace
}  // namespace weir::update
