// Operators, from the loosest to the tightest.

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

struct BinaryOperator {
  std::string_view phrase;
  std::string_view function;
  int precedence;
  bool negated = false;
};

// The shifts are ahead of `>`, which starts them.
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"*", "*", 7},        {"/", "/", 7},        {"%", "%", 7},       {"DIV", "div", 7},
    {"+", "+", 6},        {"-", "-", 6},        {"||", "concat", 6}, {"<<", "<<", 5},
    {"> > >", ">>>", 5},  {"> >", ">>", 5},     {"&", "&", 4},       {"^", "^", 3},
    {"|", "|", 2},        {"=", "=", 1},        {"==", "=", 1},      {"<=>", "<=>", 1},
    {"<>", "=", 1, true}, {"!=", "=", 1, true}, {"<", "<", 1},       {"<=", "<=", 1},
    {"!>", "<=", 1},      {">", ">", 1},        {">=", ">=", 1},     {"!<", ">=", 1},
});

ExprPtr NegateIf(bool negated, ExprPtr expr) {
  if (!negated) return expr;
  const Location location = expr->location;
  return MakeCall("not", {std::move(expr)}, location);
}

/// Joins with AND or OR in a balanced tree, as Spark does, so that a long chain is not deep.
ExprPtr Balance(const std::string& function, std::span<const ExprPtr> operands) {
  if (operands.size() == 1) return operands.front();
  const std::size_t half = (operands.size() + 1) / 2;
  return MakeCall(
      function,
      {Balance(function, operands.first(half)), Balance(function, operands.subspan(half))},
      operands.front()->location);
}

ExprPtr ParseUnary(Cursor& in) {
  if (!in.AtAny({"-", "+", "~"}) || (in.At("-") && in.At(TokenKind::kNumber, 1))) {
    return ParsePrimary(in);
  }
  const Cursor::Subtree subtree(in, 1);
  const std::size_t start = in.position();
  Call call = {.name = in.Take().value};
  if (call.name == "+") call.name = "positive";
  if (call.name == "-") call.shown_as = std::exchange(call.name, "negative");
  call.args.push_back(ParseUnary(in));
  return MakeExpr(std::move(call), in.From(start));
}

const BinaryOperator* PeekBinaryOperator(const Cursor& in) {
  if (in.AtAny({",", ")"})) return nullptr;
  for (const BinaryOperator& candidate : kBinaryOperators) {
    if (in.At(candidate.phrase)) return &candidate;
  }
  return nullptr;
}

ExprPtr ParseBinary(Cursor& in, int least_precedence) {
  Cursor::Subtree chain(in, 0);
  const std::size_t start = in.position();
  ExprPtr left = ParseUnary(in);
  for (const BinaryOperator* op = PeekBinaryOperator(in);
       op != nullptr && op->precedence >= least_precedence; op = PeekBinaryOperator(in)) {
    in.Expect(op->phrase);
    ExprPtr right = ParseBinary(in, op->precedence + 1);
    left = NegateIf(op->negated, MakeCall(std::string(op->function),
                                          {std::move(left), std::move(right)}, in.From(start)));
    chain.Grow();
  }
  return left;
}

/// The left side of a predicate.
struct Subject {
  ExprPtr expr;
  std::size_t start;
  std::size_t weight;
};

ExprPtr ParseIs(Cursor& in, const Subject& subject) {
  const bool negated = !in.AcceptAny({"NOT", "!"}).empty();
  const std::string_view test = in.ExpectAny({"NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT FROM"});
  if (test == "NULL" || test == "UNKNOWN") {
    return MakeCall(negated ? "isnotnull" : "isnull", {subject.expr}, in.From(subject.start));
  }
  const bool distinct = test == "DISTINCT FROM";
  ExprPtr other = distinct ? ParseValue(in)
                           : MakeExpr(Literal{{test == "TRUE"}, TypeKind::kBoolean},
                                      in.From(in.position() - 1));
  return NegateIf(negated != distinct,
                  MakeCall("<=>", {subject.expr, std::move(other)}, in.From(subject.start)));
}

ExprPtr ParseIn(Cursor& in, const Subject& subject) {
  if (in.At("(") && AtQuery(in)) {
    Subquery subquery = {.kind = Subquery::Kind::kIn, .operands = {subject.expr}};
    subquery.query = Parenthesized(in, ParseQuery);
    if (const auto* row = std::get_if<Call>(&subject.expr->node);
        row != nullptr && row->name == "struct") {
      subquery.operands = row->args;
    }
    return MakeExpr(std::move(subquery), in.From(subject.start));
  }
  std::vector<ExprPtr> args = ParenthesizedList(in, ParseExpr);
  args.insert(args.begin(), subject.expr);
  return MakeCall("in", std::move(args), in.From(subject.start));
}

ExprPtr ParseBetween(Cursor& in, const Subject& subject) {
  ExprPtr low = ParseValue(in);
  in.Expect("AND");
  ExprPtr high = ParseValue(in);
  return MakeCall("between", {subject.expr, std::move(low), std::move(high)},
                  in.From(subject.start));
}

/// In `x NOT LIKE ANY (a, b)` the NOT belongs to each pattern.
ExprPtr ParseLike(Cursor& in, const Subject& subject, const std::string& function, bool negated) {
  if (in.AtAny({"ANY (", "SOME (", "ALL ("})) {
    const bool all = in.Take().value == "ALL";
    std::vector<ExprPtr> tests = ParenthesizedList(in, ParseExpr);
    const bool has_only_literals = std::ranges::all_of(
        tests, [](const ExprPtr& test) { return std::holds_alternative<Literal>(test->node); });
    for (ExprPtr& test : tests) {
      in.Repeat(subject.weight);
      test = NegateIf(negated, MakeCall(function, {subject.expr, test}, in.From(subject.start)));
    }
    Call whole = std::get<Call>(Balance(all ? "and" : "or", tests)->node);
    if (has_only_literals) {
      whole.shown_as = std::string(negated ? "notlike" : "like") + (all ? "all" : "any");
    }
    return MakeExpr(std::move(whole), in.From(subject.start));
  }
  std::vector<ExprPtr> args = {subject.expr, ParseValue(in)};
  if (in.At("ESCAPE") && !in.AtAny({",", ")", "FROM"}, 1)) {
    in.Take();
    const Location location = in.Here();
    args.push_back(MakeString(ParseString(in), location));
  }
  return NegateIf(negated, MakeCall(function, std::move(args), in.From(subject.start)));
}

/// Null if no predicate follows the subject.
ExprPtr AcceptPredicate(Cursor& in, const Subject& subject) {
  if (!in.At(TokenKind::kWord) && !in.At("!")) return nullptr;
  if (in.Accept("IS")) return ParseIs(in, subject);
  const bool negated = !in.AcceptAny({"NOT", "!"}).empty();
  if (in.Accept("IN")) return NegateIf(negated, ParseIn(in, subject));
  if (in.Accept("BETWEEN")) return NegateIf(negated, ParseBetween(in, subject));
  if (const std::string_view like = in.AcceptAny({"LIKE", "ILIKE"}); !like.empty()) {
    return ParseLike(in, subject, ToLower(like), negated);
  }
  if (!in.AcceptAny({"RLIKE", "REGEXP"}).empty()) {
    ExprPtr pattern = ParseValue(in);
    return NegateIf(negated,
                    MakeCall("rlike", {subject.expr, std::move(pattern)}, in.From(subject.start)));
  }
  if (negated) in.Fail("IN, BETWEEN, LIKE or RLIKE", in.At("NULL") ? "write IS NOT NULL" : "");
  return nullptr;
}

ExprPtr ParsePredicate(Cursor& in) {
  Cursor::Subtree subtree(in, 0);
  const std::size_t start = in.position();
  const std::size_t weight_before = in.weight();
  ExprPtr value = ParseValue(in);
  ExprPtr predicate = AcceptPredicate(in, {value, start, in.weight() - weight_before});
  if (!predicate) return value;
  subtree.Grow();
  return predicate;
}

ExprPtr ParseNot(Cursor& in) {
  if (!in.AtAny({"NOT", "!"})) return ParsePredicate(in);
  const Cursor::Subtree subtree(in, 1);
  const std::size_t start = in.position();
  in.Take();
  ExprPtr operand = ParseNot(in);
  return MakeCall("not", {std::move(operand)}, in.From(start));
}

ExprPtr ParseLogical(Cursor& in, std::string_view keyword, ExprPtr (*parse_operand)(Cursor&)) {
  Cursor::Subtree chain(in, 0);
  const std::size_t start = in.position();
  std::vector<ExprPtr> operands = {parse_operand(in)};
  while (in.Accept(keyword)) operands.push_back(parse_operand(in));
  if (operands.size() == 1) return operands.front();
  for (std::size_t width = 1; width < operands.size(); width *= 2) chain.Grow();
  return MakeExpr(Balance(ToLower(keyword), operands)->node, in.From(start));
}

ExprPtr ParseAnd(Cursor& in) { return ParseLogical(in, "AND", ParseNot); }

}  // namespace

ExprPtr MakeExpr(decltype(Expr::node) node, Location location) {
  return std::make_shared<const Expr>(Expr{std::move(node), std::move(location)});
}

ExprPtr MakeCall(std::string name, std::vector<ExprPtr> args, Location location) {
  return MakeExpr(Call{.name = std::move(name), .args = std::move(args)}, std::move(location));
}

ExprPtr MakeString(std::string value, Location location) {
  return MakeExpr(Literal{{std::move(value)}, TypeKind::kString}, std::move(location));
}

ExprPtr ParseExpr(Cursor& in) {
  const Cursor::Subtree subtree(in, 1);
  return ParseLogical(in, "OR", ParseAnd);
}

ExprPtr ParseValue(Cursor& in) { return ParseBinary(in, 1); }

ExprPtr ParseNamedExpr(Cursor& in) {
  const std::size_t start = in.position();
  ExprPtr expr = ParseExpr(in);
  if (std::holds_alternative<Star>(expr->node)) return expr;
  std::vector<Identifier> names;
  if (in.At("AS (") || (in.At("(") && in.AtName(1) && in.At(",", 2))) {
    in.Accept("AS");
    names = ParenthesizedList(in, ParseColumnName);
  } else if (auto alias = AcceptAlias(in)) {
    names.push_back(*std::move(alias));
  } else {
    return expr;
  }
  return MakeExpr(Alias{std::move(expr), std::move(names)}, in.From(start));
}

WrittenExpr ParseWrittenExpr(Cursor& in) {
  const std::size_t start = in.position();
  return {.expr = ParseExpr(in), .text = in.TextFrom(start)};
}

SortKey ParseSortKey(Cursor& in) {
  ExprPtr expr = ParseExpr(in);
  SortKey key = ParseSortDirection(in);
  key.expr = std::move(expr);
  return key;
}

SortKey ParseSortDirection(Cursor& in) {
  const bool descending = in.AcceptAny({"ASC", "DESC"}) == "DESC";
  const bool nulls_first =
      in.Accept("NULLS") ? in.ExpectAny({"FIRST", "LAST"}) == "FIRST" : !descending;
  return {.descending = descending, .nulls_first = nulls_first};
}

}  // namespace weir::sql::grammar
