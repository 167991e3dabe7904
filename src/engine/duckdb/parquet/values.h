#pragma once

// The values of one column in one row group, NULLs aside. They are encoded plainly or by a
// dictionary.

#include <duckdb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/types.h"

namespace weir::engine::duck::parquet {

/// Parquet's numbers for its physical types.
enum class Physical : std::uint8_t {
  kBoolean = 0,
  kInt32 = 1,
  kInt64 = 2,
  kFloat = 4,
  kDouble = 5,
  kBytes = 6,
  kFixedBytes = 7,
};

/// Requires a type that is not nested.
Physical PhysicalOf(const DataType& type);

/// Encoded as in a footer. An inexact bound is not one of the values.
struct Bounds {
  std::string min;
  std::string max;
  bool min_is_exact = true;
  bool max_is_exact = true;
};

struct EncodedValues {
  std::int64_t count = 0;
  std::int64_t dictionary_entries = 0;  ///< 0: there is no dictionary.
  std::string_view dictionary;
  std::string_view data;
  std::optional<Bounds> bounds;  ///< Absent beside NaN, and for text that cannot be cut short.
};

class Values {
 public:
  virtual ~Values() = default;

  /// Takes the `count` values of `vector` from `first` on.
  virtual void AddRange(duckdb_vector vector, idx_t first, idx_t count) = 0;
  virtual void AddRows(duckdb_vector vector, std::span<const idx_t> rows) = 0;
  /// The result is valid until Clear, which must be the next call.
  virtual EncodedValues Encode() = 0;
  virtual void Clear() = 0;
};

/// For vectors of `type`, which is not nested.
std::unique_ptr<Values> MakeValues(const DataType& type);

}  // namespace weir::engine::duck::parquet
