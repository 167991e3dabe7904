#include "engine/duckdb/vectors.h"

#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck {
namespace {

// The most digits that DuckDB keeps in each size of integer.
constexpr int kInt16Digits = 4;
constexpr int kInt32Digits = 9;
constexpr int kInt64Digits = 18;

duckdb_type ScalarTypeId(TypeKind kind) {
  switch (kind) {
    case TypeKind::kBoolean:
      return DUCKDB_TYPE_BOOLEAN;
    case TypeKind::kByte:
      return DUCKDB_TYPE_TINYINT;
    case TypeKind::kShort:
      return DUCKDB_TYPE_SMALLINT;
    case TypeKind::kLong:
    case TypeKind::kDayTimeInterval:
      return DUCKDB_TYPE_BIGINT;
    case TypeKind::kFloat:
      return DUCKDB_TYPE_FLOAT;
    case TypeKind::kDouble:
      return DUCKDB_TYPE_DOUBLE;
    case TypeKind::kString:
      return DUCKDB_TYPE_VARCHAR;
    case TypeKind::kBinary:
    case TypeKind::kCalendarInterval:
    case TypeKind::kVariant:
      return DUCKDB_TYPE_BLOB;
    case TypeKind::kDate:
      return DUCKDB_TYPE_DATE;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return DUCKDB_TYPE_TIMESTAMP;
    default:
      return DUCKDB_TYPE_INTEGER;
  }
}

/// The types of some fields, as the array that the C API takes.
struct FieldTypes {
  explicit FieldTypes(const Schema& fields) {
    for (const Field& field : fields) {
      raw.push_back(owned.emplace_back(MakeLogicalType(field.type)).get());
    }
  }
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> raw;
};

LogicalType MakeStructType(const DataType& type) {
  if (type.fields().empty()) {
    return MakeStructType(DataType::Struct({{kPlaceholderField, TypeKind::kBoolean}}));
  }
  FieldTypes types(type.fields());
  std::vector<std::string> names(types.raw.size());
  std::vector<const char*> raw_names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = StructFieldName(type, i);
    raw_names.push_back(names[i].c_str());
  }
  return LogicalType(duckdb_create_struct_type(types.raw.data(), raw_names.data(), names.size()));
}

Value ReadFields(duckdb_vector vector, idx_t row, const Schema& fields) {
  std::vector<Value> values;
  values.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    values.push_back(ReadValue(duckdb_struct_vector_get_child(vector, i), row, fields[i].type));
  }
  return {std::move(values)};
}

Value ReadElements(duckdb_vector vector, idx_t row, const DataType& type) {
  const duckdb_list_entry list = VectorData<duckdb_list_entry>(vector)[row];
  duckdb_vector child = duckdb_list_vector_get_child(vector);
  std::vector<Value> values;
  values.reserve(list.length);
  for (idx_t i = list.offset; i < list.offset + list.length; ++i) {
    values.push_back(type.Is(TypeKind::kMap) ? ReadFields(child, i, type.fields())
                                             : ReadValue(child, i, type.element()));
  }
  return {std::move(values)};
}

void WriteFields(duckdb_vector vector, idx_t row, const Value& value, const Schema& fields) {
  if (fields.empty()) WriteNull(duckdb_struct_vector_get_child(vector, 0), row, TypeKind::kBoolean);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    WriteValue(duckdb_struct_vector_get_child(vector, i), row, value.AsList()[i], fields[i].type);
  }
}

void WriteElements(duckdb_vector vector, idx_t row, const Value& value, const DataType& type) {
  idx_t position = AppendList(vector, row, value.AsList().size());
  duckdb_vector child = duckdb_list_vector_get_child(vector);
  for (const Value& element : value.AsList()) {
    if (type.Is(TypeKind::kMap)) {
      WriteFields(child, position++, element, type.fields());
    } else {
      WriteValue(child, position++, element, type.element());
    }
  }
}

template <class Stored, class Given>
void Store(duckdb_vector vector, idx_t row, Given value) {
  VectorData<Stored>(vector)[row] = static_cast<Stored>(value);
}

}  // namespace

LogicalType MakeLogicalType(const DataType& type) {
  switch (type.kind()) {
    case TypeKind::kDecimal:
      return LogicalType(duckdb_create_decimal_type(static_cast<std::uint8_t>(type.precision()),
                                                    static_cast<std::uint8_t>(type.scale())));
    case TypeKind::kArray:
      return LogicalType(duckdb_create_list_type(MakeLogicalType(type.element()).get()));
    case TypeKind::kMap:
      return LogicalType(duckdb_create_map_type(MakeLogicalType(type.key()).get(),
                                                MakeLogicalType(type.value()).get()));
    case TypeKind::kStruct:
      return MakeStructType(type);
    default:
      return LogicalType(duckdb_create_logical_type(ScalarTypeId(type.kind())));
  }
}

DataChunk MakeChunk(const Schema& schema) {
  FieldTypes types(schema);
  return DataChunk(duckdb_create_data_chunk(types.raw.data(), types.raw.size()));
}

Int128 ReadDecimal(duckdb_vector vector, idx_t row, int precision) {
  if (precision <= kInt16Digits) return VectorData<std::int16_t>(vector)[row];
  if (precision <= kInt32Digits) return VectorData<std::int32_t>(vector)[row];
  if (precision <= kInt64Digits) return VectorData<std::int64_t>(vector)[row];
  const duckdb_hugeint wide = VectorData<duckdb_hugeint>(vector)[row];
  return (Int128{wide.upper} << 64) | wide.lower;
}

Value ReadValue(duckdb_vector vector, idx_t row, const DataType& type) {
  if (!IsValid(duckdb_vector_get_validity(vector), row)) return {};
  switch (type.kind()) {
    case TypeKind::kNull:
      return {};
    case TypeKind::kBoolean:
      return {VectorData<bool>(vector)[row]};
    case TypeKind::kByte:
      return {std::int64_t{VectorData<std::int8_t>(vector)[row]}};
    case TypeKind::kShort:
      return {std::int64_t{VectorData<std::int16_t>(vector)[row]}};
    case TypeKind::kInt:
    case TypeKind::kDate:
    case TypeKind::kYearMonthInterval:
      return {std::int64_t{VectorData<std::int32_t>(vector)[row]}};
    case TypeKind::kLong:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
    case TypeKind::kDayTimeInterval:
      return {VectorData<std::int64_t>(vector)[row]};
    case TypeKind::kDecimal:
      return {ReadDecimal(vector, row, type.precision())};
    case TypeKind::kFloat:
      return {double{VectorData<float>(vector)[row]}};
    case TypeKind::kDouble:
      return {VectorData<double>(vector)[row]};
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kCalendarInterval:
    case TypeKind::kVariant:
      return {std::string(ViewOf(VectorData<duckdb_string_t>(vector)[row]))};
    case TypeKind::kArray:
    case TypeKind::kMap:
      return ReadElements(vector, row, type);
    case TypeKind::kStruct:
      break;
  }
  return ReadFields(vector, row, type.fields());
}

std::vector<Row> ReadRows(duckdb_data_chunk chunk, const Schema& schema) {
  std::vector<Row> rows(duckdb_data_chunk_get_size(chunk), Row(schema.size()));
  for (std::size_t column = 0; column < schema.size(); ++column) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
    for (idx_t row = 0; row < rows.size(); ++row) {
      rows[row][column] = ReadValue(vector, row, schema[column].type);
    }
  }
  return rows;
}

void WriteNull(duckdb_vector vector, idx_t row, const DataType& type) {
  duckdb_vector_ensure_validity_writable(vector);
  duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
  if (type.Is(TypeKind::kStruct)) {
    WriteFields(vector, row, {Row(type.fields().size())}, type.fields());
  } else if (type.IsNested()) {
    VectorData<duckdb_list_entry>(vector)[row] = {};
  }
}

void WriteString(duckdb_vector vector, idx_t row, std::string_view bytes) {
  duckdb_unsafe_vector_assign_string_element_len(vector, row, bytes.empty() ? "" : bytes.data(),
                                                 bytes.size());
}

void WriteDecimal(duckdb_vector vector, idx_t row, Int128 unscaled, int precision) {
  if (precision <= kInt16Digits) return Store<std::int16_t>(vector, row, unscaled);
  if (precision <= kInt32Digits) return Store<std::int32_t>(vector, row, unscaled);
  if (precision <= kInt64Digits) return Store<std::int64_t>(vector, row, unscaled);
  VectorData<duckdb_hugeint>(vector)[row] = {.lower = static_cast<std::uint64_t>(unscaled),
                                             .upper = static_cast<std::int64_t>(unscaled >> 64)};
}

idx_t AppendList(duckdb_vector vector, idx_t row, idx_t count) {
  const idx_t offset = duckdb_list_vector_get_size(vector);
  duckdb_list_vector_reserve(vector, offset + count);
  duckdb_list_vector_set_size(vector, offset + count);
  VectorData<duckdb_list_entry>(vector)[row] = {.offset = offset, .length = count};
  return offset;
}

void WriteValue(duckdb_vector vector, idx_t row, const Value& value, const DataType& type) {
  if (value.IsNull()) return WriteNull(vector, row, type);
  switch (type.kind()) {
    case TypeKind::kNull:
      return WriteNull(vector, row, type);
    case TypeKind::kBoolean:
      return Store<bool>(vector, row, value.AsBool());
    case TypeKind::kByte:
      return Store<std::int8_t>(vector, row, value.AsInt());
    case TypeKind::kShort:
      return Store<std::int16_t>(vector, row, value.AsInt());
    case TypeKind::kInt:
    case TypeKind::kDate:
    case TypeKind::kYearMonthInterval:
      return Store<std::int32_t>(vector, row, value.AsInt());
    case TypeKind::kLong:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
    case TypeKind::kDayTimeInterval:
      return Store<std::int64_t>(vector, row, value.AsInt());
    case TypeKind::kDecimal:
      return WriteDecimal(vector, row, value.AsDecimal(), type.precision());
    case TypeKind::kFloat:
      return Store<float>(vector, row, value.AsDouble());
    case TypeKind::kDouble:
      return Store<double>(vector, row, value.AsDouble());
    case TypeKind::kString:
      return WriteString(vector, row, ToValidUtf8(value.AsString()));
    case TypeKind::kBinary:
    case TypeKind::kCalendarInterval:
    case TypeKind::kVariant:
      return WriteString(vector, row, value.AsString());
    case TypeKind::kArray:
    case TypeKind::kMap:
      return WriteElements(vector, row, value, type);
    case TypeKind::kStruct:
      return WriteFields(vector, row, value, type.fields());
  }
}

}  // namespace weir::engine::duck
