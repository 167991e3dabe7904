#pragma once

// Values and types on their way to and from Python.
//
// A column is its length and then Arrow's buffers for its type, each as its size and its bytes,
// padded to a multiple of 8; then come its children, in the same form. Numbers are 8 bytes, low
// first. An empty validity buffer means that no value is NULL.

#include <string>
#include <string_view>
#include <vector>

#include "base/host_function.h"
#include "python/process.h"

namespace weir::python {

/// Throws kUnsupported for intervals of months, which Python has no values for.
std::string EncodeColumns(const std::vector<DataType>& types, const ValueColumns& values);
ValueColumns DecodeColumns(std::string_view bytes, const std::vector<DataType>& types,
                           std::size_t rows);

ValueColumns ToColumns(std::vector<Row> rows, std::size_t width);
std::vector<Row> ToRows(ValueColumns values);
std::vector<DataType> TypesOf(const Schema& schema);

/// As StructType.jsonValue() would have it.
Json ToSparkJson(const DataType& type);

}  // namespace weir::python
