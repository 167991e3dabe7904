#include "flows/compaction.h"

#include <algorithm>

namespace weir::flows {

void CompactIfDue(const pipeline::Dataset& /*dataset*/, PartWriter& part) {
  constexpr std::size_t kMostSmallFiles = 50;
  constexpr std::int64_t kSmall = 256 << 10;
  std::vector<delta::DataFile> files = part.KeptFiles();
  std::erase_if(files, [](const delta::DataFile& file) { return file.size > kSmall; });
  if (files.size() < kMostSmallFiles || !part.metadata().partition_columns.empty()) return;
  part.Replace(files, part.Scan(files), false);
}

}  // namespace weir::flows
