#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace weir::formats {

/// A type of Avro 1.12, with the one that Spark gives it.
struct AvroType {
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kEnum,
    kArray,
    kMap,
    kRecord,
    kUnion
  };

  Kind kind = Kind::kNull;
  DataType type;
  /// A record's fields, a union's branches, or the one type of an array's or a map's values.
  std::vector<std::shared_ptr<const AvroType>> children;
  /// As JSON strings: a record's fields, an enum's symbols, or the fields that a union's branches
  /// go to. A union that is one plain value has none.
  std::vector<std::string> names;
  std::size_t size = 0;              ///< Of a fixed.
  std::int64_t micros_per_tick = 1;  ///< Of a timestamp.

  /// How much it holds when each use of a named type is counted.
  std::size_t fields = 1;
  int depth = 0;
};

/// Always a record: any other type becomes its one field, `value`. Throws kMalformedFile,
/// kUnsupported for a type that holds itself, and kLimitExceeded.
std::shared_ptr<const AvroType> ParseAvroSchema(std::string_view json, const std::string& path);

}  // namespace weir::formats
