#include "engine/duckdb/functions/native.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/registration.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck {
namespace {

constexpr std::string_view kFailurePrefix = "Invalid Input Error: ";
constexpr std::string_view kFailureMark = "weir kernel ";
constexpr std::size_t kNameDigits = 16;

struct AttachedCall {
  NativeCall call;
  std::mutex mutex;  // Guards failure.
  std::exception_ptr failure;
};

void RunKernel(const NativeCall& call, duckdb_data_chunk input, duckdb_vector output) {
  Batch batch = {.rows = duckdb_data_chunk_get_size(input), .result = {output, call.type}};
  batch.args.reserve(call.arg_types.size());
  for (std::size_t i = 0; i < call.arg_types.size(); ++i) {
    batch.args.emplace_back(duckdb_data_chunk_get_vector(input, i + 1), call.arg_types[i]);
  }
  try {
    call.kernel.run(batch);
  } catch (const Error& error) {
    throw error.OrAt(call.location);
  }
}

void Dispatch(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  const std::int64_t handle = *VectorData<std::int64_t>(duckdb_data_chunk_get_vector(input, 0));
  auto& attached = Execution::Attached<AttachedCall>(handle);
  try {
    RunKernel(attached.call, input, output);
  } catch (...) {
    const std::scoped_lock lock(attached.mutex);
    attached.failure = std::current_exception();
    duckdb_scalar_function_set_error(info, fmt::format("{}{}", kFailureMark, handle).c_str());
  }
}

void CopyArgument(duckdb_function_info /*info*/, duckdb_data_chunk input, duckdb_vector output) {
  std::copy_n(VectorData<std::int64_t>(duckdb_data_chunk_get_vector(input, 0)),
              duckdb_data_chunk_get_size(input), VectorData<std::int64_t>(output));
}

/// A function whose first argument is a call's handle.
ScalarFunctionHandle NewFunction(const std::string& name, const DataType& result,
                                 duckdb_scalar_function_t body) {
  ScalarFunctionHandle function(duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), name.c_str());
  duckdb_scalar_function_add_parameter(function.get(), MakeLogicalType(TypeKind::kLong).get());
  duckdb_scalar_function_set_return_type(function.get(), MakeLogicalType(result).get());
  duckdb_scalar_function_set_special_handling(function.get());
  duckdb_scalar_function_set_function(function.get(), body);
  return function;
}

void Register(duckdb_connection connection, const ScalarFunctionHandle& function) {
  Require(duckdb_register_scalar_function(connection, function.get()) == DuckDBSuccess,
          "DuckDB accepts our functions");
}

std::string FunctionReturning(const DataType& type, Database& database) {
  const std::string name = "weir_" + Sha256Hex(RenderType(type)).substr(0, kNameDigits);
  database.DefineOnce(name, [&](Connection& connection) {
    const ScalarFunctionHandle function = NewFunction(name, type, Dispatch);
    const LogicalType any(duckdb_create_logical_type(DUCKDB_TYPE_ANY));
    duckdb_scalar_function_set_varargs(function.get(), any.get());
    Register(connection.get(), function);
  });
  return name;
}

}  // namespace

std::string RenderNativeCall(NativeCall call, const std::vector<std::string>& args,
                             Execution& execution) {
  const auto attached = std::make_shared<AttachedCall>();
  attached->call = std::move(call);
  std::string handle = std::to_string(execution.Attach(attached));
  // DuckDB reorders conditions, and runs functions on whole dictionaries, unless it knows that they
  // can throw. The C API cannot say so, but an argument can: abs may throw, and the volatile
  // weir_pin keeps it from being folded away.
  if (attached->call.pinned) handle = fmt::format("abs(weir_pin({}))", handle);
  return fmt::format("{}({}{}{})", FunctionReturning(attached->call.type, execution.database()),
                     handle, args.empty() ? "" : ", ", Join(args, ", "));
}

void RegisterNativeFunctions(duckdb_connection connection) {
  const ScalarFunctionHandle pin = NewFunction("weir_pin", TypeKind::kLong, CopyArgument);
  duckdb_scalar_function_set_volatile(pin.get());
  Register(connection, pin);
}

void RethrowKernelFailure(std::string_view message) {
  for (const std::string_view part : {kFailurePrefix, kFailureMark}) {
    if (!message.starts_with(part)) return;
    message.remove_prefix(part.size());
  }
  const std::optional<std::int64_t> handle = ParseInteger(message.substr(0, message.find('\n')));
  if (!handle) return;
  auto& attached = Execution::Attached<AttachedCall>(*handle);
  const std::scoped_lock lock(attached.mutex);
  std::rethrow_exception(attached.failure);
}

}  // namespace weir::engine::duck
