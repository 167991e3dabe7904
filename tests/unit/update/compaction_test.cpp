#include "flows/compaction.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace weir::flows {
namespace {

constexpr std::int64_t kLargeTarget = std::int64_t{128} << 20;

delta::DataFile FileOfRows(std::int64_t rows, int number) {
  return {.path = std::to_string(number),
          .size = 500 + (10 * rows),
          .statistics = fmt::format(R"({{"numRecords":{}}})", rows)};
}

TEST(Compaction, ARowIsRewrittenALogarithmicNumberOfTimes) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<delta::DataFile> files;
  std::int64_t appended = 0;
  std::int64_t rewritten = 0;
  int number = 0;
  for (int update = 0; update < 1000; ++update) {
    for (const FileGroup& group : PlanCompaction(files, kLargeTarget, Effort::kTiered)) {
      std::erase_if(files, [&](const delta::DataFile& file) {
        return std::ranges::count(group, file.path, &delta::DataFile::path) > 0;
      });
      const std::int64_t rows = delta::CountRows(group).value();
      files.push_back(FileOfRows(rows, ++number));
      rewritten += rows;
    }
    const auto rows = static_cast<std::int64_t>(1 + (random() % 200));
    files.push_back(FileOfRows(rows, ++number));
    appended += rows;
    ASSERT_LE(files.size(), 40U) << "at update " << update;
  }
  EXPECT_EQ(delta::CountRows(files), appended);
  EXPECT_LE(rewritten, 4 * appended);
}

TEST(Compaction, PartitionsAndTagsAreNeverMixed) {
  std::vector<delta::DataFile> files;
  for (int i = 0; i < 40; ++i) {
    delta::DataFile& file = files.emplace_back(FileOfRows(1, i));
    file.partition_values["p"] = std::to_string(i % 2);
    if (i % 4 < 2) file.tags["kind"] = "other";
  }
  const std::vector<FileGroup> groups = PlanCompaction(files, kLargeTarget, Effort::kTiered);
  ASSERT_EQ(groups.size(), 4U);
  for (const FileGroup& group : groups) {
    EXPECT_EQ(std::ranges::count(group, group[0].tags, &delta::DataFile::tags), 10);
    EXPECT_EQ(
        std::ranges::count(group, group[0].partition_values, &delta::DataFile::partition_values),
        10);
  }
  EXPECT_TRUE(PlanCompaction(files, 1000, Effort::kFull).empty()) << "each is half the target";
}

TEST(Compaction, AnUpdatePurgesOnlyFilesWithManyDeletedRows) {
  std::vector<delta::DataFile> files = {FileOfRows(100, 1), FileOfRows(100, 2)};
  files[0].deletion_vector = {.cardinality = 1};
  files[1].deletion_vector = {.cardinality = 40};
  const std::vector<FileGroup> groups = PlanCompaction(files, kLargeTarget, Effort::kTiered);
  ASSERT_EQ(groups.size(), 1U);
  EXPECT_EQ(groups[0].at(0).path, "2");
  EXPECT_EQ(PlanCompaction(files, kLargeTarget, Effort::kPurge).size(), 2U);
}

}  // namespace
}  // namespace weir::flows
