#include "flows/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "flows/expectations.h"
#include "flows/internal_query.h"
#include "flows/quarantine.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/resolver.h"

namespace weir::flows {
namespace {

using plan::Column;
using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

const Column* FindShown(const plan::Plan& plan, std::string_view name) {
  const Column* column = FindColumn(plan, name);
  return column == nullptr || column->hidden ? nullptr : column;
}

/// As Arrange, and with `keep_hidden` the plan's other hidden columns after that.
PlanPtr ArrangeColumns(const PlanPtr& plan, const Schema& schema, bool keep_hidden) {
  std::vector<plan::NamedExpr> columns;
  for (const Field& field : schema) {
    const Column* given = FindShown(*plan, field.name);
    columns.push_back({field.name, given == nullptr ? plan::NullOf(field.type)
                                                    : ConvertByName(Ref(*given), field.type, {})});
  }
  const Column* origin = FindColumn(*plan, plan::kOriginColumn);
  columns.push_back({plan::kOriginColumn,
                     origin == nullptr ? plan::NullOf(TypeKind::kLong) : Ref(*origin), true});
  for (const Column& column : plan->output) {
    if (keep_hidden && column.hidden && &column != origin && !FindField(schema, column.name)) {
      columns.push_back({column.name, Ref(column), true});
    }
  }
  return plan::MakeProject(plan, columns);
}

/// Whether a cast, which goes by position, would pair other struct fields than their names do.
bool FieldsDiffer(const DataType& from, const DataType& to) {
  if (!from.IsNested() || from.kind() != to.kind()) return false;
  return !std::equal(from.fields().begin(), from.fields().end(), to.fields().begin(),
                     to.fields().end(), [](const Field& a, const Field& b) {
                       return EqualsIgnoreCase(a.name, b.name) && !FieldsDiffer(a.type, b.type);
                     });
}

/// `function(collection, (..., x) -> x converted)`, where x is the lambda's parameter `converted`.
ExprPtr ConvertEach(const char* function, const ExprPtr& collection, std::size_t converted,
                    const DataType& type, const Location& location) {
  std::vector<Column> parameters = plan::NewColumns(collection->type.fields());
  if (!FieldsDiffer(parameters[converted].type, type)) return collection;
  ExprPtr body = ConvertByName(Ref(parameters[converted]), type, location);
  return MakeCall(function,
                  {collection, plan::MakeExpr(plan::Lambda{std::move(parameters), body}, type)},
                  location);
}

/// Whether values of `from` may be stored as `to` with nothing left out.
bool Fits(const DataType& from, const DataType& to) {
  if (!from.IsNested() || from.kind() != to.kind()) return plan::CanStoreAssign(from, to);
  return std::all_of(from.fields().begin(), from.fields().end(), [&](const Field& field) {
    const auto index = FindField(to.fields(), field.name);
    return index && Fits(field.type, to.fields()[*index].type);
  });
}

[[noreturn]] void Mismatch(const Location& location, Explanation explanation) {
  throw Error(codes::kSchemaMismatch, location, std::move(explanation));
}

ExprPtr Store(const ExprPtr& value, const sql::ColumnDefinition& column, const DataType& type) {
  if (Fits(value->type, type)) return ConvertByName(value, type, column.name.location);
  Mismatch(
      column.name.location,
      {.cause = fmt::format("the column '{}' is declared {}, but its value is {}",
                            Printable(column.name.text), type.ToString(), value->type.ToString()),
       .remedy = "cast it in the query, or change the declaration"});
}

void RequireDeclared(const PlanPtr& rows, const pipeline::Dataset& dataset, const Schema& schema,
                     const Location& location) {
  const std::vector<std::string> rescued = RescuedColumns(rows);
  for (const Field& given : VisibleSchema(*rows)) {
    // What was rescued into a column that the table lacks goes to its quarantine.
    if (FindField(schema, given.name) ||
        std::count(rescued.begin(), rescued.end(), given.name) > 0) {
      continue;
    }
    Mismatch(location,
             {.cause = fmt::format("the query gives a column '{}' that '{}' does not declare",
                                   Printable(given.name), dataset.label),
              .remedy = DidYouMean(given.name, FieldNames(schema),
                                   "declare it, or leave it out of the query")});
  }
}

plan::Session WithAnsiMode(plan::Session session) {
  session.settings.ansi = true;
  return session;
}

/// Builds the rows of a table with a declared schema, one kind of column at a time.
class DeclaredRows {
 public:
  DeclaredRows(PlanPtr rows, const pipeline::Dataset& dataset, const Context& context)
      : rows_(std::move(rows)), dataset_(dataset), session_(context.SessionIn(dataset.defaults)) {}

  FittedRows Build(const Schema& schema, const std::map<std::string, std::int64_t>& next_identity) {
    const StoreScope scope(session_);
    std::vector<plan::NamedExpr> plain;
    for (const sql::ColumnDefinition& column : dataset_.definition.columns) {
      const DataType& type = schema[FindField(schema, column.name.text).value()].type;
      plain.push_back({column.name.text, Store(ValueOf(column, next_identity), column, type)});
    }
    for (const Column& column : rows_->output) {
      if (column.hidden && !FindField(schema, column.name))
        plain.push_back({column.name, Ref(column), true});
    }
    const PlanPtr stored = plan::MakeProject(rows_, plain);

    std::vector<plan::NamedExpr> whole;
    for (const Column& column : stored->output)
      whole.push_back({column.name, Ref(column), column.hidden});
    for (std::size_t i = 0; i < dataset_.definition.columns.size(); ++i) {
      const sql::ColumnDefinition& column = dataset_.definition.columns[i];
      if (column.generated && !IsGiven(column)) whole[i].expr = Generate(column, *stored);
    }
    FittedRows fitted{.plan = ArrangeColumns(plan::MakeProject(stored, whole), schema, true)};
    for (const sql::ColumnDefinition& column : dataset_.definition.columns)
      AddRules(column, fitted);
    return fitted;
  }

 private:
  [[nodiscard]] bool IsGiven(const sql::ColumnDefinition& column) const {
    return FindShown(*rows_, column.name.text) != nullptr;
  }

  ExprPtr ValueOf(const sql::ColumnDefinition& column,
                  const std::map<std::string, std::int64_t>& next_identity) {
    if (const Column* given = FindShown(*rows_, column.name.text)) {
      if (!column.identity || !column.identity->always) return Ref(*given);
      Mismatch(column.name.location,
               {.cause = fmt::format("the query gives the identity column '{}'", given->name),
                .remedy = "leave it out, or declare it GENERATED BY DEFAULT AS IDENTITY"});
    }
    if (column.identity) {
      const auto next = next_identity.find(ToLower(column.name.text));
      return Number(next == next_identity.end() ? column.identity->start : next->second,
                    column.identity->step);
    }
    if (column.default_value) {
      return plan::ResolveRowExpression(column.default_value->expr, {}, {}, session_);
    }
    if (column.not_null && !column.generated) {
      Mismatch(column.name.location,
               {.cause = fmt::format("the query gives no value for the NOT NULL column '{}'",
                                     Printable(column.name.text)),
                .remedy = "select it, or give it a DEFAULT"});
    }
    return plan::NullOf(TypeKind::kNull);
  }

  ExprPtr Number(std::int64_t first, std::int64_t step) {
    Column counter = plan::NewColumn("_weir_row_number", TypeKind::kLong);
    counter.hidden = true;
    std::vector<Column> output = rows_->output;
    output.push_back(counter);
    const ExprPtr count = plan::MakeExpr(
        plan::WindowCall{
            .function = {.name = "count"},
            .frame = plan::Frame{.start = {plan::FrameBound::Kind::kUnboundedPreceding}}},
        TypeKind::kLong);
    rows_ = plan::MakePlan(plan::Window{{count}}, {rows_}, std::move(output));
    const ExprPtr earlier = MakeCall("-", {Ref(counter), plan::LongLiteral(1)});
    return MakeCall("+",
                    {plan::LongLiteral(first), MakeCall("*", {earlier, plan::LongLiteral(step)})});
  }

  /// Over the table's columns in `rows`, generated ones aside.
  [[nodiscard]] ExprPtr Generate(const sql::ColumnDefinition& column,
                                 const plan::Plan& rows) const {
    std::vector<Column> usable;
    for (const sql::ColumnDefinition& other : dataset_.definition.columns) {
      if (!other.generated) usable.push_back(*FindShown(rows, other.name.text));
    }
    return Store(plan::ResolveRowExpression(column.generated->expr, usable, {}, session_), column,
                 FindShown(rows, column.name.text)->type);
  }

  void AddRules(const sql::ColumnDefinition& column, FittedRows& fitted) const {
    const ExprPtr value = Ref(*FindShown(*fitted.plan, column.name.text));
    const Location& location = column.name.location;
    if (column.not_null) {
      fitted.rules.push_back({column.name.text + " NOT NULL",
                              MakeCall("isnotnull", {value}, location),
                              engine::Rule::Action::kFail});
    }
    if (column.generated && IsGiven(column)) {
      fitted.rules.push_back(
          {fmt::format("{} GENERATED ALWAYS AS ({})", column.name.text, column.generated->text),
           MakeCall("<=>", {value, Generate(column, *fitted.plan)}, location),
           engine::Rule::Action::kFail});
    }
  }

  PlanPtr rows_;
  const pipeline::Dataset& dataset_;
  plan::Session session_;
};

}  // namespace

StoreScope::StoreScope(const plan::Session& session) : SessionScope(WithAnsiMode(session)) {}

ExprPtr ConvertByName(const ExprPtr& value, const DataType& type, const Location& location) {
  if (!FieldsDiffer(value->type, type)) return plan::MakeCast(value, type, location);
  ExprPtr converted;
  if (type.Is(TypeKind::kArray)) {
    converted = ConvertEach("transform", value, 0, type.element(), location);
  } else if (type.Is(TypeKind::kMap)) {
    converted = ConvertEach("transform_keys", value, 0, type.key(), location);
    converted = ConvertEach("transform_values", converted, 1, type.value(), location);
  } else {
    std::vector<ExprPtr> fields;
    for (const Field& field : type.fields()) {
      fields.push_back(plan::StringLiteral(field.name));
      fields.push_back(
          FindField(value->type.fields(), field.name)
              ? ConvertByName(ResolveField(value, field.name, location), field.type, location)
              : plan::NullOf(field.type));
    }
    converted = MakeCall("if", {MakeCall("isnull", {value}), plan::NullOf(type),
                                MakeCall("named_struct", std::move(fields), location)});
  }
  return plan::MakeCast(converted, type, location);
}

PlanPtr Arrange(const PlanPtr& plan, const Schema& schema) {
  return ArrangeColumns(plan, schema, false);
}

PlanPtr NameViewColumns(const PlanPtr& plan, const std::vector<sql::ColumnDefinition>& columns) {
  if (columns.empty()) return plan;
  const Schema given = VisibleSchema(*plan);
  std::size_t named = 0;
  bool moved = false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto index = FindField(given, columns[i].name.text);
    named += index ? 1 : 0;
    moved = moved || (index && *index != i);
  }
  const bool by_name = named == columns.size();
  if (columns.size() != given.size() || (moved && !by_name)) {
    Mismatch(columns.front().name.location,
             {.cause = "the column list does not match the query's columns: " +
                       ListNames(FieldNames(given)),
              .remedy = "list each of them once, or give them the listed names with AS"});
  }
  std::vector<plan::NamedExpr> renamed;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const sql::ColumnDefinition& column = columns[i];
    const ExprPtr value = Ref(by_name ? *FindShown(*plan, column.name.text) : plan->output[i]);
    renamed.push_back({column.name.text, column.type ? Store(value, column, *column.type) : value});
  }
  return plan::MakeProject(plan, renamed);
}

void RequireStorableNames(const plan::Plan& plan, const Location& location) {
  std::set<std::string> seen;
  for (const Field& field : VisibleSchema(plan)) {
    if (ToLower(field.name).starts_with("_weir_")) {
      throw Error(codes::kInvalidName, location,
                  {.cause = fmt::format("the name of the column '{}' is kept for weir",
                                        Printable(field.name)),
                   .remedy = "rename it with AS, or leave it out with * EXCEPT (...)"});
    }
    if (seen.insert(ToLower(field.name)).second) continue;
    throw Error(codes::kDuplicateName, location,
                {.cause = fmt::format("the table would have two columns called '{}'",
                                      Printable(field.name)),
                 .remedy = "rename one with AS, or leave one out with * EXCEPT (...)"});
  }
}

Schema DeclaredSchema(const sql::CreateDataset& definition) {
  Schema schema;
  for (const sql::ColumnDefinition& column : definition.columns) {
    if (!column.type) return {};
    schema.push_back({column.name.text, *column.type});
  }
  return schema;
}

const Field& RequireField(const Schema& schema, const sql::Identifier& name,
                          std::string_view owner) {
  if (const auto index = FindField(schema, name.text)) return schema[*index];
  throw Error(codes::kUnknownColumn, name.location,
              {.cause = fmt::format("{} has no column '{}'", owner, Printable(name.text)),
               .remedy = DidYouMean(name.text, FieldNames(schema),
                                    "it has " + ListNames(FieldNames(schema)))});
}

FittedRows ComputeColumns(const PlanPtr& rows, const pipeline::Dataset& dataset,
                          const Schema& schema,
                          const std::map<std::string, std::int64_t>& next_identity,
                          const Context& context) {
  if (dataset.definition.columns.empty()) return {.plan = ArrangeColumns(rows, schema, true)};
  return DeclaredRows(rows, dataset, context).Build(schema, next_identity);
}

FittedRows FitToTable(const PlanPtr& rows, const pipeline::Dataset& dataset, const Schema& schema,
                      const std::map<std::string, std::int64_t>& next_identity,
                      const Context& context, const Location& location) {
  if (!dataset.definition.columns.empty()) RequireDeclared(rows, dataset, schema, location);
  FittedRows fitted = ComputeColumns(rows, dataset, schema, next_identity, context);
  const std::vector<engine::Rule> expectations =
      ResolveExpectations(dataset, fitted.plan->output, context);
  fitted.rules.insert(fitted.rules.begin(), expectations.begin(), expectations.end());
  return fitted;
}

}  // namespace weir::flows
