#include "engine/duckdb/parquet/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace weir::engine::duck::parquet {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr mode_t kFileMode = 0666;

/// Parquet's Statistics.
Thrift DescribeBounds(const Chunk& chunk) {
  Thrift statistics = Thrift().Int64(3, chunk.nulls);
  if (!chunk.bounds) return statistics;
  return statistics.Text(5, chunk.bounds->max)
      .Text(6, chunk.bounds->min)
      .Bool(7, chunk.bounds->max_is_exact)
      .Bool(8, chunk.bounds->min_is_exact);
}

/// Parquet's ColumnChunk.
Thrift DescribeChunk(const Node& leaf, const Chunk& chunk, std::int64_t offset) {
  std::vector<int> encodings = {chunk.encoding, kRuns};
  if (chunk.dictionary_bytes > 0) encodings.push_back(kPlain);
  Thrift metadata;
  metadata.Int32(1, static_cast<int>(PhysicalOf(leaf.type)))
      .List(2, encodings)
      .List(3, leaf.path)
      .Int32(4, kZstdCodec)
      .Int64(5, chunk.values)
      .Int64(6, chunk.uncompressed_bytes)
      .Int64(7, chunk.bytes)
      .Int64(9, offset + chunk.dictionary_bytes);
  if (chunk.dictionary_bytes > 0) metadata.Int64(11, offset);
  metadata.Struct(12, DescribeBounds(chunk));
  return Thrift().Int64(2, 0).Struct(3, metadata);
}

}  // namespace

File::File(std::string path, const Columns& columns, bool will_be_synced)
    : columns_(columns),
      will_be_synced_(will_be_synced),
      written_{.path = std::move(path)},
      descriptor_(open(written_.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode)) {
  if (descriptor_ < 0) Fail(errno);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::Add(const EncodedRowGroup& group) {
  if (size() == 0) Write(kMagic);
  const std::int64_t start = size();
  std::int64_t offset = start;
  std::int64_t uncompressed = 0;
  std::vector<Thrift> chunks;
  for (const Node& leaf : columns_.leaves) {
    const Chunk& chunk = group.chunks[leaf.leaf];
    chunks.push_back(DescribeChunk(leaf, chunk, offset));
    offset += chunk.bytes;
    uncompressed += chunk.uncompressed_bytes;
  }
  Write(group.bytes);
  // Only a hint: the sync reports what fails.
  if (will_be_synced_) sync_file_range(descriptor_, start, offset - start, SYNC_FILE_RANGE_WRITE);
  written_.rows += group.rows;
  row_groups_.push_back(Thrift()
                            .List(1, chunks)
                            .Int64(2, uncompressed)
                            .Int64(3, group.rows)
                            .Int64(5, start)
                            .Int64(6, offset - start));
}

WrittenFile File::Finish() {
  // Without an order for each column, readers ignore the bounds.
  const std::vector<Thrift> orders(columns_.leaves.size(), Thrift().Struct(1, {}));
  std::string footer = Thrift()
                           .Int32(1, 1)
                           .List(2, columns_.elements)
                           .Int64(3, written_.rows)
                           .List(4, row_groups_)
                           .Text(6, "weir version 1 (build 1)")
                           .List(7, orders)
                           .Bytes();
  const std::size_t length = footer.size();
  for (const unsigned shift : {0U, 8U, 16U, 24U}) footer += static_cast<char>(length >> shift);
  Write(footer.append(kMagic));
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) Fail(errno);
  return written_;
}

void File::Write(std::string_view bytes) {
  written_.size += std::ssize(bytes);
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      Fail(errno);
    }
  }
}

void File::Fail(int error) const {
  const Location file = Location::InFile(written_.path);
  if (error == ENOSPC || error == EDQUOT) {
    throw Error(codes::kDiskFull, file, {"the disk is full", "free some space on it"});
  }
  throw Error(codes::kIo, file,
              {fmt::format("the file cannot be written: {}",
                           ToLower(std::generic_category().message(error))),
               "check the disk and its permissions"});
}

}  // namespace weir::engine::duck::parquet
