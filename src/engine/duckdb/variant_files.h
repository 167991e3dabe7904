#pragma once

// DuckDB decodes a column that a footer marks as VARIANT into a type of its own, which cannot hold
// every value. So it is given a copy of such a file without the marks, and sees plain structs.

#include <set>
#include <string>

#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

struct VariantFile {
  std::string path;  ///< To read. A copy lasts as long as the execution.
  /// The top-level columns that hold a shredded VARIANT, in lower case.
  std::set<std::string> shredded;
};

/// A file that is not Parquet is left for DuckDB to report.
VariantFile OpenVariantFile(Execution& execution, const std::string& path);

}  // namespace weir::engine::duck
