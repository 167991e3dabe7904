#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/value.h"

namespace weir::formats {

/// Where a reader puts the values of one column. Each row is set once, by the call that suits the
/// column's type; a struct that is not NULL is set through its children alone.
class ColumnWriter {
 public:
  virtual ~ColumnWriter() = default;

  virtual void SetNull(std::size_t row) = 0;
  /// BOOLEAN as 0 or 1, integers, DATE in days and timestamps in microseconds.
  virtual void SetInteger(std::size_t row, std::int64_t value) = 0;
  virtual void SetFloating(std::size_t row, double value) = 0;
  virtual void SetDecimal(std::size_t row, Int128 unscaled) = 0;
  /// BINARY, VARIANT, or a STRING in valid UTF-8. The bytes are copied.
  virtual void SetBytes(std::size_t row, std::string_view bytes) = 0;
  /// An array or map of `length` entries. Returns the children's row for the first of them.
  virtual std::size_t SetList(std::size_t row, std::size_t length) = 0;
  /// The writer for DataType::fields()[index].
  virtual ColumnWriter& Child(std::size_t index) = 0;
};

/// A writer of any type that keeps nothing, for columns that are checked but not wanted.
ColumnWriter& Discard();

}  // namespace weir::formats
