// PIVOT and UNPIVOT.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

constexpr std::size_t kMaxPivotColumns = 10'000;

std::optional<std::string> AliasOf(const sql::Expr& expr) {
  const auto* alias = std::get_if<sql::Alias>(&expr.node);
  return alias != nullptr ? std::optional(alias->names.front().text) : std::nullopt;
}

/// The visible columns of `scope` that are not `used`.
Scope OtherColumns(const Scope& scope, const std::set<ColumnId>& used) {
  Scope others;
  for (const ScopeColumn& entry : scope.columns()) {
    if (!entry.column.hidden && !used.contains(entry.column.id)) others.Add(entry);
  }
  return others;
}

/// Builds one aggregation, in which each value has its own filtered copy of each aggregate.
class PivotBuilder {
 public:
  PivotBuilder(Resolver& resolver, const Environment& environment, const Relation& input,
               const sql::Pivot& pivot)
      : resolver_(resolver),
        environment_(environment),
        input_(input),
        binder_(resolver, environment, input.scope, &state_),
        column_(binder_.Bind(*pivot.column, {.name = "PIVOT"})) {
    RequireComparable(column_->type, "PIVOT", pivot.column->location);
    for (const sql::ExprPtr& aggregate : pivot.aggregates) AddMeasure(aggregate);
  }

  void AddValue(const sql::ExprPtr& written) {
    const auto* alias = std::get_if<sql::Alias>(&written->node);
    const Location& location = written->location;
    const ExprPtr value =
        resolver_.Fold(alias != nullptr ? alias->expr : written, "a value of PIVOT", environment_);
    const ExprPtr wanted = resolver_.Evaluate(MakeCast(value, column_->type, location));
    const ExprPtr matches = MakeCall("<=>", {column_, wanted}, location);
    const std::string label = AliasOf(*written).value_or(
        FormatValue(value->As<Literal>()->value, value->type, SessionZone()));
    for (const NamedExpr& measure : measures_) {
      cells_.push_back(Cell(measure.expr, matches));
      cell_columns_.push_back(NewColumn(measures_.size() == 1 ? label : label + "_" + measure.name,
                                        measure.expr->type));
    }
  }

  Relation Build(const Location& location) {
    std::set<ColumnId> used;
    for (const ColumnId id : FreeColumns(column_)) used.insert(id);
    for (const DerivedColumns::Entry& entry : state_.derived.entries()) {
      for (const ColumnId id : FreeColumns(entry.definition)) used.insert(id);
    }
    Scope scope = OtherColumns(input_.scope, used);
    Aggregate aggregate;
    std::vector<Column> output;
    for (const Column& key : scope.Visible()) {
      if (!used.insert(key.id).second) continue;
      RequireComparable(key.type, "PIVOT", location);
      aggregate.keys.push_back(Ref(key));
      output.push_back(key);
    }
    for (const DerivedColumns::Entry& entry : filtered_.entries()) {
      aggregate.aggregates.push_back(entry.definition);
      output.push_back(entry.column);
    }
    scope.Append(Scope(cell_columns_, {}));
    const PlanPtr groups = MakePlan(std::move(aggregate), {input_.plan}, output, location);
    return {Extend(groups, cell_columns_, cells_), std::move(scope)};
  }

 private:
  void AddMeasure(const sql::ExprPtr& written) {
    const sql::Expr& expr = WithoutAlias(written);
    const ExprPtr value = binder_.Bind(expr, {.name = "PIVOT", .aggregates = true});
    for (const ColumnId id : FreeColumns(value)) {
      if (const Column* column = input_.scope.WithId(id)) {
        throw Invalid(expr.location, fmt::format("PIVOT does not aggregate '{}'", column->name),
                      fmt::format("write an aggregate, such as max({})", column->name));
      }
    }
    measures_.push_back({AliasOf(*written).value_or(binder_.NameOf(expr)), value});
    all_numbers_ = all_numbers_ && (value->type.IsNumeric() || value->type.Is(TypeKind::kBoolean));
  }

  // Spark has two plans. When all measures are numbers, a value without rows gives NULL. Otherwise
  // it gives what the measure makes of no rows, and first and last skip NULLs.
  ExprPtr Cell(const ExprPtr& measure, const ExprPtr& matches) {
    ExprPtr cell = Rewrite(measure, [&](const ExprPtr& part) -> ExprPtr {
      const auto* ref = part->As<ColumnRef>();
      const auto* entry = ref != nullptr ? state_.derived.Find(ref->id) : nullptr;
      if (entry == nullptr) return nullptr;
      AggregateCall call = *entry->definition->As<AggregateCall>();
      call.filter = call.filter ? MakeCall("and", {matches, call.filter}) : matches;
      if (!all_numbers_ && (call.name == "first" || call.name == "last")) call.ignore_nulls = true;
      return Share(std::move(call), part->type, part->location);
    });
    if (!all_numbers_ || IsNullWithoutRows(*measure)) return cell;
    const ExprPtr count = Share({.name = "count", .filter = matches}, TypeKind::kLong, {});
    return MakeCall("case", {MakeCall(">", {count, LongLiteral(0)}), cell});
  }

  [[nodiscard]] bool IsNullWithoutRows(const Expr& measure) const {
    const auto* ref = measure.As<ColumnRef>();
    const auto* entry = ref != nullptr ? state_.derived.Find(ref->id) : nullptr;
    return entry != nullptr &&
           entry->definition->As<AggregateCall>()->name.find("count") == std::string::npos;
  }

  ExprPtr Share(AggregateCall call, const DataType& type, const Location& location) {
    return filtered_.Share(DerivedColumns::Kind::kAggregate,
                           MakeExpr(std::move(call), type, location));
  }

  Resolver& resolver_;
  const Environment& environment_;
  const Relation& input_;
  SelectState state_;
  Binder binder_;
  ExprPtr column_;
  std::vector<NamedExpr> measures_;
  bool all_numbers_ = true;
  DerivedColumns filtered_;
  std::vector<ExprPtr> cells_;
  std::vector<Column> cell_columns_;
};

Column UnpivotedColumn(const sql::Name& name, const Scope& scope) {
  const std::optional<Match> match = scope.Find(name);
  if (!match) throw scope.Unknown(name);
  if (match->part + 1 == name.parts.size()) return match->column;
  throw Invalid(name.location, "UNPIVOT takes whole columns, not fields",
                "select the field as a column in a subquery");
}

/// The types of the value columns. As in VALUES, text is never read as another type.
std::vector<DataType> UnpivotedTypes(const sql::Unpivot& unpivot, const Scope& scope) {
  std::vector<DataType> types(unpivot.value_columns.size());
  for (const sql::Unpivot::Group& group : unpivot.groups) {
    if (group.columns.size() != types.size()) {
      throw Invalid(group.columns.front().location,
                    fmt::format("UNPIVOT has {}, but this gives {}",
                                Count(std::ssize(types), "value column"), group.columns.size()),
                    "name one column for each");
    }
    for (std::size_t i = 0; i < types.size(); ++i) {
      const sql::Name& name = group.columns[i];
      types[i] =
          WidenWithoutText(types[i], UnpivotedColumn(name, scope).type, "UNPIVOT", name.location);
    }
  }
  return types;
}

}  // namespace

Relation Resolver::ResolveNode(const sql::Pivot& pivot, Place place) {
  if (pivot.values.size() * pivot.aggregates.size() > kMaxPivotColumns) {
    throw Error(
        codes::kLimitExceeded, place.location,
        {.cause = fmt::format("PIVOT makes over {} columns", WithThousands(kMaxPivotColumns)),
         .remedy = "keep the values as rows, with GROUP BY"});
  }
  const Relation input = Resolve(*pivot.input, place.environment);
  const auto builder = std::make_unique<PivotBuilder>(*this, place.environment, input, pivot);
  for (const sql::ExprPtr& value : pivot.values) builder->AddValue(value);
  return builder->Build(place.location);
}

Relation Resolver::ResolveNode(const sql::Unpivot& unpivot, Place place) {
  const Relation input = Resolve(*unpivot.input, place.environment);
  const std::vector<DataType> types = UnpivotedTypes(unpivot, input.scope);
  std::set<ColumnId> used;
  std::vector<ExprPtr> rows;
  for (const sql::Unpivot::Group& group : unpivot.groups) {
    std::vector<ExprPtr> fields = {StringLiteral("label"), nullptr};
    std::vector<std::string> names;
    for (const sql::Name& name : group.columns) {
      const Column column = UnpivotedColumn(name, input.scope);
      used.insert(column.id);
      fields.push_back(StringLiteral(fmt::format("value{}", names.size())));
      fields.push_back(MakeCast(Ref(column), types[names.size()], name.location));
      names.push_back(name.parts.back());
    }
    fields[1] = StringLiteral(group.label ? group.label->text : weir::Join(names, "_"));
    rows.push_back(MakeCall("named_struct", std::move(fields), place.location));
  }
  Generator generator{.rows = MakeCall("array", std::move(rows), place.location),
                      .columns = {NewColumn(unpivot.label_column.text, TypeKind::kString)},
                      .location = place.location};
  ExprPtr has_value;
  for (std::size_t i = 0; i < types.size(); ++i) {
    generator.columns.push_back(NewColumn(unpivot.value_columns[i].text, types[i]));
    const ExprPtr present = MakeCall("isnotnull", {Ref(generator.columns.back())});
    has_value = has_value ? MakeCall("or", {has_value, present}) : present;
  }
  Relation result{ApplyGenerator(input.plan, generator), OtherColumns(input.scope, used)};
  result.scope.Append(Scope(generator.columns, {}));
  if (!unpivot.include_nulls) result.plan = MakeFilter(result.plan, has_value);
  return result;
}

}  // namespace weir::plan::resolve
