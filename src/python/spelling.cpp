#include "python/spelling.h"

#include <fmt/format.h>

#include "base/text.h"
#include "sql/parser.h"

namespace weir::python {

sql::ExprPtr Speller::Literal(Value value, DataType type) const {
  return Expr(sql::Literal{std::move(value), std::move(type)});
}

sql::ExprPtr Speller::Text(std::string text) const {
  return Literal({std::move(text)}, TypeKind::kString);
}

sql::ExprPtr Speller::Integer(std::int64_t value, TypeKind type) const {
  return Literal({value}, type);
}

sql::ExprPtr Speller::Call(std::string name, Exprs args) const {
  return Expr(sql::Call{.name = std::move(name), .args = std::move(args)});
}

sql::ExprPtr Speller::Chain(const std::string& name, const Exprs& operands) const {
  constexpr std::ptrdiff_t kLongestChain = 32;
  if (std::ssize(operands) > kLongestChain) {
    const auto middle = operands.begin() + (std::ssize(operands) / 2);
    return Call(name,
                {Chain(name, {operands.begin(), middle}), Chain(name, {middle, operands.end()})});
  }
  sql::ExprPtr chain;
  for (const sql::ExprPtr& operand : operands)
    chain = chain ? Call(name, {chain, operand}) : operand;
  return chain;
}

sql::ExprPtr Speller::Cast(sql::ExprPtr operand, DataType type) const {
  return Expr(sql::Cast{std::move(operand), std::move(type)});
}

sql::ExprPtr Speller::As(sql::ExprPtr value, std::string name) const {
  return Expr(sql::Alias{std::move(value), {{std::move(name), location}}});
}

sql::ExprPtr Speller::Named(const std::string& path) const {
  return Expr(sql::ColumnName{sql::ParseColumnPath(path, location)});
}

sql::ExprPtr Speller::At(const Schema& columns, std::size_t position) const {
  return Expr(sql::ColumnName{.parts = {columns.at(position).name}, .position = position});
}

sql::RelationPtr Speller::Select(sql::RelationPtr from, Exprs items) const {
  return Relation(sql::Select{
      .pipe = sql::Select::Pipe::kFrame, .items = std::move(items), .from = std::move(from)});
}

sql::RelationPtr Speller::Where(sql::RelationPtr from, sql::ExprPtr condition) const {
  return Relation(sql::Select{.pipe = sql::Select::Pipe::kFrame,
                              .items = {Expr(sql::Star{})},
                              .from = std::move(from),
                              .where = std::move(condition)});
}

sql::RelationPtr Speller::Renamed(sql::RelationPtr from,
                                  const std::vector<std::string>& names) const {
  Exprs items;
  for (const std::string& name : names)
    items.push_back(As(Expr(sql::ColumnName{.parts = {name}, .position = items.size()}), name));
  return Select(std::move(from), std::move(items));
}

void Speller::Fail(ErrorCode code, std::string cause, std::string remedy) const {
  throw Error(code, location, {std::move(cause), std::move(remedy)});
}

void Speller::FailWithout(const std::string& name, const Schema& columns) const {
  const std::vector<std::string> names = FieldNames(columns);
  Fail(codes::kUnknownColumn, fmt::format("there is no column '{}'", Printable(name)),
       DidYouMean(name, names, "use one of: " + ListNames(names)));
}

sql::ExprPtr Unaliased(const sql::ExprPtr& expr) {
  const auto* alias = std::get_if<sql::Alias>(&expr->node);
  return alias == nullptr ? expr : alias->expr;
}

}  // namespace weir::python
