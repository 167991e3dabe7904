#pragma once

// The rules for files that bring their own types, as Parquet files do.

#include <string>

#include "base/types.h"
#include "base/value.h"

namespace weir::formats {

/// Whether a column of `wanted` holds all of every value of `stored`. Struct fields match by name.
bool Holds(const DataType& wanted, const DataType& stored);

/// `known` with the fields that `stored` adds and, if `widen`, wider types where that loses
/// nothing.
DataType Unite(const DataType& known, const DataType& stored, bool widen);

struct Conformed {
  Value value;
  std::string rest;  ///< What `value` lacks, as JSON. Empty if it lacks nothing.
};

/// As much of `value`, whose type is `stored`, as `wanted` holds. Struct fields that `wanted` lacks
/// are in the rest only with `keep_unknown`.
Conformed Conform(const Value& value, const DataType& stored, const DataType& wanted,
                  bool keep_unknown);

}  // namespace weir::formats
