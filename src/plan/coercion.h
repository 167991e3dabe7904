#pragma once

// Spark's rules for changing types, under the settings of the current session.

#include <optional>
#include <string>

#include "plan/expr.h"

namespace weir::plan {

/// The least common type, as UNION, CASE and coalesce need it; nothing if there is none.
std::optional<DataType> CommonType(const DataType& a, const DataType& b);

/// The type in which `a` and `b` are compared: CommonType, but the names of fields may differ.
std::optional<DataType> ComparisonType(const DataType& a, const DataType& b);

/// Whether one of the types has text where the other has another simple type, at any depth.
bool MixesText(const DataType& a, const DataType& b);

/// The narrowest decimal that holds every value of an integral or decimal `type`.
DataType DecimalTypeFor(const DataType& type);

/// CAST or TRY_CAST; `expr` itself if it has the type. Throws kTypeMismatch where Spark does.
ExprPtr MakeCast(const ExprPtr& expr, const DataType& type, const Location& location,
                 bool is_try = false);

/// MakeCast for a cast that the user wrote. Its result is no literal, even if nothing changes,
/// since arithmetic with decimals treats a literal in its own way.
ExprPtr WrittenCast(const ExprPtr& expr, const DataType& type, const Location& location,
                    bool is_try = false);

/// MakeCast for a cast that the user did not write: a literal that is widened stays a literal.
ExprPtr ImplicitCast(const ExprPtr& expr, const DataType& type, const Location& location);

/// The TIMESTAMP at which the session's clocks show `local`.
Value FromClocks(const Value& local);

/// What tells a cast from others between the same types: "cast", "try_cast in Asia/Tokyo".
std::string CastLabel(const Cast& cast);

/// The value of a literal, or of simple arithmetic, casts, arrays and concatenations of literals.
std::optional<Value> ConstantValue(const Expr& expr);

/// Whether Spark lets a value of `from` be inserted into a column of `to`.
bool CanStoreAssign(const DataType& from, const DataType& to);

/// `expr` as the condition of `clause`, such as "WHERE". Throws kTypeMismatch.
ExprPtr AsCondition(const ExprPtr& expr, const char* clause);

/// Whether values can be sorted, grouped and compared.
bool IsOrderable(const DataType& type);

/// "INT", "ARRAY<STRING>": a type as messages name it.
std::string TypeName(const DataType& type);

}  // namespace weir::plan
