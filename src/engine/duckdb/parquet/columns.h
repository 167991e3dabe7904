#pragma once

// A schema as Parquet nests it. Every column is optional, but for the keys of maps and the parts of
// a VARIANT.

#include <cstdint>
#include <string>
#include <vector>

#include "base/types.h"
#include "engine/duckdb/parquet/thrift.h"

namespace weir::engine::duck::parquet {

struct Node {
  DataType type;
  std::vector<std::string> path;
  bool required = false;
  std::uint16_t definition = 0;  ///< The level of a value that is not NULL.
  std::uint16_t repetition = 0;  ///< The number of lists and maps around it.
  std::size_t leaf = 0;          ///< Its number among those without children.
  std::vector<Node> children;
};

struct Columns {
  explicit Columns(const Schema& schema);

  std::vector<Node> nodes;       ///< One for each field of the schema.
  std::vector<Node> leaves;      ///< By their numbers.
  std::vector<Thrift> elements;  ///< The footer's schema.
};

}  // namespace weir::engine::duck::parquet
