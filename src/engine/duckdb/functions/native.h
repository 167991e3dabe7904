#pragma once

// Kernels as DuckDB functions. The C API fixes a function's result type when it is registered, so
// there is one function for each type in use, and its first argument says which kernel to run.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "engine/duckdb/execution.h"
#include "engine/duckdb/functions/kernel.h"

namespace weir::engine::duck {

struct NativeCall {
  Kernel kernel;
  std::vector<DataType> arg_types;
  DataType type;
  Location location;
  /// Whether DuckDB must run it just where the SQL has it: on no other rows, and never only once.
  bool pinned = false;
};

/// SQL that runs `call` on `args` for as long as `execution` lives.
std::string RenderNativeCall(NativeCall call, const std::vector<std::string>& args,
                             Execution& execution);

/// If DuckDB's error `message` came from a kernel, throws what the kernel threw. DuckDB tries
/// constants ahead of time and ignores their errors, so only its message tells which one counts.
void RethrowKernelFailure(std::string_view message);

}  // namespace weir::engine::duck
