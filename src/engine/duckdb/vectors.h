#pragma once

// Spark's types and values in DuckDB's vectors, held as render.h says. Every vector must be flat,
// as those given to callbacks and fetched from results are, and each row is written at most once.

#include <duckdb.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "engine/duckdb/handles.h"

namespace weir::engine::duck {

LogicalType MakeLogicalType(const DataType& type);
DataChunk MakeChunk(const Schema& schema);

/// A vector's values. The pointer into a list's elements is stale after AppendList.
template <class T>
T* VectorData(duckdb_vector vector) {
  return static_cast<T*>(duckdb_vector_get_data(vector));
}

/// `validity` is what duckdb_vector_get_validity gave: null when no row is NULL.
inline bool IsValid(const std::uint64_t* validity, idx_t row) {
  return validity == nullptr || ((validity[row / 64] >> (row % 64)) & 1U) != 0;
}

/// Valid as long as the vector is, for a short string lies in `text` itself.
inline std::string_view ViewOf(const duckdb_string_t& text) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): DuckDB's published layout.
  const std::uint32_t length = text.value.inlined.length;
  const bool inlined = length <= sizeof(text.value.inlined.inlined);
  return {inlined ? &text.value.inlined.inlined[0] : text.value.pointer.ptr, length};
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
}

Int128 ReadDecimal(duckdb_vector vector, idx_t row, int precision);
Value ReadValue(duckdb_vector vector, idx_t row, const DataType& type);
/// The chunk's first `schema.size()` columns.
std::vector<Row> ReadRows(duckdb_data_chunk chunk, const Schema& schema);

/// A NULL struct's fields become NULL too, as DuckDB requires.
void WriteNull(duckdb_vector vector, idx_t row, const DataType& type);
/// Copies `bytes`, unchecked: for a VARCHAR they must be UTF-8.
void WriteString(duckdb_vector vector, idx_t row, std::string_view bytes);
void WriteDecimal(duckdb_vector vector, idx_t row, Int128 unscaled, int precision);
/// Makes `row` a list or map of `count` new elements, and returns the row of the first in
/// duckdb_list_vector_get_child(vector), where the caller then writes them.
idx_t AppendList(duckdb_vector vector, idx_t row, idx_t count);
/// In a STRING, bytes that are not UTF-8 become U+FFFD.
void WriteValue(duckdb_vector vector, idx_t row, const Value& value, const DataType& type);

}  // namespace weir::engine::duck
