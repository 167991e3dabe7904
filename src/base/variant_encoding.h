#pragma once

// The numbers of Parquet's Variant encoding.

#include <cstddef>
#include <cstdint>

namespace weir::variant_encoding {

/// The low two bits of a value's first byte.
enum Basic : std::uint8_t { kPrimitive, kShortString, kObject, kArray };

/// The other six, for kPrimitive.
enum Primitive : std::uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kFloat,
  kBinary,
  kString,
  kUuid = 20,
};

inline constexpr unsigned kVersion = 1;
inline constexpr std::size_t kLengthBytes = 4;
inline constexpr std::size_t kLongestShortString = 63;

}  // namespace weir::variant_encoding
