#pragma once

#include <duckdb.h>

#include <string_view>

#include "base/error.h"

namespace weir::engine::duck {

/// One of DuckDB's error messages in weir's words, without the SQL that weir generated.
Error Explain(std::string_view text);
Error Explain(duckdb_error_data error);

}  // namespace weir::engine::duck
