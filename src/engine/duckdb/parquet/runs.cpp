#include "engine/duckdb/parquet/runs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "engine/duckdb/parquet/thrift.h"

namespace weir::engine::duck::parquet {
namespace {

static_assert(std::endian::native == std::endian::little, "values are copied as Parquet has them");

constexpr std::size_t kGroup = 8;
constexpr std::size_t kMostPacked = 32 * kGroup;
constexpr std::size_t kLeastRepeated = 32;

std::size_t CountRepeats(std::span<const std::uint16_t> values) {
  // Each value is compared with the one after it, many at a time.
  constexpr std::size_t kStep = 16;
  std::size_t count = 1;
  while (count + kStep <= values.size() &&
         std::memcmp(&values[count - 1], &values[count], kStep * sizeof(values[0])) == 0) {
    count += kStep;
  }
  while (count < values.size() && values[count] == values[0]) ++count;
  return count;
}

void AppendPacked(std::string& out, std::span<const std::uint16_t> values, unsigned bits) {
  std::array<std::uint16_t, kMostPacked> padded{};
  std::ranges::copy(values, padded.begin());
  const auto four = [&](std::size_t at) {
    return padded[at] | (std::uint64_t{padded[at + 1]} << bits) |
           (std::uint64_t{padded[at + 2]} << (2 * bits)) |
           (std::uint64_t{padded[at + 3]} << (3 * bits));
  };
  // A group takes `bits` bytes, and the next one overwrites the zeros after them.
  std::array<char, sizeof(padded)> bytes;
  const std::size_t groups = (values.size() + kGroup - 1) / kGroup;
  for (std::size_t i = 0; i < groups; ++i) {
    const auto group = four(i * kGroup) | (__uint128_t{four((i * kGroup) + 4)} << (4 * bits));
    std::memcpy(&bytes[i * bits], &group, sizeof(group));
  }
  AppendVarint(out, (groups << 1U) | 1U);
  out.append(bytes.data(), groups * bits);
}

}  // namespace

void AppendRuns(std::string& out, std::span<const std::uint16_t> values, unsigned bits) {
  while (!values.empty()) {
    std::size_t count = CountRepeats(values);
    if (count >= kLeastRepeated || count == values.size()) {
      AppendVarint(out, count << 1U);
      out += static_cast<char>(values[0]);
      if (bits > 8) out += static_cast<char>(values[0] >> 8U);
    } else {
      count = std::min(kMostPacked, values.size());
      AppendPacked(out, values.first(count), bits);
    }
    values = values.subspan(count);
  }
}

}  // namespace weir::engine::duck::parquet
