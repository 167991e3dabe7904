#pragma once

// Calls from generated SQL into C++ that belongs to one execution.

#include <duckdb.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

struct Callback {
  enum class Purity : std::uint8_t {
    kPure,      ///< DuckDB may move it, repeat it or leave it out.
    kVolatile,  ///< Runs once for each row that reaches it, if its result is used.
    kGuarded,   ///< Volatile, and never moved ahead of a condition: for one that can fail.
  };

  DataType result;
  Purity purity = Purity::kPure;
  /// Writes a row of `output` for each row of `input`, whose columns are the arguments, NULLs
  /// included, and then one BIGINT of no meaning. It is called from several threads. What it throws
  /// ends the statement, and is thrown again by the connection.
  std::function<void(duckdb_data_chunk input, duckdb_vector output)> run;
};

/// An expression that calls `callback` on `args`, which may be of any types.
std::string RenderCallback(Execution& execution, Callback callback, std::vector<std::string> args);

/// If DuckDB's error `message` came from a callback, throws what the callback threw. DuckDB tries
/// constants ahead of time and ignores their errors, so only its message tells which one counts.
void RethrowCallbackFailure(std::string_view message);

}  // namespace weir::engine::duck
