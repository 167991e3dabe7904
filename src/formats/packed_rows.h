#pragma once

// Rows that a database or a service gave as text, packed in memory until the engine reads them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/column_writer.h"

namespace weir::formats {

/// One value. Its text is as ValueParser reads it by default:
///
///   BOOLEAN      true or false
///   numbers      -12.5 or 1e3; NaN, Infinity and -Infinity where the type has them
///   DATE         2024-03-05
///   timestamps   2024-03-05 10:00:00.25, also with a T, and for TIMESTAMP with Z or an offset;
///                without one it is in UTC
///   STRING       UTF-8
///   BINARY       the bytes themselves
///
/// Text that its type cannot hold exactly is rescued.
struct Cell {
  enum class Kind : std::uint8_t {
    kText,
    kNull,
    kUnchanged,  ///< The source left it out, as the row had it already.
  };
  Kind kind = Kind::kNull;
  std::string_view text;

  static Cell Text(std::string_view text) { return {Kind::kText, text}; }
};

class PackedRows {
 public:
  /// As many as the engine takes at once.
  static constexpr std::size_t kSegmentRows = 2048;

  /// Each row has `numbers` BIGINTs, and then a cell for each column of `schema`.
  PackedRows(std::size_t numbers, Schema schema);

  void Add(std::span<const std::int64_t> numbers, std::span<const Cell> cells);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t segments() const { return segments_.size(); }

  /// Writes the rows of one segment and returns their number. `out` has a writer for each number,
  /// for each column, and then for a STRING: a JSON object of the row's rescued values by column,
  /// or NULL. Cells that are not text are NULL. Safe to call from several threads.
  std::size_t Unpack(std::size_t segment, std::span<ColumnWriter* const> out) const;

 private:
  std::size_t numbers_;
  Schema schema_;
  std::vector<std::string> segments_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace weir::formats
