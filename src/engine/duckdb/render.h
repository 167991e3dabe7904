#pragma once

// Typed plans as DuckDB SQL. A column with id 7 is always called c7. Spark's types are held as
// their DuckDB namesakes, except:
//
//   TIMESTAMP, TIMESTAMP_NTZ   TIMESTAMP; TIMESTAMPTZ is slow, and used only at Parquet files
//   year-month interval        INTEGER, in months
//   day-time interval          BIGINT, in microseconds
//   the type of NULL           INTEGER
//   a struct with no fields    a struct of one BOOLEAN, kPlaceholderField, which is always NULL

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "engine/duckdb/execution.h"
#include "plan/plan.h"

namespace weir::engine::duck {

inline constexpr const char* kPlaceholderField = "#";

// sql_text.cpp
std::string ColumnName(plan::ColumnId id);
std::string QuoteIdentifier(std::string_view name);
/// An expression for any text, NUL bytes included. Bytes that are not UTF-8 become U+FFFD.
std::string QuoteString(std::string_view text);
std::string RenderType(const DataType& type);
/// The same, with `timestamp` as the name of each TIMESTAMP that is not TIMESTAMP_NTZ.
std::string RenderTypeWith(const DataType& type, std::string_view timestamp);
/// The name that field `index` of a struct has in DuckDB, which needs them distinct and not empty.
std::string StructFieldName(const DataType& type, std::size_t index);
/// An expression of exactly RenderType(type).
std::string RenderLiteral(const Value& value, const DataType& type);

struct RenderContext {
  Execution& execution;
  /// Renders the plan of a subquery as a SELECT.
  std::function<std::string(const plan::PlanPtr&)> render_subquery;
  /// The columns that subqueries and lateral joins read from the queries around them.
  std::unordered_set<plan::ColumnId> correlated;
  /// What the parameters of the enclosing lambdas stand for.
  std::unordered_map<plan::ColumnId, std::string> parameters;
  /// A join's keys must be free to move down to the join, even if they can fail.
  bool in_join_key = false;
  int cost_depth = 0;  ///< Of the expressions around this place that DuckDB plans more than once.
};

// render_expr.cpp
/// An expression of exactly RenderType(expr.type), safe as an operand without parentheses.
std::string RenderExpr(const plan::Expr& expr, RenderContext& context);
std::string RenderSortKey(const plan::SortKey& key, RenderContext& context);
/// The two halves of RenderSortKey; the second starts with a space.
std::string RenderSortValue(const plan::SortKey& key, RenderContext& context);
std::string RenderSortDirection(const plan::SortKey& key);

// render_condition.cpp
/// Removes the first of a filter's `conjuncts` that can be tested before `input`, a projection,
/// computes its columns, and returns them over that projection's own input.
std::vector<plan::ExprPtr> TakeEarlyConjuncts(std::vector<plan::ExprPtr>& conjuncts,
                                              const plan::Plan& input);
/// The condition of a filter or a join of `inputs`, for a place where NULL counts as false.
std::string RenderCondition(const std::vector<plan::ExprPtr>& conjuncts,
                            const std::vector<plan::PlanPtr>& inputs, RenderContext& context);

// render_plan.cpp
/// A whole SELECT, whose columns are the plan's output, in order.
std::string RenderPlan(const plan::PlanPtr& plan, Execution& execution);

// render_host.cpp
/// Runs `plan`, a MapGroups, at once, and gives its rows under its own columns.
plan::PlanPtr RunMapGroups(const plan::Plan& plan, Execution& execution);

// render_recursion.cpp
/// A SELECT of the output of `plan`, a Recursion, given a SELECT of exactly each of its inputs.
std::string RenderRecursion(const plan::Plan& plan, std::string_view anchor, std::string_view step,
                            Execution& execution);
std::string RenderPreviousRows(const plan::Plan& plan);

// Each of these gives a SELECT for one kind of leaf, in the file of its name.
std::string RenderTableScan(const plan::PlanPtr& plan, Execution& execution);
std::string RenderFileScan(const plan::PlanPtr& plan, Execution& execution);
std::string RenderRowsScan(const plan::PlanPtr& plan, Execution& execution);
std::string RenderPackedScan(const plan::PlanPtr& plan, Execution& execution);

}  // namespace weir::engine::duck
