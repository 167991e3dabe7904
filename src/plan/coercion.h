#pragma once

// Spark's ANSI rules for changing types.

#include <optional>
#include <vector>

#include "plan/expr.h"

namespace weir::plan {

/// The least common type, as UNION, CASE and coalesce need it; nothing if there is none.
std::optional<DataType> CommonType(const DataType& a, const DataType& b);

/// CAST or TRY_CAST; `expr` itself if it has the type. Throws kTypeMismatch where Spark does.
ExprPtr MakeCast(const ExprPtr& expr, const DataType& type, const Location& location,
                 bool is_try = false);

/// Whether Spark lets a value of `from` be inserted into a column of `to`.
bool CanStoreAssign(const DataType& from, const DataType& to);

/// `expr` as the condition of `clause`, such as "WHERE". Throws kTypeMismatch.
ExprPtr AsCondition(const ExprPtr& expr, const char* clause);

/// Whether values can be sorted, grouped and compared.
bool IsOrderable(const DataType& type);

}  // namespace weir::plan
