// PIVOT, UNPIVOT and TABLESAMPLE.

#include <charconv>
#include <utility>

#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

ExprPtr ParsePivotItem(Cursor& in) {
  const std::size_t start = in.position();
  ExprPtr expr = ParseExpr(in);
  std::optional<Identifier> alias = in.At("FOR") ? std::nullopt : AcceptAlias(in);
  if (!alias) return expr;
  return MakeExpr(Alias{std::move(expr), {*std::move(alias)}}, in.From(start));
}

/// `a` or `(a, b)`.
template <class Parse>
auto OneOrList(Cursor& in, Parse parse) {
  return in.At("(") ? ParenthesizedList(in, parse) : std::vector{parse(in)};
}

ExprPtr ParsePivotColumn(Cursor& in) {
  const std::size_t start = in.position();
  std::vector<ExprPtr> columns;
  for (Identifier& name : OneOrList(in, ParseColumnName)) {
    columns.push_back(MakeExpr(ColumnName{{std::move(name.text)}}, name.location));
  }
  return columns.size() == 1 ? columns.front() : MakeCall("struct", columns, in.From(start));
}

Pivot ParsePivot(Cursor& in, const RelationPtr& input) {
  in.Expect("(");
  Pivot pivot = {.input = input, .aggregates = CommaList(in, ParsePivotItem)};
  in.Expect("FOR");
  pivot.column = ParsePivotColumn(in);
  in.Expect("IN");
  pivot.values = ParenthesizedList(in, ParsePivotItem);
  in.Expect(")");
  return pivot;
}

Unpivot::Group ParseUnpivotGroup(Cursor& in) {
  return {.columns = OneOrList(in, ParseQualifiedName), .label = AcceptAlias(in)};
}

Unpivot ParseUnpivot(Cursor& in, const RelationPtr& input) {
  Unpivot unpivot = {.input = input, .include_nulls = in.Accept("INCLUDE NULLS")};
  if (!unpivot.include_nulls) in.Accept("EXCLUDE NULLS");
  in.Expect("(");
  unpivot.value_columns = OneOrList(in, ParseColumnName);
  in.Expect("FOR");
  unpivot.label_column = ParseColumnName(in);
  in.Expect("IN");
  unpivot.groups = ParenthesizedList(in, ParseUnpivotGroup);
  in.Expect(")");
  return unpivot;
}

double ParseSampleFraction(Cursor& in) {
  const std::size_t start = in.position();
  double fraction = -1;
  if (in.Accept("BUCKET")) {
    const auto buckets = static_cast<double>(ParseWholeNumber(in));
    in.Expect("OUT OF");
    const std::int64_t all = ParseWholeNumber(in);
    if (all > 0) fraction = buckets / static_cast<double>(all);
  } else {
    const std::string& digits = in.Take().value;
    std::from_chars(digits.data(), digits.data() + digits.size(), fraction);
    in.Expect("PERCENT");
    fraction /= 100;
  }
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw Error(codes::kSyntax, in.From(start),
              {.cause = "a sample is from none to all of the rows",
               .remedy = "write from 0 to 100 PERCENT"});
}

}  // namespace

RelationPtr AcceptPivot(Cursor& in, const RelationPtr& input) {
  if (!AtClauseKeyword(in)) return nullptr;
  const Location location = in.Here();
  const std::string_view word = in.AcceptAny({"PIVOT", "UNPIVOT"});
  if (word.empty()) return nullptr;
  return ParseAliasOf(in, word == "PIVOT" ? MakeRelation(ParsePivot(in, input), location)
                                          : MakeRelation(ParseUnpivot(in, input), location));
}

RelationPtr AcceptSample(Cursor& in, const RelationPtr& input) {
  const Location location = in.Here();
  if (!in.Accept("TABLESAMPLE (")) return nullptr;
  Sample sample = {.input = input};
  if (in.At("BUCKET") || (in.At(TokenKind::kNumber) && in.At("PERCENT", 1))) {
    sample.fraction = ParseSampleFraction(in);
  } else {
    sample.rows = ParseExpr(in);
    in.Expect("ROWS");
  }
  in.Expect(")");
  // Which rows a seed picks depends on how they are spread over files and threads.
  if (in.At("REPEATABLE (")) {
    in.Refuse("REPEATABLE", "pick rows by their keys: WHERE pmod(xxhash64(key), 100) < 10");
  }
  return MakeRelation(std::move(sample), location);
}

}  // namespace weir::sql::grammar
