// Flows: what follows CREATE FLOW, APPLY CHANGES, or a table's FLOW or AS.

#include <fmt/format.h>

#include <set>
#include <utility>

#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

using Work = decltype(FlowBody::work);

void AcceptReplace(Cursor& in, QueryFlow& flow) {
  if (!in.Accept("REPLACE")) return;
  if (in.ExpectAny({"WHERE", "USING"}) == "WHERE") {
    flow.replace_where = ParseExpr(in);
    return;
  }
  flow.replace_using = ParenthesizedList(in, ParseColumnName);
  in.Expect("SEQUENCE BY");
  // The query that follows may start with a parenthesis, which would make a call of the column.
  if (in.AtName() && in.At("(", 1) && AtQuery(in, 1)) {
    const Identifier column = ParseColumnName(in);
    flow.replace_sequence = MakeExpr(ColumnName{{column.text}}, column.location);
  } else {
    flow.replace_sequence = ParseExpr(in);
  }
}

void ParseFlowQuery(Cursor& in, QueryFlow& flow) {
  const std::size_t start = in.position();
  flow.query = ParseQuery(in);
  flow.text = in.TextFrom(start);
}

/// `BY NAME query`. A REPLACE comes after BY NAME in CREATE FLOW, and before it in a table.
QueryFlow ParseInsert(Cursor& in) {
  QueryFlow flow;
  AcceptReplace(in, flow);
  if (!in.Accept("BY NAME")) in.Fail("BY NAME", "a flow matches columns by name: add BY NAME");
  if (!flow.replace_where && flow.replace_using.empty()) AcceptReplace(in, flow);
  ParseFlowQuery(in, flow);
  return flow;
}

std::vector<Identifier> ParseColumnNames(Cursor& in) {
  return in.At("(") ? ParenthesizedList(in, ParseColumnName) : CommaList(in, ParseColumnName);
}

ColumnSelection ParseColumnSelection(Cursor& in) {
  if (!in.Accept("*")) return {.except = false, .names = ParseColumnNames(in)};
  if (!in.Accept("EXCEPT")) return {};
  return {.except = true, .names = ParseColumnNames(in)};
}

[[noreturn]] void RefuseBitemporal(const Cursor& in) {
  in.Refuse("bitemporal history", "store the changes as SCD TYPE 2, ordered by one sequence");
}

int ParseScdType(Cursor& in) {
  if (in.At("BITEMPORAL")) RefuseBitemporal(in);
  in.Expect("SCD TYPE");
  const std::string& type = in.Peek().value;
  if (!in.At(TokenKind::kNumber) || (type != "1" && type != "2")) in.Fail("1 or 2");
  return in.Take().value == "1" ? 1 : 2;
}

/// These two give the name of the clause that they took, or an empty one.
std::string_view AcceptTargetClause(Cursor& in, CdcTarget& target) {
  const std::string_view clause = in.AcceptAny({"STORED AS", "TRACK HISTORY ON"});
  if (clause == "STORED AS") target.scd_type = ParseScdType(in);
  if (clause == "TRACK HISTORY ON") target.track_history = ParseColumnSelection(in);
  return clause;
}

std::string_view AcceptChangeClause(Cursor& in, ChangeFlow& flow) {
  if (in.At("SYSTEM SEQUENCE BY")) RefuseBitemporal(in);
  if (in.At("COLUMNS TO UPDATE")) in.Refuse("COLUMNS TO UPDATE", "use IGNORE NULL UPDATES");
  if (in.At("WHERE"))
    in.Refuse("WHERE in a CDC flow", "filter the changes in a view, and read that");
  const std::string_view clause =
      in.AcceptAny({"SEQUENCE BY", "APPLY AS DELETE WHEN", "APPLY AS TRUNCATE WHEN",
                    "IGNORE NULL UPDATES", "COLUMNS"});
  if (clause.empty()) return AcceptTargetClause(in, flow.target);
  if (clause == "SEQUENCE BY") flow.sequence = ParseExpr(in);
  if (clause == "APPLY AS DELETE WHEN") flow.delete_when = ParseExpr(in);
  if (clause == "APPLY AS TRUNCATE WHEN") flow.truncate_when = ParseExpr(in);
  if (clause == "COLUMNS") flow.columns = ParseColumnSelection(in);
  if (clause == "IGNORE NULL UPDATES") {
    flow.ignore_null_updates = in.Accept("ON") ? ParseColumnSelection(in) : ColumnSelection();
  }
  return clause;
}

ChangeFlow ParseChanges(Cursor& in) {
  ChangeFlow flow = {.source = in.At("(") ? Parenthesized(in, ParseQuery) : ParseSource(in)};
  if (!in.At("KEYS") && !in.At("(", 1)) flow.source = ParseAliasOf(in, flow.source);
  in.Expect("KEYS");
  flow.target.keys = ParenthesizedList(in, ParseColumnName);
  ParseClauses(in, [&] { return AcceptChangeClause(in, flow); });
  if (!flow.sequence) in.Fail("SEQUENCE BY", "name the column that orders the changes");
  return flow;
}

SnapshotFlow ParseSnapshots(Cursor& in) {
  SnapshotFlow flow;
  if (AtQuery(in)) {
    flow.source = Parenthesized(in, ParseQuery);
  } else {
    flow.source = SelectAll(in.At("(") ? Parenthesized(in, ParseSource) : ParseSource(in));
  }
  if (in.Accept("WITH VERSION")) flow.version = Parenthesized(in, ParseQuery);
  in.Expect("KEYS");
  flow.target.keys = ParenthesizedList(in, ParseColumnName);
  ParseClauses(in, [&] { return AcceptTargetClause(in, flow.target); });
  return flow;
}

Work ParseCdc(Cursor& in) {
  in.Expect("FROM");
  if (!in.AtAny({".", "KEYS"}, 1) && in.Accept("SNAPSHOT")) return ParseSnapshots(in);
  return ParseChanges(in);
}

/// `[ONCE] INTO [ONCE] target`.
CreateFlow ParseTarget(Cursor& in, std::size_t start) {
  CreateFlow flow = {.body = {.once = in.Accept("ONCE"), .location = in.From(start)}};
  in.Expect("INTO");
  if (in.AtName(1) && !in.AtAny({"BY NAME", "FROM"}, 1) && in.Accept("ONCE")) flow.body.once = true;
  flow.target = ParseDatasetName(in);
  return flow;
}

}  // namespace

void ParseClauses(Cursor& in, const std::function<std::string_view()>& accept_clause) {
  std::set<std::string_view> seen;
  while (true) {
    const Location location = in.Here();
    const std::string_view clause = accept_clause();
    if (clause.empty()) return;
    if (!seen.insert(clause).second) {
      throw Error(
          codes::kSyntax, location,
          {.cause = fmt::format("{} is given twice", clause), .remedy = "keep one of them"});
    }
  }
}

CreateFlow ParseCreateFlow(Cursor& in) {
  Name name = ParseQualifiedName(in);
  std::optional<std::string> comment;
  if (in.Accept("COMMENT")) comment = ParseString(in);
  in.Accept("AS");

  const std::size_t start = in.position();
  std::optional<CreateFlow> flow = AcceptCdcFlow(in);
  if (!flow) {
    if (!in.Accept("INSERT")) in.Fail("INSERT INTO or AUTO CDC INTO");
    flow = ParseTarget(in, start);
    flow->body.work = ParseInsert(in);
  }
  flow->name = std::move(name);
  flow->comment = std::move(comment);
  return *std::move(flow);
}

std::optional<CreateFlow> AcceptCdcFlow(Cursor& in) {
  const std::size_t start = in.position();
  if (in.AcceptAny({"AUTO CDC", "APPLY CHANGES"}).empty()) return std::nullopt;
  CreateFlow flow = ParseTarget(in, start);
  flow.body.work = ParseCdc(in);
  return flow;
}

FlowBody ParseInlineFlow(Cursor& in) {
  const Location location = in.Here();
  if (in.At("REPLACE")) return {.work = ParseInsert(in), .location = location};
  const bool inserts = in.ExpectAny({"INSERT", "AUTO CDC", "REPLACE"}) == "INSERT";
  const bool once = in.Accept("ONCE");
  return {
      .once = once, .work = inserts ? Work(ParseInsert(in)) : ParseCdc(in), .location = location};
}

FlowBody ParseQueryBody(Cursor& in) {
  const Location location = in.Here();
  QueryFlow flow;
  ParseFlowQuery(in, flow);
  return {.work = std::move(flow), .location = location};
}

}  // namespace weir::sql::grammar
