#pragma once

#include <utility>
#include <vector>

#include "engine/duckdb/vectors.h"
#include "formats/column_writer.h"

namespace weir::engine::duck {

/// Lets the readers of formats/ write straight into a vector.
class VectorWriter final : public formats::ColumnWriter {
 public:
  explicit VectorWriter(DataType type) : type_(std::move(type)) {
    for (const Field& field : type_.fields()) children_.emplace_back(field.type);
  }

  /// Must be called again whenever the vector's buffers may have moved.
  void Attach(duckdb_vector vector) {
    vector_ = vector;
    data_ = duckdb_vector_get_data(vector);
    validity_ = nullptr;
    if (type_.Is(TypeKind::kArray)) {
      children_.front().Attach(duckdb_list_vector_get_child(vector));
      return;
    }
    duckdb_vector parent = type_.Is(TypeKind::kMap) ? duckdb_list_vector_get_child(vector) : vector;
    for (std::size_t i = 0; i < children_.size(); ++i) {
      children_[i].Attach(duckdb_struct_vector_get_child(parent, i));
    }
  }

  void SetNull(std::size_t row) override {
    if (validity_ != nullptr && children_.empty()) {
      validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
      return;
    }
    WriteNull(vector_, row, type_);
    validity_ = duckdb_vector_get_validity(vector_);
  }

  void SetInteger(std::size_t row, std::int64_t value) override {
    switch (type_.kind()) {
      case TypeKind::kBoolean:
      case TypeKind::kByte:
        return Store<std::int8_t>(row, value);
      case TypeKind::kShort:
        return Store<std::int16_t>(row, value);
      case TypeKind::kInt:
      case TypeKind::kDate:
        return Store<std::int32_t>(row, value);
      default:
        return Store<std::int64_t>(row, value);
    }
  }

  void SetFloating(std::size_t row, double value) override {
    if (type_.Is(TypeKind::kFloat)) return Store<float>(row, value);
    Store<double>(row, value);
  }

  void SetDecimal(std::size_t row, Int128 unscaled) override {
    WriteDecimal(vector_, row, unscaled, type_.precision());
  }

  void SetBytes(std::size_t row, std::string_view bytes) override {
    // A short string lies in the vector itself, padded with zeros, and needs no call into DuckDB.
    auto& slot = static_cast<duckdb_string_t*>(data_)[row].value.inlined;
    if (bytes.size() > sizeof(slot.inlined)) return WriteString(vector_, row, bytes);
    slot = {.length = static_cast<std::uint32_t>(bytes.size())};
    for (std::size_t i = 0; i < bytes.size(); ++i) slot.inlined[i] = bytes[i];
  }

  std::size_t SetList(std::size_t row, std::size_t length) override {
    const idx_t first = AppendList(vector_, row, length);
    Attach(vector_);
    return first;
  }

  formats::ColumnWriter& Child(std::size_t index) override { return children_[index]; }

 private:
  template <class Stored, class Given>
  void Store(std::size_t row, Given value) {
    static_cast<Stored*>(data_)[row] = static_cast<Stored>(value);
  }

  DataType type_;
  duckdb_vector vector_ = nullptr;
  void* data_ = nullptr;
  std::uint64_t* validity_ = nullptr;  // Known once a NULL has been written.
  std::vector<VectorWriter> children_;
};

}  // namespace weir::engine::duck
