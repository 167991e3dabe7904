// Queries: WITH, set operations, SELECT and its clauses.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

constexpr std::size_t kMostGroupingSets = 4096;

using GroupingSet = std::vector<std::size_t>;
using GroupingSets = std::vector<GroupingSet>;

GroupingSet Union(GroupingSet set, const GroupingSet& more) {
  for (const std::size_t key : more) {
    if (std::find(set.begin(), set.end(), key) == set.end()) set.push_back(key);
  }
  return set;
}

/// Spells out a GROUP BY as keys and sets of them.
class GroupByParser {
 public:
  explicit GroupByParser(Cursor& in) : in_(in) {}

  GroupBy Parse() {
    if (in_.At("ALL") && !in_.AtAny({",", "."}, 1) && in_.Accept("ALL")) return {.all = true};
    GroupingSets plain_keys;
    GroupingSets sets = {{}};
    bool has_sets = false;
    do {
      if (const auto more = AcceptSets()) {
        sets = Product(sets, *more);
        has_sets = true;
      } else if (!in_.Accept("( )")) {
        plain_keys.push_back({ParseKey()});
        for (GroupingSet& set : sets) set = Union(std::move(set), plain_keys.back());
      }
    } while (in_.Accept(","));

    if (has_sets) return {.keys = keys_, .sets = sets};
    if (in_.Accept("WITH ROLLUP")) return {.keys = keys_, .sets = Rollup(plain_keys)};
    if (in_.Accept("WITH CUBE")) return {.keys = keys_, .sets = Cube(plain_keys)};
    sets = in_.At("GROUPING SETS") ? AcceptSets().value_or(sets) : GroupingSets();
    return {.keys = keys_, .sets = sets};
  }

 private:
  /// The key's position. A key that is written again in the same words is the same key.
  std::size_t ParseKey() {
    const std::size_t start = in_.position();
    ExprPtr key = ParseExpr(in_);
    const auto [entry, is_new] = positions_.emplace(in_.TextFrom(start), keys_.size());
    if (is_new) keys_.push_back(std::move(key));
    return entry->second;
  }

  /// `a`, `(a, b)` or `()`.
  GroupingSet ParseSet() {
    if (in_.Accept("( )")) return {};
    if (!in_.At("(") || AtQuery(in_) || !in_.AtAny({",", ")"}, in_.PastParentheses())) {
      return {ParseKey()};
    }
    return Union({}, ParenthesizedList(in_, [this](Cursor&) { return ParseKey(); }));
  }

  std::optional<GroupingSets> AcceptSets() {
    const auto parse_set = [this](Cursor&) { return ParseSet(); };
    if (in_.AtAny({"ROLLUP (", "CUBE ("})) {
      const bool is_cube = in_.Take().value == "CUBE";
      const GroupingSets elements = ParenthesizedList(in_, parse_set);
      return is_cube ? Cube(elements) : Rollup(elements);
    }
    if (!in_.Accept("GROUPING SETS")) return std::nullopt;
    GroupingSets sets;
    ParenthesizedList(in_, [&](Cursor&) {
      const auto nested = AcceptSets();
      for (const GroupingSet& set : nested ? *nested : GroupingSets{ParseSet()})
        sets.push_back(set);
      return CheckedCount(sets.size());
    });
    return sets;
  }

  [[nodiscard]] GroupingSets Rollup(const GroupingSets& elements) const {
    GroupingSets sets(CheckedCount(elements.size() + 1));
    for (std::size_t i = 0; i < elements.size(); ++i) sets[i + 1] = Union(sets[i], elements[i]);
    std::reverse(sets.begin(), sets.end());
    return sets;
  }

  [[nodiscard]] GroupingSets Cube(const GroupingSets& elements) const {
    GroupingSets sets = {{}};
    for (const GroupingSet& element : elements) sets = Product(sets, {element, {}});
    return sets;
  }

  [[nodiscard]] GroupingSets Product(const GroupingSets& left, const GroupingSets& right) const {
    GroupingSets sets;
    sets.reserve(CheckedCount(left.size() * right.size()));
    for (const GroupingSet& first : left) {
      for (const GroupingSet& second : right) sets.push_back(Union(first, second));
    }
    return sets;
  }

  [[nodiscard]] std::size_t CheckedCount(std::size_t sets) const {
    if (sets <= kMostGroupingSets) return sets;
    throw Error(codes::kLimitExceeded, in_.From(in_.position() - 1),
                {.cause = fmt::format("this makes over {} grouping sets", kMostGroupingSets),
                 .remedy = "list the sets that are needed with GROUPING SETS"});
  }

  Cursor& in_;
  std::vector<ExprPtr> keys_;
  std::map<std::string, std::size_t> positions_;
};

NamedWindow ParseNamedWindow(Cursor& in) {
  Identifier name = in.ExpectIdentifier("a window's name");
  in.Expect("AS");
  return {std::move(name), ParseWindowSpec(in)};
}

void ParseSelectClauses(Cursor& in, Select& select) {
  if (in.Accept("WHERE")) select.where = ParseExpr(in);
  if (in.Accept("GROUP")) {
    in.Expect("BY");
    select.group_by = GroupByParser(in).Parse();
  }
  if (in.Accept("HAVING")) select.having = ParseExpr(in);
  select.windows = AcceptWindows(in);
  if (in.Accept("QUALIFY")) select.qualify = ParseExpr(in);
}

/// A SELECT, whose FROM may come first.
RelationPtr ParseSelect(Cursor& in) {
  const Location location = in.Here();
  Select select;
  if (in.Accept("SELECT")) {
    ParseSelectList(in, select);
    if (in.Accept("FROM") || in.At("LATERAL VIEW")) select.from = ParseFrom(in);
  } else {
    if (!in.Accept("FROM")) in.Fail("a query", "start it with SELECT or WITH");
    select.from = ParseFrom(in);
    if (!in.Accept("SELECT")) return SelectAll(select.from);
    ParseSelectList(in, select);
  }
  ParseSelectClauses(in, select);
  return MakeRelation(std::move(select), location);
}

/// INTERSECT binds more tightly than UNION and EXCEPT. `left` is the first input, if it is parsed.
RelationPtr ParseSetOperations(Cursor& in, bool tight, RelationPtr left, Cursor::Subtree& chain) {
  const auto parse_input = [&in, tight] {
    Cursor::Subtree input(in, 0);
    return tight ? ParseQueryTerm(in) : ParseSetOperations(in, true, nullptr, input);
  };
  const auto accept_operator = [&in, tight] {
    return tight && !in.At("INTERSECT") ? std::nullopt : AcceptSetOperator(in);
  };
  if (!left) left = parse_input();
  Location location = in.Here();
  auto next = accept_operator();
  while (next) {
    SetOperation operation = *next;
    const Location operator_location = location;
    operation.inputs.push_back(std::move(left));
    do {
      operation.inputs.push_back(parse_input());
      location = in.Here();
      next = accept_operator();
    } while (next && next->kind == SetKind::kUnion && operation.kind == SetKind::kUnion &&
             next->all == operation.all);
    left = MakeRelation(std::move(operation), operator_location);
    chain.Grow();
  }
  return left;
}

/// All rows are in one partition, so SORT BY and CLUSTER BY sort, and DISTRIBUTE BY does nothing.
void ParseOrdering(Cursor& in, Ordered& ordered) {
  if (in.Accept("ORDER")) {
    in.Expect("BY");
    ordered.order_by_all = !in.AtAny({",", "."}, 1) && in.Accept("ALL");
    ordered.order_by = CommaList(in, ordered.order_by_all ? ParseSortDirection : ParseSortKey);
  } else if (in.Accept("CLUSTER BY")) {
    for (ExprPtr& key : CommaList(in, ParseExpr)) ordered.order_by.push_back({std::move(key)});
  } else {
    if (in.Accept("DISTRIBUTE BY")) CommaList(in, ParseExpr);
    if (in.Accept("SORT BY")) ordered.order_by = CommaList(in, ParseSortKey);
  }
}

/// Spark also takes a WINDOW clause after ORDER BY.
RelationPtr AcceptLateWindows(Cursor& in, const RelationPtr& query) {
  const auto* select = std::get_if<Select>(&query->node);
  if (select == nullptr || !select->windows.empty() || !in.Accept("WINDOW")) return query;
  Select with_windows = *select;
  with_windows.windows = CommaList(in, ParseNamedWindow);
  return MakeRelation(std::move(with_windows), query->location);
}

RelationPtr ParseOrderedQuery(Cursor& in) {
  Cursor::Subtree chain(in, 0);
  RelationPtr query = ParseOrderingOf(in, ParseSetOperations(in, false, nullptr, chain));
  while (in.Accept("|>")) {
    query = ParsePipeOperator(in, query, chain);
    query = ParseOrderingOf(in, ParseSetOperations(in, false, query, chain));
    chain.Grow();
  }
  return query;
}

CommonTable ParseCommonTable(Cursor& in) {
  CommonTable table = {.name = in.ExpectIdentifier("a name for the query")};
  if (in.At("(") && !AtQuery(in)) table.columns = ParenthesizedList(in, ParseColumnName);
  if (in.Accept("MAX RECURSION LEVEL")) table.max_level = ParseWholeNumber(in);
  if (!in.Accept("AS") && !in.At("("))
    in.Fail("AS", "look for a comma too many after the last query");
  table.query = Parenthesized(in, ParseQuery);
  return table;
}

bool AtQueryKeyword(const Cursor& in, std::size_t ahead) {
  if (in.At("SELECT", ahead)) return !in.AtAny({",", ")", "."}, ahead + 1);
  if (!in.AtAny({"WITH", "VALUES", "TABLE", "FROM"}, ahead)) return false;
  // These can also be columns, and then an operator follows.
  if (in.At(TokenKind::kSymbol, ahead + 1)) return in.At("(", ahead + 1);
  return !in.AtAny({"IS", "IN", "NOT", "LIKE", "BETWEEN", "AND", "OR", "AS"}, ahead + 1);
}

}  // namespace

RelationPtr MakeRelation(decltype(Relation::node) node, Location location) {
  return std::make_shared<const Relation>(Relation{std::move(node), std::move(location)});
}

RelationPtr SelectAll(RelationPtr from) {
  const Location location = from->location;
  return MakeRelation(Select{.items = {MakeExpr(Star{}, location)}, .from = std::move(from)},
                      location);
}

void ParseSelectList(Cursor& in, Select& select) {
  if (in.At("TRANSFORM (") && in.At("USING", in.PastParentheses(1))) {
    in.Refuse("TRANSFORM with a script", "do the work with SQL functions");
  }
  if (!in.AtAny({",", ".", "FROM"}, 1))
    select.distinct = in.AcceptAny({"DISTINCT", "ALL"}) == "DISTINCT";
  select.items = CommaList(in, ParseNamedExpr);
}

std::vector<NamedWindow> AcceptWindows(Cursor& in) {
  return in.Accept("WINDOW") ? CommaList(in, ParseNamedWindow) : std::vector<NamedWindow>();
}

RelationPtr ParseQueryTerm(Cursor& in) {
  if (in.At("(")) return Parenthesized(in, ParseQuery);
  if (in.At("VALUES")) return SelectAll(ParseValues(in));
  if (in.Accept("TABLE")) return SelectAll(ParseSource(in));
  return ParseSelect(in);
}

std::optional<SetOperation> AcceptSetOperator(Cursor& in) {
  const std::string_view word = in.AcceptAny({"UNION", "INTERSECT", "EXCEPT", "MINUS"});
  if (word.empty()) return std::nullopt;
  SetOperation operation = {.kind = SetKind::kExcept,
                            .all = in.AcceptAny({"ALL", "DISTINCT"}) == "ALL"};
  if (word == "UNION") operation.kind = SetKind::kUnion;
  if (word == "INTERSECT") operation.kind = SetKind::kIntersect;
  return operation;
}

RelationPtr ParseOrderingOf(Cursor& in, RelationPtr query) {
  Ordered ordered = {.input = std::move(query)};
  const Location location = in.Here();
  ParseOrdering(in, ordered);
  ordered.input = AcceptLateWindows(in, ordered.input);
  ordered.limit_all = in.Accept("LIMIT ALL");
  if (!ordered.limit_all && in.Accept("LIMIT")) ordered.limit = ParseExpr(in);
  if (in.Accept("OFFSET")) ordered.offset = ParseExpr(in);
  const bool is_plain =
      ordered.order_by.empty() && !ordered.limit && !ordered.limit_all && !ordered.offset;
  return is_plain ? ordered.input : MakeRelation(std::move(ordered), location);
}

bool AtQuery(const Cursor& in, std::size_t ahead) {
  // In `((SELECT 1) + 2)` and `((SELECT 1) a JOIN b)` the outer parentheses hold no query.
  for (; in.At("( (", ahead); ++ahead) {
    const std::size_t after = in.PastParentheses(ahead + 1);
    if (!in.AtAny({")", "UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER BY", "SORT BY",
                   "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET", "|>"},
                  after)) {
      return false;
    }
  }
  return AtQueryKeyword(in, in.At("(", ahead) ? ahead + 1 : ahead);
}

RelationPtr ParseQuery(Cursor& in) {
  Cursor::Subtree subtree(in, 1);
  const Location location = in.Here();
  if (!in.Accept("WITH")) return ParseOrderedQuery(in);
  With with = {.recursive = !in.AtAny({"AS", "("}, 1) && in.Accept("RECURSIVE")};
  with.tables = CommaList(in, [&subtree](Cursor& list) {
    subtree.Grow();  // Each may read the one before.
    return ParseCommonTable(list);
  });
  with.body = ParseOrderedQuery(in);
  return MakeRelation(std::move(with), location);
}

}  // namespace weir::sql::grammar
