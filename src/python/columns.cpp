#include "python/columns.h"

#include <fmt/format.h>

#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "base/variant.h"

namespace weir::python {
namespace {

using enum TypeKind;
using Pointers = std::vector<const Value*>;

constexpr std::size_t kAlignment = 8;

/// Arrow's form of a VARIANT, and of a map's entry.
DataType VariantParts() { return DataType::Struct({{"value", kBinary}, {"metadata", kBinary}}); }
DataType ElementOf(const DataType& type) {
  return type.Is(kMap) ? DataType::Struct(type.fields()) : type.element();
}

/// Calls `use` with a value of the C++ type that Arrow holds `type` in. False if there is none.
template <class Use>
bool WithFixedType(const DataType& type, const Use& use) {
  switch (type.kind()) {
    case kByte:
      return use(std::int8_t{}), true;
    case kShort:
      return use(std::int16_t{}), true;
    case kInt:
    case kDate:
      return use(std::int32_t{}), true;
    case kLong:
    case kTimestamp:
    case kTimestampNtz:
    case kDayTimeInterval:
      return use(std::int64_t{}), true;
    case kDecimal:
      return use(Int128{}), true;
    case kFloat:
      return use(float{}), true;
    case kDouble:
      return use(double{}), true;
    default:
      return false;
  }
}

/// What Value holds such a number as.
template <class T>
using Held =
    std::conditional_t<std::is_floating_point_v<T>, double,
                       std::conditional_t<sizeof(T) == sizeof(Int128), Int128, std::int64_t>>;

[[noreturn]] void RefuseType(const DataType& type) {
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("Python has no values of the type {}", type.ToString()),
               .remedy = "cast the column to a string or a number first"});
}

class ColumnEncoder {
 public:
  std::string out;

  void Add(const Pointers& values, const DataType& type) {
    Put(std::uint64_t{values.size()});
    if (type.Is(kNull)) return;
    const bool has_null = std::ranges::any_of(values, &Value::IsNull);
    Bits(has_null ? values : Pointers(), [](const Value& value) { return !value.IsNull(); });
    if (WithFixedType(type, [&](auto zero) { Numbers<decltype(zero)>(values); })) return;
    if (type.Is(kBoolean))
      return Bits(values, [](const Value& value) { return !value.IsNull() && value.AsBool(); });
    if (type.Is(kString) || type.Is(kBinary)) return Texts(values);
    if (type.Is(kStruct)) return Fields(values, type);
    if (type.Is(kVariant)) return Variants(values);
    if (!type.IsNested()) RefuseType(type);
    Pointers elements;
    Offsets(values, [&](const Value& value) {
      for (const Value& element : value.AsList()) elements.push_back(&element);
      return elements.size();
    });
    Add(elements, ElementOf(type));
  }

 private:
  template <class T>
  void Put(T number) {
    out.resize(out.size() + sizeof number);
    std::memcpy(&out[out.size() - sizeof number], &number, sizeof number);
  }

  void Pad() { out.resize((out.size() + kAlignment - 1) / kAlignment * kAlignment); }

  template <class Test>
  void Bits(const Pointers& values, const Test& test) {
    std::vector<unsigned char> bits((values.size() + 7) / 8);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (test(*values[i])) bits[i / 8] |= 1U << (i % 8);
    }
    Put(std::uint64_t{bits.size()});
    out.append(bits.begin(), bits.end());
    Pad();
  }

  template <class T>
  void Numbers(const Pointers& values) {
    Put(std::uint64_t{values.size() * sizeof(T)});
    for (const Value* value : values)
      Put(value->IsNull() ? T{} : static_cast<T>(std::get<Held<T>>(value->data)));
    Pad();
  }

  /// `end_after` takes in a value that is not NULL, and gives where it ends.
  template <class EndAfter>
  void Offsets(const Pointers& values, const EndAfter& end_after) {
    Put(std::uint64_t{(values.size() + 1) * sizeof(std::int32_t)});
    std::size_t end = 0;
    Put(std::int32_t{0});
    for (const Value* value : values) {
      if (!value->IsNull()) end = end_after(*value);
      if (std::cmp_greater(end, std::numeric_limits<std::int32_t>::max())) {
        throw Error(codes::kLimitExceeded,
                    {.cause = "Python is handed more than 2 GB of one column at once",
                     .remedy = "give it fewer rows, or shorter values"});
      }
      Put(static_cast<std::int32_t>(end));
    }
    Pad();
  }

  void Texts(const Pointers& values) {
    std::size_t size = 0;
    Offsets(values, [&](const Value& value) { return size += value.AsString().size(); });
    Put(std::uint64_t{size});
    for (const Value* value : values) {
      if (!value->IsNull()) out += value->AsString();
    }
    Pad();
  }

  void Fields(const Pointers& values, const DataType& type) {
    for (std::size_t i = 0; i < type.fields().size(); ++i) {
      Pointers fields;
      fields.reserve(values.size());
      for (const Value* value : values)
        fields.push_back(value->IsNull() ? value : &value->AsList()[i]);
      Add(fields, type.fields()[i].type);
    }
  }

  void Variants(const Pointers& values) {
    std::vector<Value> parts;
    for (const Value* value : values) {
      const std::string bytes = value->IsNull() ? "" : value->AsString();
      const std::size_t middle = bytes.empty() ? 0 : VariantMetadataSize(bytes);
      parts.push_back({Row{{bytes.substr(middle)}, {bytes.substr(0, middle)}}});
    }
    Pointers pointers;
    for (const Value& value : parts) pointers.push_back(&value);
    Fields(pointers, VariantParts());
  }
};

class ColumnDecoder {
 public:
  explicit ColumnDecoder(std::string_view bytes) : rest_(bytes) {}

  std::vector<Value> Next(const DataType& type) {
    std::vector<Value> values(Size());
    if (type.Is(kNull)) return values;
    const std::string_view validity = Buffer();
    Fill(values, type);
    for (std::size_t i = 0; !validity.empty() && i < values.size(); ++i) {
      if (!Bit(validity, i)) values[i] = {};
    }
    return values;
  }

 private:
  template <class T>
  static T At(std::string_view buffer, std::size_t index) {
    Require((index + 1) * sizeof(T) <= buffer.size(), "Python sends whole columns");
    T number{};
    std::memcpy(&number, &buffer[index * sizeof(T)], sizeof(T));
    return number;
  }

  static bool Bit(std::string_view buffer, std::size_t index) {
    return ((At<std::uint8_t>(buffer, index / 8) >> (index % 8)) & 1U) != 0;
  }

  std::size_t Size() {
    const auto size = At<std::uint64_t>(rest_, 0);
    rest_.remove_prefix(sizeof size);
    return size;
  }

  std::string_view Buffer() {
    const std::size_t size = Size();
    const std::string_view buffer = rest_.substr(0, size);
    rest_ = rest_.substr((size + kAlignment - 1) / kAlignment * kAlignment);
    return buffer;
  }

  void Fill(std::vector<Value>& values, const DataType& type) {
    if (type.Is(kStruct)) return FillStructs(values, type);
    if (type.Is(kVariant)) return FillVariants(values);
    const std::string_view buffer = Buffer();
    const auto fill = [&](const auto& make) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = {make(i)};
    };
    const auto fill_numbers = [&]<class T>(T /*zero*/) {
      fill([&](std::size_t i) { return static_cast<Held<T>>(At<T>(buffer, i)); });
    };
    if (WithFixedType(type, fill_numbers)) return;
    if (type.Is(kBoolean)) return fill([&](std::size_t i) { return Bit(buffer, i); });
    const auto start = [&](std::size_t i) { return std::size_t{At<std::uint32_t>(buffer, i)}; };
    if (type.Is(kString) || type.Is(kBinary)) {
      const std::string_view bytes = Buffer();
      return fill([&](std::size_t i) {
        return std::string(bytes.substr(start(i), start(i + 1) - start(i)));
      });
    }
    if (!type.IsNested()) RefuseType(type);
    std::vector<Value> elements = Next(ElementOf(type));
    fill([&](std::size_t i) {
      Row list;
      for (std::size_t j = start(i); j < start(i + 1); ++j)
        list.push_back(std::move(elements.at(j)));
      return list;
    });
  }

  void FillStructs(std::vector<Value>& values, const DataType& type) {
    ValueColumns fields{.rows = values.size()};
    for (const Field& field : type.fields()) fields.columns.push_back(Next(field.type));
    std::vector<Row> rows = ToRows(std::move(fields));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = {std::move(rows[i])};
  }

  void FillVariants(std::vector<Value>& values) {
    FillStructs(values, VariantParts());
    for (Value& value : values) {
      const Row& parts = value.AsList();
      const bool is_whole = !parts[0].IsNull() && !parts[1].IsNull();
      value = is_whole ? Value{parts[1].AsString() + parts[0].AsString()} : Value{};
    }
  }

  std::string_view rest_;
};

}  // namespace

std::string EncodeColumns(const std::vector<DataType>& types, const ValueColumns& values) {
  ColumnEncoder encoder;
  for (std::size_t i = 0; i < types.size(); ++i) {
    Pointers pointers;
    pointers.reserve(values.rows);
    for (const Value& value : values.columns.at(i)) pointers.push_back(&value);
    encoder.Add(pointers, types[i]);
  }
  return std::move(encoder.out);
}

ValueColumns DecodeColumns(std::string_view bytes, const std::vector<DataType>& types,
                           std::size_t rows) {
  ColumnDecoder decoder(bytes);
  ValueColumns values{.rows = rows};
  for (const DataType& type : types) {
    values.columns.push_back(rows == 0 ? std::vector<Value>() : decoder.Next(type));
    Require(values.columns.back().size() == rows, "Python sends a value for each row");
  }
  return values;
}

ValueColumns ToColumns(std::vector<Row> rows, std::size_t width) {
  ValueColumns values{rows.size(), std::vector<std::vector<Value>>(width)};
  for (Row& row : rows) {
    for (std::size_t i = 0; i < width; ++i) values.columns[i].push_back(std::move(row[i]));
  }
  return values;
}

std::vector<Row> ToRows(ValueColumns values) {
  std::vector<Row> rows(values.rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].reserve(values.columns.size());
    for (std::vector<Value>& column : values.columns) rows[i].push_back(std::move(column.at(i)));
  }
  return rows;
}

std::vector<DataType> TypesOf(const Schema& schema) {
  std::vector<DataType> types;
  types.reserve(schema.size());
  for (const Field& field : schema) types.push_back(field.type);
  return types;
}

Json ToSparkJson(const DataType& type) {
  if (type.Is(kArray))
    return {
        {"type", "array"}, {"elementType", ToSparkJson(type.element())}, {"containsNull", true}};
  if (type.Is(kMap)) {
    return {{"type", "map"},
            {"keyType", ToSparkJson(type.key())},
            {"valueType", ToSparkJson(type.value())},
            {"valueContainsNull", true}};
  }
  if (type.Is(kByte)) return "byte";
  if (type.Is(kShort)) return "short";
  if (type.Is(kInt)) return "integer";
  if (type.Is(kLong)) return "long";
  if (!type.Is(kStruct)) return type.ToString();
  Json fields = Json::array();
  for (const Field& field : type.fields()) {
    Json metadata = Json::object();
    if (field.metadata.contains("comment"))
      metadata["comment"] = Json::parse(field.metadata.at("comment"));
    fields.push_back({{"name", field.name},
                      {"type", ToSparkJson(field.type)},
                      {"nullable", field.nullable},
                      {"metadata", std::move(metadata)}});
  }
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

}  // namespace weir::python
