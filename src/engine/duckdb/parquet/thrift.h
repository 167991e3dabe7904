#pragma once

// Thrift's compact protocol, in which Parquet's page headers and footers are written.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::engine::duck::parquet {

void AppendVarint(std::string& out, std::uint64_t value);

/// A struct being written. Its fields must be given in rising order of their ids.
class Thrift {
 public:
  Thrift& Bool(int id, bool value);
  Thrift& Int32(int id, std::int64_t value);
  Thrift& Int64(int id, std::int64_t value);
  Thrift& Text(int id, std::string_view value);
  Thrift& Struct(int id, const Thrift& value);
  Thrift& List(int id, const std::vector<int>& values);
  Thrift& List(int id, const std::vector<std::string>& values);
  Thrift& List(int id, const std::vector<Thrift>& values);

  [[nodiscard]] std::string Bytes() const { return fields_ + '\0'; }

 private:
  enum Type : std::uint8_t {
    kTrue = 1,
    kFalse = 2,
    kInt32 = 5,
    kInt64 = 6,
    kBinary = 8,
    kList = 9,
    kStruct = 12,
  };

  void StartField(int id, Type type);
  void StartList(int id, Type element, std::size_t size);
  void AppendSigned(std::int64_t value);
  void AppendText(std::string_view value);

  std::string fields_;
  int last_id_ = 0;
};

}  // namespace weir::engine::duck::parquet
