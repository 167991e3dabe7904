#pragma once

#include <duckdb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/parquet/columns.h"
#include "engine/duckdb/parquet/values.h"

namespace weir::engine::duck::parquet {

/// Parquet's numbers for what the pages use.
enum Encoding : std::uint8_t {
  kPlain = 0,
  kRuns = 3,
  kDifferences = 5,
  kLengthsFirst = 6,
  kDictionary = 8
};
inline constexpr int kZstdCodec = 6;

/// The pages of one leaf in one row group: perhaps a dictionary, and then one of data.
struct Chunk {
  std::int64_t dictionary_bytes = 0;  ///< Its header included; 0 if there is none.
  std::int64_t bytes = 0;
  std::int64_t uncompressed_bytes = 0;
  std::int64_t values = 0;  ///< NULLs included.
  std::int64_t nulls = 0;
  std::optional<Bounds> bounds;
  Encoding encoding = kPlain;  ///< Of the data.
};

/// Ready to be put anywhere in a file.
struct EncodedRowGroup {
  std::int64_t rows = 0;
  std::vector<Chunk> chunks;  ///< By leaf.
  std::string_view bytes;     ///< Of the chunks, one after another.
};

/// Collects rows, for one thread at a time. `columns` must outlive it.
class RowGroup {
 public:
  explicit RowGroup(const Columns& columns);
  ~RowGroup();

  [[nodiscard]] std::int64_t rows() const { return rows_; }

  /// Copies `count` rows from `first` on. The first vectors of `chunk` are those of the columns.
  void Add(duckdb_data_chunk chunk, idx_t first, idx_t count);
  /// Empties the group. The result is valid until the next call. Throws kLimitExceeded if a column
  /// has more bytes than a page can hold.
  EncodedRowGroup Encode();

 private:
  struct Slot;
  struct Leaf;
  class Pages;

  void AddFlat(Leaf& leaf, duckdb_vector vector, idx_t first, idx_t count);
  void AddNested(const Node& node, duckdb_vector vector, std::vector<Slot> slots);
  Chunk EncodeLeaf(const Node& node, Leaf& leaf);

  const Columns& columns_;
  std::vector<Leaf> leaves_;
  std::int64_t rows_ = 0;
  std::vector<idx_t> present_;  // The rows that have a value, of the leaf at hand.
  std::unique_ptr<Pages> pages_;
};

/// About the bytes that such rows take in a RowGroup, and no fewer than their text has.
std::int64_t Weigh(const Columns& columns, duckdb_data_chunk chunk, idx_t first, idx_t count);

}  // namespace weir::engine::duck::parquet
