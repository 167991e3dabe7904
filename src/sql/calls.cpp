// Function calls, the special forms that look like them, and windows.

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

ExprPtr ParseLambda(Cursor& in) {
  const std::size_t start = in.position();
  Lambda lambda;
  if (in.At("(")) {
    lambda.parameters = ParenthesizedList(in, ParseColumnName);
  } else {
    lambda.parameters.push_back(ParseColumnName(in));
  }
  in.Expect("->");
  lambda.body = ParseExpr(in);
  return MakeExpr(std::move(lambda), in.From(start));
}

ExprPtr ParseUnnamedArgument(Cursor& in) {
  const std::size_t start = in.position();
  if (in.At("->", in.At("(") ? in.PastParentheses() : 1)) return ParseLambda(in);
  if (!in.At("TABLE (") && !(in.At("TABLE") && in.AtName(1))) return ParseExpr(in);
  in.Take();
  if (AtQuery(in)) in.Refuse("a query as a TABLE argument", "define a view, and pass its name");
  Name name = in.At("(") ? Parenthesized(in, ParseQualifiedName) : ParseQualifiedName(in);
  return MakeExpr(TableArgument{std::move(name)}, in.From(start));
}

ExprPtr ParseArgument(Cursor& in) {
  if (in.AtName() && in.At(".", 1) && in.At("=>", 3)) {
    in.Fail("an option's name", "put a name that has a dot in backticks");
  }
  if (!in.At("=>", 1)) return ParseUnnamedArgument(in);
  const std::size_t start = in.position();
  Identifier name = in.ExpectIdentifier("an option's name");
  in.Expect("=>");
  ExprPtr value = ParseUnnamedArgument(in);
  return MakeExpr(NamedArgument{std::move(name), std::move(value)}, in.From(start));
}

// The special forms. Each begins after the `(` and stops before the `)`.

void ParseTrim(Cursor& in, Call& call) {
  std::string_view side;
  if (!in.AtAny({",", ")", "."}, 1)) side = in.AcceptAny({"BOTH", "LEADING", "TRAILING"});
  if (!in.At("FROM")) call.args.push_back(ParseExpr(in));
  if (side.empty() && !in.At("FROM")) {
    while (in.Accept(",")) call.args.push_back(ParseExpr(in));
    return;
  }
  in.Expect("FROM");
  call.args.push_back(ParseExpr(in));
  if (side == "LEADING" || side == "TRAILING") {
    call.name = side == "LEADING" ? "ltrim" : "rtrim";
  } else if (call.args.size() == 2) {
    call.name = "btrim";
    call.shown_as = "trim-both";
    std::swap(call.args[0], call.args[1]);
  }
}

/// Arguments with a keyword before each but the first, or with commas.
void ParseKeywordArguments(Cursor& in, Call& call,
                           std::initializer_list<std::string_view> keywords) {
  const Cursor::Subtree subtree(in, 1);
  call.args.push_back(ParseValue(in));
  for (const std::string_view keyword : keywords) {
    if (!in.Accept(keyword)) break;
    if (call.name == "substr") call.shown_as = "substring";
    if (call.name == "position") call.shown_as = "locate";
    call.args.push_back(ParseExpr(in));
  }
  while (in.Accept(",")) call.args.push_back(ParseExpr(in));
}

void ParseExtract(Cursor& in, Call& call) {
  const Location location = in.Here();
  call.args.push_back(MakeString(
      in.At(TokenKind::kString) ? ParseString(in) : in.ExpectIdentifier("a field").text, location));
  in.Expect("FROM");
  call.args.push_back(ParseExpr(in));
}

void AcceptNullTreatment(Cursor& in, Call& call) {
  if (in.AcceptAny({"IGNORE NULLS", "RESPECT NULLS"}) == "IGNORE NULLS") call.ignore_nulls = true;
}

void ParseCallArguments(Cursor& in, Call& call) {
  if (in.At(")")) return;
  if (call.name == "struct") {
    call.args = CommaList(in, ParseNamedExpr);
  } else if (call.name == "trim") {
    ParseTrim(in, call);
  } else if (call.name == "extract" && in.At("FROM", 1)) {
    ParseExtract(in, call);
  } else if (call.name == "substring" || call.name == "substr") {
    ParseKeywordArguments(in, call, {"FROM", "FOR"});
  } else if (call.name == "position") {
    ParseKeywordArguments(in, call, {"IN"});
  } else if (call.name == "overlay") {
    ParseKeywordArguments(in, call, {"PLACING", "FROM", "FOR"});
  } else {
    if (!in.AtAny({",", ")", "."}, 1))
      call.distinct = in.AcceptAny({"DISTINCT", "ALL"}) == "DISTINCT";
    call.args = CommaList(in, ParseArgument);
    AcceptNullTreatment(in, call);
  }
}

/// With three arguments, `datediff` and its kin take a bare unit first.
void NameTheUnit(Call& call) {
  const bool adds = IsOneOf(call.name, {"timestampadd", "dateadd", "date_add"});
  if (call.args.size() != 3 ||
      !(adds || IsOneOf(call.name, {"timestampdiff", "datediff", "date_diff", "timediff"}))) {
    return;
  }
  const Location location = call.args.front()->location;
  const auto* unit = std::get_if<ColumnName>(&call.args.front()->node);
  if (unit == nullptr || unit->parts.size() != 1) {
    throw Error(codes::kSyntax, location,
                {.cause = fmt::format("with three arguments, {}() takes a unit first", call.name),
                 .remedy = "write a unit such as DAY or HOUR, without quotes"});
  }
  call.args.front() = MakeString(unit->parts.front(), location);
  call.name = adds ? "timestampadd" : "timestampdiff";
}

ExprPtr ParseCast(Cursor& in, bool is_try, std::size_t start) {
  ExprPtr operand = ParseExpr(in);
  in.Expect("AS");
  DataType type = ParseType(in);
  in.Expect(")");
  return MakeExpr(Cast{std::move(operand), std::move(type), is_try}, in.From(start));
}

void ParseCallClauses(Cursor& in, Call& call) {
  if (in.Accept("WITHIN GROUP")) {
    in.Expect("( ORDER BY");
    call.within_group = CommaList(in, ParseSortKey);
    in.Expect(")");
  }
  if (in.Accept("FILTER (")) {
    in.Expect("WHERE");
    call.filter = ParseExpr(in);
    in.Expect(")");
  }
  AcceptNullTreatment(in, call);
  if (!in.AtAny({",", ")", "FROM"}, 1) && in.Accept("OVER")) call.over = ParseWindowSpec(in);
}

FrameBound ParseFrameBound(Cursor& in) {
  using Kind = FrameBound::Kind;
  if (in.Accept("CURRENT ROW")) return {.kind = Kind::kCurrentRow};
  ExprPtr offset = in.Accept("UNBOUNDED") ? nullptr : ParseValue(in);
  const bool preceding = in.ExpectAny({"PRECEDING", "FOLLOWING"}) == "PRECEDING";
  if (!offset) return {.kind = preceding ? Kind::kUnboundedPreceding : Kind::kUnboundedFollowing};
  return {.kind = preceding ? Kind::kPreceding : Kind::kFollowing, .offset = std::move(offset)};
}

std::optional<Frame> AcceptFrame(Cursor& in) {
  const std::string_view unit = in.AcceptAny({"ROWS", "RANGE"});
  if (unit.empty()) return std::nullopt;
  const bool has_end = in.Accept("BETWEEN");
  Frame frame = {.rows = unit == "ROWS", .start = ParseFrameBound(in)};
  if (has_end) {
    in.Expect("AND");
    frame.end = ParseFrameBound(in);
  }
  return frame;
}

}  // namespace

ExprPtr ParseCall(Cursor& in, const Name& name, std::size_t start) {
  Call call = {.name = ToLower(weir::Join(name.parts, "."))};
  in.Expect("(");
  if (call.name == "cast" || call.name == "try_cast") {
    return ParseCast(in, call.name == "try_cast", start);
  }
  ParseCallArguments(in, call);
  if (!in.Accept(")")) in.Fail("',' or ')'");
  NameTheUnit(call);
  call.args = ArrangeBuiltInArguments({call.name, in.From(start)}, std::move(call.args));
  ParseCallClauses(in, call);
  return MakeExpr(std::move(call), in.From(start));
}

std::vector<ExprPtr> ParseArguments(Cursor& in) {
  if (in.Accept("( )")) return {};
  return ParenthesizedList(in, ParseArgument);
}

WindowSpec ParseWindowSpec(Cursor& in) {
  const Cursor::Subtree subtree(in, 1);
  const auto parse_name = [](Cursor& cursor) { return cursor.ExpectIdentifier("a window"); };
  if (!in.At("(")) return {.name = parse_name(in)};
  if (in.AtName(1) && in.At(")", 2)) return {.name = Parenthesized(in, parse_name)};

  WindowSpec spec;
  in.Expect("(");
  if (!in.AcceptAny({"PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"}).empty()) {
    spec.partition_by = CommaList(in, ParseExpr);
  }
  if (!in.AcceptAny({"ORDER BY", "SORT BY"}).empty()) spec.order_by = CommaList(in, ParseSortKey);
  spec.frame = AcceptFrame(in);
  in.Expect(")");
  return spec;
}

}  // namespace weir::sql::grammar
