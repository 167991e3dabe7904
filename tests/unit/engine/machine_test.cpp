#include "base/machine.h"

#include <sys/stat.h>

#include "engine/temp_folder.h"
#include "engine_fixture.h"

namespace weir::engine {
namespace {

class MachineTest : public EngineTest {
 protected:
  std::pair<int, std::int64_t> Allowed(const std::string& membership) {
    const auto [threads, memory] = WithinControlGroup({64, 9000}, membership, folder_.path());
    return {threads, memory};
  }
};

TEST_F(MachineTest, TheTightestGroupOnThePathDecides) {
  storage_->Put(folder_ / "pod/memory.max", "2000\n");
  storage_->Put(folder_ / "pod/cpu.max", "max 100000\n");
  storage_->Put(folder_ / "pod/app/memory.max", "max\n");
  storage_->Put(folder_ / "pod/app/cpu.max", "250000 100000\n");
  EXPECT_THAT(Allowed("0::/pod/app\n"), testing::Pair(3, 2000));
  EXPECT_THAT(Allowed("0::/other\n"), testing::Pair(64, 9000));
  EXPECT_THAT(Allowed(""), testing::Pair(64, 9000));
}

TEST_F(MachineTest, AVersion1ContainerSeesItsOwnGroupAtTheRoot) {
  storage_->Put(folder_ / "memory/memory.limit_in_bytes", "3000\n");
  storage_->Put(folder_ / "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  storage_->Put(folder_ / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_THAT(Allowed("4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n"), testing::Pair(1, 3000));
}

TEST_F(MachineTest, OnlyTheTempFoldersOfDeadProcessesAreSwept) {
  storage_->Put(folder_ / "weir-temp-dead/owner", "1");
  storage_->Put(folder_ / "weir-temp-dead/spill/block", "");
  storage_->Put(folder_ / "unrelated/owner", "1");
  storage_->CreateFolder(folder_ / "weir-temp-starting");
  const TempFolder live(folder_.path());
  const TempFolder next(folder_.path());
  EXPECT_THAT(storage_->ListNames(folder_.path()),
              testing::UnorderedElementsAre("unrelated", "weir-temp-starting",
                                            storage::BaseName(live.path()),
                                            storage::BaseName(next.path())));
  struct stat status{};
  ASSERT_EQ(stat(live.path().c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0);
}

TEST_F(MachineTest, AnUnusableTempFolderIsRefusedBeforeAnySpill) {
  storage_->Put(folder_ / "temp", "a file");
  const Error error = Thrown([&] { Collect(*engine_, Numbers(1)); });
  EXPECT_TRUE(error.Is(codes::kIo));
  EXPECT_THAT(error.remedy(), testing::HasSubstr("TMPDIR"));
}

}  // namespace
}  // namespace weir::engine
