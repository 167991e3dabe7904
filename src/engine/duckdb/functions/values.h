#pragma once

// Spark's rules for single values, which kernels of several families share.

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace weir::engine::duck::functions {

/// The numbers that a type holds: an integer, or an interval in months or microseconds.
class IntegerRange {
 public:
  explicit IntegerRange(const DataType& type);

  [[nodiscard]] std::optional<std::int64_t> Fit(Int128 value) const {
    if (value > largest_ || value < -largest_ - 1) return std::nullopt;
    return static_cast<std::int64_t>(value);
  }

  [[nodiscard]] int bits() const {
    return std::bit_width(static_cast<std::uint64_t>(largest_)) + 1;
  }

 private:
  std::int64_t largest_;
};

/// As Java's cast: toward zero, to the nearest BIGINT, and 0 for NaN.
std::int64_t Saturate(double value);

/// Negative, zero or positive, for two values of one orderable type. NULL is the least, NaN is the
/// greatest, and each equals itself.
int Compare(const Value& a, const Value& b);

/// Orders values by Compare, for sets and sorts.
struct ValueLess {
  bool operator()(const Value& a, const Value& b) const { return Compare(a, b) < 0; }
};

/// The greatest of `values` if `sign` is positive, else the least. NULLs do not count.
Value ExtremeOf(const Row& values, int sign);

/// The map of {key, value} `entries`, or NULL if one of them is. Throws for a key that is NULL or
/// repeated.
Value MakeMap(Row entries, const DataType& key_type);

/// MurmurHash3 (x86, 32 bits), except that Spark mixes each byte of the tail as a signed word.
std::uint64_t Murmur3(std::string_view bytes, std::uint64_t seed);

/// `value` as an error message shows it: text in quotes, and cut if it is long.
std::string Show(const Value& value, const DataType& type);

}  // namespace weir::engine::duck::functions
