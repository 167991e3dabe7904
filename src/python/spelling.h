#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sql/ast.h"

namespace weir::python {

using Exprs = std::vector<sql::ExprPtr>;

/// Makes the nodes of a query, all at one place.
struct Speller {
  Location location;

  [[nodiscard]] sql::ExprPtr Expr(decltype(sql::Expr::node) node) const {
    return std::make_shared<const sql::Expr>(std::move(node), location);
  }
  [[nodiscard]] sql::RelationPtr Relation(decltype(sql::Relation::node) node) const {
    return std::make_shared<const sql::Relation>(std::move(node), location);
  }

  [[nodiscard]] sql::ExprPtr Literal(Value value, DataType type) const;
  [[nodiscard]] sql::ExprPtr Text(std::string text) const;
  [[nodiscard]] sql::ExprPtr Integer(std::int64_t value, TypeKind type = TypeKind::kInt) const;
  [[nodiscard]] sql::ExprPtr Call(std::string name, Exprs args) const;
  /// `operands` joined by an operator: from the left or, if they are many, in a balanced tree.
  [[nodiscard]] sql::ExprPtr Chain(const std::string& name, const Exprs& operands) const;
  [[nodiscard]] sql::ExprPtr Cast(sql::ExprPtr operand, DataType type) const;
  [[nodiscard]] sql::ExprPtr As(sql::ExprPtr value, std::string name) const;
  /// A column by a name as PySpark takes it.
  [[nodiscard]] sql::ExprPtr Named(const std::string& path) const;
  /// The input's column at `position`, given all its `columns`.
  [[nodiscard]] sql::ExprPtr At(const Schema& columns, std::size_t position) const;

  [[nodiscard]] sql::RelationPtr Select(sql::RelationPtr from, Exprs items) const;
  /// All of `from`, where `condition` holds if it is given.
  [[nodiscard]] sql::RelationPtr Where(sql::RelationPtr from, sql::ExprPtr condition) const;
  /// The first columns of `from` under `names`.
  [[nodiscard]] sql::RelationPtr Renamed(sql::RelationPtr from,
                                         const std::vector<std::string>& names) const;

  [[noreturn]] void Fail(ErrorCode code, std::string cause, std::string remedy) const;
  /// Throws kUnknownColumn.
  [[noreturn]] void FailWithout(const std::string& name, const Schema& columns) const;
};

/// `expr` without its alias, if it has one.
sql::ExprPtr Unaliased(const sql::ExprPtr& expr);

}  // namespace weir::python
