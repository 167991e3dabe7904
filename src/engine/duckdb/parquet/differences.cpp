#include "engine/duckdb/parquet/differences.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "engine/duckdb/parquet/thrift.h"

namespace weir::engine::duck::parquet {
namespace {

constexpr std::size_t kMiniblockValues = 64;
constexpr std::size_t kMiniblocks = 4;
constexpr std::size_t kBlockValues = kMiniblocks * kMiniblockValues;
/// Then a value and the bits left over before it fit one word, and no reader meets an overflow.
constexpr std::int64_t kLargestDifference = std::int64_t{1} << 54;

void AppendZigzag(std::string& out, std::int64_t value) {
  AppendVarint(out, (static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~0ULL : 0));
}

/// Returns the bits that each value takes.
unsigned AppendMiniblock(std::string& out, std::span<const std::uint64_t> values) {
  const auto bits = static_cast<unsigned>(
      std::bit_width(std::reduce(values.begin(), values.end(), std::uint64_t{0}, std::bit_or())));
  std::array<char, kMiniblockValues * sizeof(std::uint64_t)> bytes;
  std::size_t end = 0;
  std::uint64_t word = 0;
  unsigned filled = 0;
  for (const std::uint64_t value : values) {
    word |= value << filled;
    filled += bits;
    std::memcpy(&bytes[end], &word, sizeof(word));
    end += filled / 8;
    word >>= filled & ~7U;
    filled %= 8;
  }
  out.append(bytes.data(), end);
  return bits;
}

/// `values` starts with the one before the block.
bool AppendBlock(std::string& out, std::span<const std::int64_t> values) {
  const std::size_t count = values.size() - 1;
  std::array<std::uint64_t, kBlockValues> differences{};
  std::int64_t least = kLargestDifference;
  for (std::size_t i = 0; i < count; ++i) {
    std::int64_t difference = 0;
    if (__builtin_sub_overflow(values[i + 1], values[i], &difference) ||
        difference > kLargestDifference || difference < -kLargestDifference) {
      return false;
    }
    least = std::min(least, difference);
    differences[i] = static_cast<std::uint64_t>(difference);
  }
  for (std::size_t i = 0; i < count; ++i) differences[i] -= static_cast<std::uint64_t>(least);
  AppendZigzag(out, least);
  const std::size_t widths = out.size();
  out.append(kMiniblocks, '\0');
  for (std::size_t i = 0; i * kMiniblockValues < count; ++i) {
    const unsigned bits = AppendMiniblock(
        out, std::span(differences).subspan(i * kMiniblockValues, kMiniblockValues));
    out[widths + i] = static_cast<char>(bits);
  }
  return true;
}

}  // namespace

bool PackDifferences(std::string_view plain, std::string& out) {
  const std::size_t count = plain.size() / sizeof(std::int64_t);
  if (count < kBlockValues) return false;
  out.clear();
  for (const std::size_t number : {kBlockValues, kMiniblocks, count}) AppendVarint(out, number);
  std::array<std::int64_t, kBlockValues + 1> values;
  for (std::size_t first = 0; first + 1 < count; first += kBlockValues) {
    const std::size_t taken = std::min(values.size(), count - first);
    std::memcpy(values.data(), &plain[first * sizeof(values[0])], taken * sizeof(values[0]));
    if (first == 0) AppendZigzag(out, values[0]);
    if (!AppendBlock(out, std::span(values).first(taken))) return false;
  }
  return true;
}

bool PackLengths(std::string_view plain, std::string& out) {
  std::vector<std::int64_t> lengths;
  std::uint32_t length = 0;
  for (std::size_t at = 0; at < plain.size(); at += sizeof(length) + length) {
    std::memcpy(&length, &plain[at], sizeof(length));
    lengths.push_back(length);
  }
  const std::size_t bytes = lengths.size() * sizeof(lengths[0]);
  if (!PackDifferences({reinterpret_cast<const char*>(lengths.data()), bytes}, out)) return false;
  std::size_t at = 0;
  for (const std::int64_t each : lengths) {
    out += plain.substr(at + sizeof(length), static_cast<std::size_t>(each));
    at += sizeof(length) + static_cast<std::size_t>(each);
  }
  return true;
}

}  // namespace weir::engine::duck::parquet
