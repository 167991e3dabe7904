// The operators after `|>`, as the clauses that they stand for.

#include <utility>

#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

Select PipedRows(const RelationPtr& input, Star star, const Location& location) {
  return {
      .pipe = Select::Pipe::kRows, .items = {MakeExpr(std::move(star), location)}, .from = input};
}

Name ParseLoneColumn(Cursor& in) {
  Identifier column = ParseColumnName(in);
  return {{std::move(column.text)}, column.location};
}

/// Each assignment sees those before it.
RelationPtr ParsePipedSet(Cursor& in, RelationPtr query, Cursor::Subtree& chain) {
  do {
    const Name column = ParseLoneColumn(in);
    in.Expect("=");
    Star star = {.except = {column}, .replacement = ParseExpr(in)};
    query = MakeRelation(PipedRows(query, std::move(star), column.location), column.location);
    chain.Grow();
  } while (in.Accept(","));
  return query;
}

Select ParsePipedAggregate(Cursor& in, const RelationPtr& input) {
  std::vector<ExprPtr> aggregates;
  if (!in.At("GROUP BY")) aggregates = CommaList(in, ParseNamedExpr);
  Select select = {.pipe = Select::Pipe::kAggregate, .from = input};
  GroupBy& group_by = select.group_by.emplace();
  if (in.Accept("GROUP BY")) {
    if (in.AtAny({"ALL", "ROLLUP (", "CUBE (", "GROUPING SETS"})) {
      in.Fail("the keys of the groups", "list them, or use an ordinary SELECT with this GROUP BY");
    }
    select.items = CommaList(in, ParseNamedExpr);
  }
  for (const ExprPtr& key : select.items) {
    const Value position{std::int64_t{std::ssize(group_by.keys) + 1}};
    group_by.keys.push_back(MakeExpr(Literal{position, TypeKind::kInt}, key->location));
  }
  select.items.insert(select.items.end(), aggregates.begin(), aggregates.end());
  return select;
}

std::optional<Select> AcceptPipedSelect(Cursor& in, const RelationPtr& input) {
  const Location location = in.Here();
  if (in.Accept("AGGREGATE")) return ParsePipedAggregate(in, input);
  if (in.Accept("DROP")) {
    return PipedRows(input, {.except = CommaList(in, ParseLoneColumn)}, location);
  }
  Select select = PipedRows(input, {}, location);
  if (in.Accept("SELECT")) {
    ParseSelectList(in, select);
    select.windows = AcceptWindows(in);
  } else if (in.Accept("EXTEND")) {
    for (ExprPtr& item : CommaList(in, ParseNamedExpr)) select.items.push_back(std::move(item));
  } else if (in.Accept("WHERE")) {
    select.where = ParseExpr(in);
  } else {
    return std::nullopt;
  }
  return select;
}

}  // namespace

RelationPtr ParsePipeOperator(Cursor& in, const RelationPtr& input, Cursor::Subtree& chain) {
  const Location location = in.Here();
  if (auto select = AcceptPipedSelect(in, input)) return MakeRelation(*std::move(select), location);
  if (in.Accept("SET")) return ParsePipedSet(in, input, chain);
  if (in.At("AS")) return ParseAliasOf(in, input);
  if (RelationPtr joined = AcceptJoin(in, input)) return joined;
  if (RelationPtr pivoted = AcceptPivot(in, input)) return pivoted;
  if (RelationPtr sampled = AcceptSample(in, input)) return sampled;
  if (auto operation = AcceptSetOperator(in)) {
    operation->inputs = {input, ParseQueryTerm(in)};
    return MakeRelation(*std::move(operation), location);
  }
  // Behind a SELECT of its own, the order cannot use columns that the input has left out.
  const std::size_t start = in.position();
  RelationPtr ordered = ParseOrderingOf(in, SelectAll(input));
  if (in.position() != start) return ordered;
  in.Fail("an operator",
          "use SELECT, EXTEND, SET, DROP, AS, WHERE, AGGREGATE, JOIN, ORDER BY or LIMIT");
}

}  // namespace weir::sql::grammar
