#pragma once

// Questions about expressions and plans. Expressions may share operands, so each of these visits a
// node once, however many ways lead to it.

#include <cstddef>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/plan.h"

namespace weir::plan {

/// Calls `visit` for `expr` and all below it, operands first. It stays out of subqueries' plans.
void ForEachExpr(const ExprPtr& expr, const std::function<void(const Expr&)>& visit);

/// Replaces each outermost part of `expr` for which `replace` does not give null.
ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);

/// The columns that `expr` reads and does not itself define, those read by its subqueries too.
std::vector<ColumnId> FreeColumns(const ExprPtr& expr);
/// The columns of enclosing queries that `plan` reads.
std::vector<ColumnId> FreeColumns(const PlanPtr& plan);

/// The plans of the subqueries in `expr`, but not of those nested in them.
std::vector<PlanPtr> SubqueryPlans(const ExprPtr& expr);

/// Whether `expr` has one value for a whole update: it reads no column, table or random number.
bool IsConstant(const ExprPtr& expr);

/// The parts of `condition`, which may be null, between its ANDs.
std::vector<ExprPtr> Conjuncts(const ExprPtr& condition);

/// Whether the node itself does, whatever its operands do.
bool DrawsRandomNumbers(const Expr& node);

/// The directions of `keys`, each after a space.
std::string OrderLabel(const std::vector<SortKey>& keys);
/// One line of text that differs for any two values of one type.
std::string ValueLabel(const Value& value);
/// What tells a node from others, leaving aside its operands, its columns and its plan.
std::string NodeLabel(const Expr& expr);

/// Numbers expressions, so that two have the same number when they must have the same value.
class ExprNumbering {
 public:
  std::size_t NumberOf(const ExprPtr& expr);

 private:
  std::string Identity(const Expr& expr);

  std::unordered_map<ExprPtr, std::size_t> known_;
  std::unordered_map<std::string, std::size_t> numbers_;
  /// Lambdas' parameters go by their place, so that their names and ids do not count.
  std::unordered_map<ColumnId, std::size_t> parameter_places_;
  std::size_t open_parameters_ = 0;
};

}  // namespace weir::plan
