// Each integer is a sequence: its low bytes as literals, then a match with the integer before it.
// All sequences of a block are alike, so they take no bits. What does not fit goes in raw blocks.

#include "engine/duckdb/parquet/integer_frame.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace weir::engine::duck::parquet {
namespace {

constexpr std::size_t kWidth = sizeof(std::uint64_t);
constexpr std::size_t kShortestMatch = 3;
constexpr std::size_t kLargestBlock = 128 << 10;
/// With fewer, a block would be larger than its content, which some decoders refuse.
constexpr std::size_t kLeastSequences = 8;
constexpr std::size_t kMostSequences = kLargestBlock / kWidth;

std::uint64_t IntegerAt(std::string_view integers, std::size_t index) {
  std::uint64_t value = 0;
  std::memcpy(&value, &integers[index * kWidth], kWidth);
  return value;
}

/// The bits in which an integer differs from the one before it.
std::uint64_t ChangeAt(std::string_view integers, std::size_t index) {
  return IntegerAt(integers, index) ^ IntegerAt(integers, index - 1);
}

/// The number of low bytes that gives the smallest frame, judged by a sample; 0 if none is good.
std::size_t ChooseLowBytes(std::string_view integers) {
  constexpr std::size_t kStride = 13;
  constexpr std::size_t kBytesPerMisfit = 32;
  std::array<std::size_t, kWidth + 1> by_changed_bytes{};
  std::size_t sampled = 0;
  for (std::size_t i = 1; i < integers.size() / kWidth; i += kStride, ++sampled) {
    ++by_changed_bytes[(std::bit_width(ChangeAt(integers, i)) + 7) / 8];
  }
  std::size_t best = 0;
  std::size_t least_bytes = sampled * 11 / 2;
  std::size_t misfits = sampled - by_changed_bytes[0];
  for (std::size_t low = 1; low + kShortestMatch <= kWidth; ++low) {
    misfits -= by_changed_bytes[low];
    const std::size_t bytes = (sampled * low) + (misfits * kBytesPerMisfit);
    if (bytes >= least_bytes) continue;
    best = low;
    least_bytes = bytes;
  }
  return best;
}

class FrameWriter {
 public:
  FrameWriter(std::string& frame, std::size_t content_size) : frame_(frame) {
    // The magic number; a size of four bytes follows; the window is of one block.
    frame_.assign("\x28\xB5\x2F\xFD\x80\x38");
    Append(content_size, 4);
  }

  void AddRaw(std::string_view bytes, bool ends_frame) {
    do {
      const std::string_view block = bytes.substr(0, kLargestBlock);
      bytes.remove_prefix(block.size());
      Append((block.size() << 3U) | (ends_frame && bytes.empty() ? 1U : 0U), 3);
      frame_ += block;
    } while (!bytes.empty());
  }

  /// The first block spells out the offset, which later ones repeat for nothing.
  [[nodiscard]] std::size_t most_sequences() const {
    return has_offset_ ? kMostSequences : kLeastSequences;
  }

  /// Requires that each of `integers` differs from the one before in `low` bytes at most.
  void AddSequences(std::string_view integers, std::size_t low) {
    const std::size_t count = integers.size() / kWidth;
    const std::size_t header = frame_.size();
    Append(0, 3);
    Append((count * low << 4U) | 0b1100U, 3);  // Raw literals, with a size of 20 bits.
    const std::size_t start = frame_.size();
    frame_.resize(start + (count * low) + kWidth);
    char* literals = &frame_[start];
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(literals + (i * low), &integers[i * kWidth], kWidth);
    }
    frame_.resize(start + (count * low));

    if (count >= 0x80) Append(0x80U | (count >> 8U), 1);
    Append(count, 1);
    Append(0b01010100, 1);  // One code each for literal lengths, offsets and match lengths:
    Append(low, 1);
    Append(has_offset_ ? 0 : 3, 1);
    Append(kWidth - low - kShortestMatch, 1);
    // An offset of 8 is written as 11: the code 3, and the bits 011 for each of eight sequences.
    if (!has_offset_) Append(033333333, 3);
    has_offset_ = true;
    Append(1, 1);  // The end of the bits.

    const std::size_t compressed_block = ((frame_.size() - header - 3) << 3U) | 0b100U;
    std::memcpy(&frame_[header], &compressed_block, 3);
  }

 private:
  void Append(std::size_t number, std::size_t bytes) {
    for (; bytes > 0; --bytes, number >>= 8U) frame_ += static_cast<char>(number);
  }

  std::string& frame_;
  bool has_offset_ = false;
};

}  // namespace

bool FrameIntegers(std::string_view page, std::size_t count, std::string& frame) {
  constexpr std::size_t kLeastIntegers = 256;
  const std::size_t start = page.size() - (count * kWidth);
  const std::string_view integers = page.substr(start);
  const std::size_t low = count < kLeastIntegers ? 0 : ChooseLowBytes(integers);
  if (low == 0) return false;

  FrameWriter writer(frame, page.size());
  std::size_t written = 0;  // Of the page's bytes.
  for (std::size_t first = 1; first < count;) {
    const std::size_t limit = std::min(count, first + writer.most_sequences());
    std::size_t end = first;
    while (end < limit && ChangeAt(integers, end) >> (8 * low) == 0) ++end;
    if (end - first < kLeastSequences) {
      first = end + 1;
      continue;
    }
    const std::size_t offset = start + (first * kWidth);
    if (offset > written) writer.AddRaw(page.substr(written, offset - written), false);
    writer.AddSequences(page.substr(offset, (end - first) * kWidth), low);
    written = start + (end * kWidth);
    first = end;
  }
  writer.AddRaw(page.substr(written), true);
  return frame.size() < page.size() * 3 / 4;
}

}  // namespace weir::engine::duck::parquet
