#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

/// A name that is given as text, which is how a named parameter can choose a table.
Name ParseIdentifierClause(Cursor& in) {
  const std::size_t start = in.position();
  in.Expect("IDENTIFIER (");
  std::string text = ParseString(in);
  while (in.Accept("||")) text += ParseString(in);
  in.Expect(")");
  return ParseName(text, in.From(start));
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

Name ParseQualifiedName(Cursor& in) {
  if (in.At("IDENTIFIER (")) return ParseIdentifierClause(in);
  const std::size_t start = in.position();
  Name name = {.parts = {in.ExpectIdentifier("a name").text}};
  while (in.Accept(".")) name.parts.push_back(in.ExpectIdentifier("a name").text);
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
