#include "engine/duckdb/callback.h"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {
namespace {

struct BoundCallback {
  Execution* execution;
  Callback callback;
};

void Dispatch(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  duckdb_vector handles =
      duckdb_data_chunk_get_vector(input, duckdb_data_chunk_get_column_count(input) - 1);
  const auto& bound = Execution::Attached<BoundCallback>(VectorData<std::int64_t>(handles)[0]);
  if (!bound.execution->Guard([&] { bound.callback.run(input, output); })) {
    duckdb_scalar_function_set_error(info, "a callback failed");
  }
}

void Register(Connection& connection, const std::string& name, const Callback& callback) {
  const ScalarFunctionHandle function(duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), name.c_str());
  duckdb_scalar_function_set_varargs(
      function.get(), LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_ANY)).get());
  duckdb_scalar_function_set_return_type(function.get(), MakeLogicalType(callback.result).get());
  duckdb_scalar_function_set_special_handling(function.get());
  if (callback.purity == Callback::Purity::kVolatile) {
    duckdb_scalar_function_set_volatile(function.get());
  }
  duckdb_scalar_function_set_function(function.get(), Dispatch);
  Require(duckdb_register_scalar_function(connection.get(), function.get()) == DuckDBSuccess,
          "DuckDB accepts a callback");
}

}  // namespace

std::string RenderCallback(Execution& execution, Callback callback, std::vector<std::string> args) {
  // The C API fixes a function's result type when it is registered, so each type has its own.
  const std::string name =
      fmt::format("weir_{}_{}", callback.purity == Callback::Purity::kPure ? "pure" : "volatile",
                  Sha256Hex(RenderType(callback.result)));
  execution.database().DefineOnce(
      name, [&](Connection& connection) { Register(connection, name, callback); });
  const std::int64_t handle = execution.Attach(
      std::make_shared<BoundCallback>(BoundCallback{&execution, std::move(callback)}));
  args.push_back(RenderLiteral({handle}, TypeKind::kLong));
  return fmt::format("{}({})", name, Join(args, ", "));
}

}  // namespace weir::engine::duck
