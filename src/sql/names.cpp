#include <utility>

#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

/// Names decide the order of a pipeline's tables, so they are worked out before anything can run.
std::string NameText(const Expr& expr) {
  const auto* literal = std::get_if<Literal>(&expr.node);
  if (literal != nullptr && !literal->value.IsNull()) {
    return FormatValue(literal->value, literal->type);
  }
  if (const auto* call = std::get_if<Call>(&expr.node); call != nullptr && !call->args.empty()) {
    std::vector<std::string> args;
    for (const ExprPtr& arg : call->args) args.push_back(NameText(*arg));
    if (call->name == "concat") return weir::Join(args, "");
    if (call->name == "concat_ws") return weir::Join({args.begin() + 1, args.end()}, args.front());
    if (call->name == "lower" && args.size() == 1) return ToLower(args.front());
    if (call->name == "upper" && args.size() == 1) return ToUpper(args.front());
  }
  throw Error(codes::kUnsupported, expr.location,
              {.cause = "IDENTIFIER of this expression is not supported",
               .remedy = "make the name from strings and parameters, with ||, concat, concat_ws, "
                         "lower and upper"});
}

std::string ParseOptionKey(Cursor& in) {
  if (in.At(TokenKind::kString)) return in.Take().value;
  std::string key = in.ExpectIdentifier("a key").text;
  while (in.Accept(".")) key += "." + in.ExpectIdentifier("the rest of the key").text;
  return key;
}

std::string ParseOptionValue(Cursor& in) {
  if (in.AtAny({"TRUE", "FALSE"})) return ToLower(in.Take().value);
  const std::string sign = in.Accept("-") ? "-" : "";
  if (in.At(TokenKind::kNumber)) return sign + in.Take().value;
  if (!sign.empty()) in.Fail("a number");
  if (!in.At(TokenKind::kString) && !in.At(":")) in.Fail("a value", "put text in quotes");
  return ParseString(in);
}

}  // namespace

Identifier ParseColumnName(Cursor& in) { return in.ExpectIdentifier("a column name"); }

void ParseNameParts(Cursor& in, std::string_view what, Name& name) {
  const std::size_t start = in.position();
  if (!in.Accept("IDENTIFIER (")) {
    name.parts.push_back(in.ExpectIdentifier(what).text);
    return;
  }
  const std::string text = NameText(*ParseExpr(in));
  in.Expect(")");
  for (std::string& part : ParseName(text, in.From(start)).parts) {
    name.parts.push_back(std::move(part));
  }
}

Name ParseQualifiedName(Cursor& in) {
  const std::size_t start = in.position();
  Name name;
  ParseNameParts(in, "a name", name);
  while (in.Accept(".")) ParseNameParts(in, "a name", name);
  if (in.At("-") && in.Touches(0) && in.Touches(1)) {
    in.Fail("the end of the name", "put a name that has a hyphen in backticks");
  }
  name.location = in.From(start);
  return name;
}

bool AtClauseKeyword(const Cursor& in, std::size_t ahead) {
  if (!in.At(TokenKind::kWord, ahead)) return false;
  if (in.AtAny({"FROM", "WHERE"}, ahead)) return true;
  // Any other keyword can be an alias where it cannot start its clause: `SELECT 1 limit, 2`.
  if (in.AtAny({",", ")", "FROM", "WHERE"}, ahead + 1)) return false;
  return in.AtAny(
      {"GROUP",         "HAVING",    "WINDOW", "QUALIFY", "ORDER",        "SORT BY", "CLUSTER BY",
       "DISTRIBUTE BY", "LIMIT",     "OFFSET", "UNION",   "EXCEPT",       "MINUS",   "INTERSECT",
       "JOIN",          "INNER",     "LEFT",   "RIGHT",   "FULL",         "CROSS",   "NATURAL",
       "SEMI",          "ANTI",      "ON",     "USING",   "LATERAL",      "PIVOT",   "UNPIVOT",
       "TABLESAMPLE",   "WATERMARK", "SELECT", "CREATE",  "APPLY CHANGES"},
      ahead);
}

std::optional<Identifier> AcceptAlias(Cursor& in) {
  if (in.Accept("AS")) {
    if (in.At("FROM") && in.AtName(1) && !in.At("FROM", 1)) in.Fail("an alias");
    return in.ExpectIdentifier("an alias");
  }
  if (!in.AtName() || AtClauseKeyword(in)) return std::nullopt;
  return in.TakeBareAlias();
}

Options ParseOptions(Cursor& in, std::string_view implied) {
  return ParenthesizedList(in, [implied](Cursor& list) {
    const std::size_t start = list.position();
    Option option = {.name = ParseOptionKey(list), .location = list.From(start)};
    const bool is_flag = !list.Accept("=") && !implied.empty() && list.AtAny({",", ")"});
    option.value = is_flag ? std::string(implied) : ParseOptionValue(list);
    return option;
  });
}

}  // namespace weir::sql::grammar
