#pragma once

// Calls from generated SQL into C++ that belongs to one execution.

#include <duckdb.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

struct Callback {
  enum class Purity : std::uint8_t {
    kPure,      ///< DuckDB may move it, repeat it or leave it out.
    kVolatile,  ///< Runs once for each row that reaches it, if its result is used.
  };

  DataType result;
  Purity purity = Purity::kPure;
  /// Writes a row of `output` for each row of `input`, whose columns are the arguments, NULLs
  /// included, and then one BIGINT of no meaning. It is called from several threads. What it throws
  /// ends the statement, and goes to Execution::Fail.
  std::function<void(duckdb_data_chunk input, duckdb_vector output)> run;
};

/// An expression that calls `callback` on `args`, which may be of any types.
std::string RenderCallback(Execution& execution, Callback callback, std::vector<std::string> args);

}  // namespace weir::engine::duck
