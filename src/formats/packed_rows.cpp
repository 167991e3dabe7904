#include "formats/packed_rows.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

/// Comes before each cell's text.
using CellSize = std::uint32_t;
constexpr CellSize kNoText = std::numeric_limits<CellSize>::max();

template <class Number>
void PutPacked(char*& at, Number number) {
  std::memcpy(at, &number, sizeof(number));
  at += sizeof(number);
}

template <class Number>
Number TakePacked(const char*& at) {
  Number number{};
  std::memcpy(&number, at, sizeof(number));
  at += sizeof(number);
  return number;
}

}  // namespace

PackedRows::PackedRows(std::size_t numbers, Schema schema)
    : numbers_(numbers), schema_(std::move(schema)) {}

void PackedRows::Add(std::span<const std::int64_t> numbers, std::span<const Cell> cells) {
  Require(numbers.size() == numbers_ && cells.size() == schema_.size(), "a row fits its columns");
  if (rows_++ % kSegmentRows == 0) {
    const std::size_t likely = segments_.empty() ? 0 : segments_.back().size() / 8 * 9;
    segments_.emplace_back().reserve(likely);
  }
  std::size_t size = numbers.size_bytes() + (cells.size() * sizeof(CellSize));
  for (const Cell& cell : cells) size += cell.text.size();
  Require(size < kNoText, "a row has under 4 GB");
  std::string& segment = segments_.back();
  segment.resize(segment.size() + size);
  bytes_ += size;

  char* at = segment.data() + segment.size() - size;
  for (const std::int64_t number : numbers) PutPacked(at, number);
  for (const Cell& cell : cells) {
    const bool is_text = cell.kind == Cell::Kind::kText;
    PutPacked(at, is_text ? static_cast<CellSize>(cell.text.size()) : kNoText);
    if (is_text) at = std::ranges::copy(cell.text, at).out;
  }
  segment.resize(at - segment.data());
}

std::size_t PackedRows::Unpack(std::size_t segment, std::span<ColumnWriter* const> out) const {
  const ValueParser parser({});
  const std::size_t rows = std::min(kSegmentRows, rows_ - (segment * kSegmentRows));
  const char* at = segments_[segment].data();
  std::string rescued;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < numbers_; ++i)
      out[i]->SetInteger(row, TakePacked<std::int64_t>(at));
    rescued.clear();
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      ColumnWriter& column = *out[numbers_ + i];
      const auto size = TakePacked<CellSize>(at);
      if (size == kNoText) {
        column.SetNull(row);
        continue;
      }
      const std::string_view text(std::exchange(at, at + size), size);
      const DataType& type = schema_[i].type;
      const bool may_fit = !type.Is(TypeKind::kString) || IsValidUtf8(text);
      if (may_fit && parser.Parse(text, type, {}, column, row)) continue;
      column.SetNull(row);
      rescued += rescued.empty() ? '{' : ',';
      AppendJsonString(rescued, schema_[i].name);
      rescued += ':';
      AppendJsonString(rescued, text);
    }
    if (rescued.empty()) {
      out.back()->SetNull(row);
    } else {
      out.back()->SetBytes(row, rescued += '}');
    }
  }
  return rows;
}

}  // namespace weir::formats
