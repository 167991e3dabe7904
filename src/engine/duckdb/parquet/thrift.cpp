#include "engine/duckdb/parquet/thrift.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace weir::engine::duck::parquet {
namespace {

constexpr int kLargestNibble = 15;

}  // namespace

void AppendVarint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

Thrift& Thrift::Bool(int id, bool value) {
  StartField(id, value ? kTrue : kFalse);
  return *this;
}

Thrift& Thrift::Int32(int id, std::int64_t value) {
  Require(std::in_range<std::int32_t>(value), "a Parquet field fits 32 bits");
  StartField(id, kInt32);
  AppendSigned(value);
  return *this;
}

Thrift& Thrift::Int64(int id, std::int64_t value) {
  StartField(id, kInt64);
  AppendSigned(value);
  return *this;
}

Thrift& Thrift::Text(int id, std::string_view value) {
  StartField(id, kBinary);
  AppendText(value);
  return *this;
}

Thrift& Thrift::Struct(int id, const Thrift& value) {
  StartField(id, kStruct);
  fields_ += value.Bytes();
  return *this;
}

Thrift& Thrift::List(int id, const std::vector<int>& values) {
  StartList(id, kInt32, values.size());
  for (const int value : values) AppendSigned(value);
  return *this;
}

Thrift& Thrift::List(int id, const std::vector<std::string>& values) {
  StartList(id, kBinary, values.size());
  for (const std::string& value : values) AppendText(value);
  return *this;
}

Thrift& Thrift::List(int id, const std::vector<Thrift>& values) {
  StartList(id, kStruct, values.size());
  for (const Thrift& value : values) fields_ += value.Bytes();
  return *this;
}

void Thrift::StartField(int id, Type type) {
  const int step = id - std::exchange(last_id_, id);
  Require(step > 0 && step <= kLargestNibble, "field ids rise in small steps");
  fields_ += static_cast<char>((step << 4) | type);
}

void Thrift::StartList(int id, Type element, std::size_t size) {
  StartField(id, kList);
  fields_ += static_cast<char>((std::min<std::size_t>(size, kLargestNibble) << 4U) | element);
  if (size >= kLargestNibble) AppendVarint(fields_, size);
}

void Thrift::AppendSigned(std::int64_t value) {
  AppendVarint(fields_,
               (static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value >> 63));
}

void Thrift::AppendText(std::string_view value) {
  AppendVarint(fields_, value.size());
  fields_ += value;
}

}  // namespace weir::engine::duck::parquet
