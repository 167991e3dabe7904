#pragma once

// Owners for the objects of DuckDB's C API.

#include <duckdb.h>

#include <utility>

namespace weir::engine::duck {

template <class Raw, auto kDestroy>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Raw raw) : raw_(raw) {}
  Handle(Handle&& other) noexcept : raw_(std::exchange(other.raw_, Raw{})) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { kDestroy(&raw_); }

  [[nodiscard]] Raw get() const { return raw_; }
  /// For calls that fill the object in, or take its address.
  [[nodiscard]] Raw* address() { return &raw_; }

 private:
  Raw raw_{};
};

inline void DestroySelection(duckdb_selection_vector* selection) {
  duckdb_destroy_selection_vector(*selection);
}

using DataChunk = Handle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using DuckValue = Handle<duckdb_value, duckdb_destroy_value>;
using LogicalType = Handle<duckdb_logical_type, duckdb_destroy_logical_type>;
using ScalarFunctionHandle = Handle<duckdb_scalar_function, duckdb_destroy_scalar_function>;
using Selection = Handle<duckdb_selection_vector, DestroySelection>;
using TableFunctionHandle = Handle<duckdb_table_function, duckdb_destroy_table_function>;

/// The callback with which DuckDB frees a `T` that we allocated and handed over.
template <class T>
void DeleteAs(void* object) {
  delete static_cast<T*>(object);  // NOLINT(cppcoreguidelines-owning-memory): a C callback.
}

}  // namespace weir::engine::duck
