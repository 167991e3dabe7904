#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/duckdb/parquet/row_group.h"
#include "engine/engine.h"

namespace weir::engine::duck::parquet {

/// A new Parquet file on this machine. Every call throws kDiskFull or kIo if the system fails, and
/// leaves the file for the caller to remove. `columns` must outlive it.
class File {
 public:
  /// With `will_be_synced`, bytes start on their way to the disk at once, so that the sync has
  /// little to wait for.
  File(std::string path, const Columns& columns, bool will_be_synced);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] std::int64_t size() const { return written_.size; }

  void Add(const EncodedRowGroup& group);
  /// Writes the footer. The result has no statistics.
  WrittenFile Finish();

 private:
  void Write(std::string_view bytes);
  [[noreturn]] void Fail(int error) const;

  const Columns& columns_;
  bool will_be_synced_;
  WrittenFile written_;
  int descriptor_;
  std::vector<Thrift> row_groups_;
};

}  // namespace weir::engine::duck::parquet
