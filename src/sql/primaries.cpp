// The operands of operators, and what may follow them: fields, subscripts, `::` and `:`.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

/// No word is reserved, so `from` can be a column. It is not one if an operand follows it.
bool AtMisplacedKeyword(const Cursor& in) {
  if (in.AtAny({"GROUP BY", "ORDER BY"})) return true;
  if (in.AtAny({"AND (", "OR ("}) ||
      !in.AtAny({"SELECT", "FROM", "WHERE", "HAVING", "UNION", "JOIN", "ON", "AND", "OR", "WHEN",
                 "THEN", "ELSE", "AS"})) {
    return false;
  }
  if (in.At(TokenKind::kSymbol, 1)) return in.At("(", 1);
  return !in.At(TokenKind::kEnd, 1) &&
         !in.AtAny({"AS", "IS", "IN", "NOT", "LIKE", "BETWEEN", "AND", "OR", "THEN", "ELSE", "END",
                    "ASC", "DESC", "FROM", "WHERE", "GROUP BY", "ORDER BY"},
                   1);
}

ExprPtr ParseCase(Cursor& in) {
  const std::size_t start = in.position();
  in.Expect("CASE");
  const std::size_t weight_before = in.weight();
  const ExprPtr subject = in.At("WHEN") ? nullptr : ParseExpr(in);
  const std::size_t subject_weight = in.weight() - weight_before;

  std::vector<ExprPtr> args;
  while (in.Accept("WHEN")) {
    const ExprPtr test = ParseExpr(in);
    in.Repeat(subject_weight);
    args.push_back(subject ? MakeCall("=", {subject, test}, test->location) : test);
    in.Expect("THEN");
    args.push_back(ParseExpr(in));
  }
  if (args.empty()) in.Fail("WHEN");
  if (in.Accept("ELSE")) args.push_back(ParseExpr(in));
  in.Expect("END");
  return MakeCall("case", std::move(args), in.From(start));
}

/// A subquery, a row, or one expression.
ExprPtr ParseParentheses(Cursor& in) {
  const std::size_t start = in.position();
  if (AtQuery(in)) {
    RelationPtr query = Parenthesized(in, ParseQuery);
    return MakeExpr(Subquery{.query = std::move(query)}, in.From(start));
  }
  std::vector<ExprPtr> items = ParenthesizedList(in, ParseNamedExpr);
  if (items.size() > 1) {
    return MakeExpr(Call{.name = "struct", .args = std::move(items), .shown_as = "named_struct"},
                    in.From(start));
  }
  if (const auto* alias = std::get_if<Alias>(&items.front()->node)) {
    throw Error(codes::kSyntax, alias->names.front().location,
                {.cause = "an alias cannot be inside parentheses",
                 .remedy = "move it after the ')', or add the operator or comma that is missing"});
  }
  return items.front();
}

ExprPtr ParseStar(Cursor& in, std::vector<std::string> qualifier, std::size_t start) {
  in.Expect("*");
  Star star = {.qualifier = std::move(qualifier)};
  if (in.At("EXCEPT (") && !AtQuery(in, 1)) {
    in.Take();
    star.except = ParenthesizedList(in, ParseQualifiedName);
  }
  return MakeExpr(std::move(star), in.From(start));
}

/// A column, `t.*`, or a function's call.
ExprPtr ParseNamed(Cursor& in) {
  const std::size_t start = in.position();
  Name name;
  ParseNameParts(in, "an expression", name);
  while (in.Accept(".")) {
    if (in.At("*")) return ParseStar(in, std::move(name.parts), start);
    ParseNameParts(in, "a name", name);
  }
  if (in.At("(")) return ParseCall(in, name, start);
  return MakeExpr(ColumnName{std::move(name.parts)}, in.From(start));
}

ExprPtr ParseExists(Cursor& in) {
  const std::size_t start = in.position();
  in.Expect("EXISTS");
  RelationPtr query = Parenthesized(in, ParseQuery);
  return MakeExpr(Subquery{.kind = Subquery::Kind::kExists, .query = std::move(query)},
                  in.From(start));
}

ExprPtr ParseAtom(Cursor& in) {
  if (ExprPtr literal = AcceptLiteral(in)) return literal;
  if (in.At("(")) return ParseParentheses(in);
  if (in.At("*")) return ParseStar(in, {}, in.position());
  if (in.At("CASE") && !in.AtAny({",", ")", ".", "=", "AS", "FROM", "IS"}, 1)) return ParseCase(in);
  if (in.At("EXISTS (") && AtQuery(in, 1)) return ParseExists(in);
  if (AtMisplacedKeyword(in)) {
    in.Fail("an expression", "look for a comma or an operator too many before it");
  }
  return ParseNamed(in);
}

std::string JsonKey(Cursor& in, const std::string& key) {
  if (key.find('\'') != std::string::npos) {
    in.Refuse("a quote in a JSON path's key", "read the object with from_json()");
  }
  return fmt::format("['{}']", key);
}

std::string ParseJsonField(Cursor& in) {
  const std::string key = in.ExpectIdentifier("a JSON field").text;
  const bool is_plain = !key.empty() && std::all_of(key.begin(), key.end(), IsWordCharacter);
  return "." + (is_plain ? key : JsonKey(in, key));
}

/// After a `[`.
std::string ParseJsonSubscript(Cursor& in) {
  std::string step = "[*]";
  if (in.At(TokenKind::kString)) {
    step = JsonKey(in, ParseString(in));
  } else if (in.At(TokenKind::kNumber)) {
    step = fmt::format("[{}]", ParseWholeNumber(in));
  } else if (!in.Accept("*")) {
    in.Fail("a position, a key in quotes or '*'");
  }
  in.Expect("]");
  return step;
}

/// After the `:`.
ExprPtr ParseJsonPath(Cursor& in) {
  const std::size_t start = in.position();
  std::string path = "$";
  if (!in.At("[")) path += ParseJsonField(in);
  while (in.AtAny({".", "["})) {
    path += in.Take().value == "." ? ParseJsonField(in) : ParseJsonSubscript(in);
  }
  return MakeString(std::move(path), in.From(start));
}

/// Null if nothing follows `base`, which began at `start`.
ExprPtr AcceptSuffix(Cursor& in, const ExprPtr& base, std::size_t start) {
  if (in.At("COLLATE") && in.AtName(1)) {
    in.Take();
    const Identifier name = in.ExpectIdentifier("a collation");
    return MakeCall("collate", {base, MakeString(name.text, name.location)}, in.From(start));
  }
  if (in.Accept(".")) {
    Identifier field = in.ExpectIdentifier("a field's name");
    return MakeExpr(FieldAccess{base, std::move(field)}, in.From(start));
  }
  if (in.Accept("[")) {
    ExprPtr index = ParseExpr(in);
    in.Expect("]");
    return MakeCall("[]", {base, std::move(index)}, in.From(start));
  }
  if (in.Accept("::")) {
    DataType type = ParseType(in);
    return MakeExpr(Cast{.operand = base, .type = std::move(type)}, in.From(start));
  }
  if (in.Accept(":")) {
    ExprPtr path = ParseJsonPath(in);
    return MakeCall(":", {base, std::move(path)}, in.From(start));
  }
  return nullptr;
}

}  // namespace

ExprPtr ParsePrimary(Cursor& in) {
  Cursor::Subtree chain(in, 0);
  const std::size_t start = in.position();
  ExprPtr expr = ParseAtom(in);
  while (ExprPtr longer = AcceptSuffix(in, expr, start)) {
    expr = std::move(longer);
    chain.Grow();
  }
  return expr;
}

}  // namespace weir::sql::grammar
