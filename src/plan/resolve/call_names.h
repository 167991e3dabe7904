#pragma once

// How Spark shows each function and operator in the name of a column.

#include <string>
#include <vector>

#include "sql/ast.h"

namespace weir::plan::resolve {

struct ShownCall {
  std::string name;
  std::vector<std::string> args;
  std::vector<DataType> types;  ///< One for each argument that was written.
  DataType result;
  bool distinct = false;
  bool ignore_nulls = false;
};

/// Without FILTER, OVER and WITHIN GROUP.
std::string CallName(ShownCall call);

}  // namespace weir::plan::resolve
