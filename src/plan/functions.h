#pragma once

// The function table: what each of Spark's functions and operators accepts and returns. Names are
// those of sql::Call.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/expr.h"
#include "plan/session.h"

namespace weir::plan {

enum class FunctionKind : std::uint8_t { kScalar, kAggregate, kWindow, kGenerator };

/// Nothing for an unknown name.
std::optional<FunctionKind> FindFunction(std::string_view name);
std::vector<std::string> FunctionNames();
/// Whether the function reads the clock or draws random numbers. The clock's functions stay calls
/// in the plan, with the time as their last argument.
bool IsVolatileFunction(std::string_view name);
bool ReadsClock(std::string_view name);

/// Differs whenever the function's values may, and tells IsVolatileFunction what it needs.
std::string HostCallName(const HostFunction& function);

struct CallSite {
  std::string name;
  std::vector<ExprPtr> args;
  /// For struct(...): each argument's alias, column name or field name; else empty.
  std::vector<std::string> arg_names;
  bool distinct = false;
  bool ignore_nulls = false;
  ExprPtr filter;
  std::vector<SortKey> within_group;
  Location location;
};

/// Checks and coerces the arguments. Throws kUnknownFunction, kTypeMismatch or kUnsupported.
///
/// An aggregate or window function gives an expression that holds one or more AggregateCalls,
/// perhaps under scalar calls; the caller moves them into an Aggregate or a Window. A generator
/// gives an array of structs, whose fields are its columns under their default names; one whose
/// name ends in `_outer` is for an outer Generate.
ExprPtr ResolveCall(const CallSite& site, const Session& session);

/// ResolveCall, in the current session.
ExprPtr MakeCall(std::string name, std::vector<ExprPtr> args, const Location& location = {});

/// The types of the `count` parameters of a lambda that follows the arguments in `site`.
std::vector<DataType> LambdaParameterTypes(const CallSite& site, std::size_t count);

/// `base.name`: a struct's field, a map's value, or that field of each struct in an array.
ExprPtr ResolveField(const ExprPtr& base, std::string_view name, const Location& location);

}  // namespace weir::plan
