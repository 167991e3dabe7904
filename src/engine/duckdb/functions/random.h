#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <utility>

#include "engine/duckdb/functions/values.h"

namespace weir::engine::duck::functions {

/// Spark's generator, so that a seed gives the numbers that it gives in Spark's first partition.
class XorShift {
 public:
  explicit XorShift(std::uint64_t seed) {
    constexpr std::uint32_t kScalaArraySeed = 0x3c074a61;
    const auto bytes = std::bit_cast<std::array<char, sizeof(seed)>>(__builtin_bswap64(seed));
    const std::string_view big_endian(bytes.data(), bytes.size());
    const auto low = static_cast<std::uint32_t>(Murmur3(big_endian, kScalaArraySeed));
    state_ = (Murmur3(big_endian, low) << 32U) | low;
  }

  std::uint64_t Next(unsigned bits) {
    state_ ^= state_ << 21U;
    state_ ^= state_ >> 35U;
    state_ ^= state_ << 4U;
    return state_ & ((std::uint64_t{1} << bits) - 1);
  }

  double Uniform() {
    const std::uint64_t high = Next(26);
    return static_cast<double>((high << 27U) + Next(27)) * 0x1p-53;
  }

  /// Marsaglia's polar method, which makes two numbers at a time.
  double Normal() {
    if (const std::optional<double> spare = std::exchange(spare_, std::nullopt)) return *spare;
    while (true) {
      const double x = (2 * Uniform()) - 1;
      const double y = (2 * Uniform()) - 1;
      const double square = (x * x) + (y * y);
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare_ = y * factor;
      return x * factor;
    }
  }

 private:
  std::uint64_t state_ = 0;
  std::optional<double> spare_;
};

inline std::int64_t RandomSeed() {
  std::random_device device;
  return std::uniform_int_distribution<std::int64_t>()(device);
}

}  // namespace weir::engine::duck::functions
