#include "flows/views/keyed_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/removal.h"
#include "flows/views/table_changes.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::views {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

/// From here on, marking rows as deleted is cheaper than writing their files again.
constexpr std::int64_t kFewestRowsForVectors = 50'000;

/// Delta has no intervals and no untyped NULLs, so they are stored as text.
Columns StoredColumns(const Keyed& keyed) {
  Columns columns = Positional(keyed.top->output);
  for (plan::Column& column : columns) {
    if (column.type.IsInterval() || column.type.Is(TypeKind::kNull))
      column.type = TypeKind::kString;
  }
  return columns;
}

Schema StoredSchema(const Keyed& keyed) {
  Schema schema;
  for (const plan::Column& column : StoredColumns(keyed))
    schema.push_back({column.name, column.type});
  return schema;
}

/// The first columns of `rows`, cast to `columns`.
plan::Project Converted(const PlanPtr& rows, const Columns& columns) {
  plan::Project project;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const DataType& type = columns[i].type;
    project.exprs.push_back(type.Is(TypeKind::kNull)
                                ? plan::NullOf(type)
                                : plan::MakeCast(Ref(rows->output[i]), type, {}));
  }
  return project;
}

PlanPtr CastAs(const PlanPtr& rows, const Columns& columns) {
  return plan::MakePlan(Converted(rows, columns), {rows}, columns);
}

ExprPtr SameKeys(const Columns& columns, const PlanPtr& keys) {
  ExprPtr same;
  for (std::size_t i = 0; i < columns.size(); ++i)
    same = Both(same, MakeCall("<=>", {Ref(columns[i]), Ref(keys->output[i])}));
  return same;
}

/// The least and the greatest of each column of `keys`, by which the engine passes over row groups
/// and partitions. They are NULL where a column has a NULL, or is of a type that has no bounds.
Row BoundsOf(engine::Engine& engine, const PlanPtr& keys) {
  std::vector<std::string> bounds;
  for (const plan::Column& key : keys->output) {
    for (const char* function : {"min", "max"}) {
      bounds.push_back(
          key.type.IsNested() || key.type.IsFloating() || key.type.IsInterval()
              ? "NULL"
              : fmt::format("if(count({0}) = count(*), {1}({0}), NULL)", key.name, function));
    }
  }
  return Collect(engine,
                 InternalQuery(fmt::format("SELECT {}, count(*) FROM t", Join(bounds, ", ")),
                               {{"t", keys}}))
      .at(0);
}

PlanPtr WithinBounds(PlanPtr rows, const Columns& columns, const Row& bounds) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (bounds[2 * i].IsNull()) continue;
    const DataType& type = columns[i].type;
    rows = plan::MakeFilter(
        rows, MakeCall("between", {Ref(columns[i]), plan::MakeLiteral(bounds[2 * i], type),
                                   plan::MakeLiteral(bounds[(2 * i) + 1], type)}));
  }
  return rows;
}

PlanPtr Rebuilt(const PlanPtr& node, const PlanPtr& core, const std::vector<PlanPtr>& inputs) {
  return WithInputs(node,
                    node == core ? inputs : std::vector{Rebuilt(node->inputs[0], core, inputs)});
}

/// The keys, and then each function over the rows that came, as p<i>, and that went, as m<i>.
PlanPtr Differences(const Keyed& keyed, const Change& change) {
  const plan::Aggregate& original = *keyed.core->As<plan::Aggregate>();
  const plan::Column is_added = plan::NewColumn("is_added", TypeKind::kBoolean);
  plan::Aggregate both{.keys = original.keys};
  Columns output = Positional(keyed.keys);
  for (std::size_t i = 0; i < original.aggregates.size(); ++i) {
    const plan::Expr& function = *original.aggregates[i];
    for (const bool came : {true, false}) {
      plan::AggregateCall call = *function.As<plan::AggregateCall>();
      call.filter = Both(call.filter, came ? Ref(is_added) : MakeCall("not", {Ref(is_added)}));
      both.aggregates.push_back(plan::MakeExpr(std::move(call), function.type, function.location));
      output.push_back(plan::NewColumn(fmt::format("{}{}", came ? 'p' : 'm', i), function.type));
    }
  }
  return plan::MakePlan(std::move(both), {change.Signed(is_added)}, output);
}

/// SQL for the groups of `d`, the Differences, given their rows `o`: the node's columns, and then
/// `is_stale` if an extreme may have gone.
std::string AdjustedSql(const Keyed& keyed) {
  const std::vector<ExprPtr>& functions = keyed.core->As<plan::Aggregate>()->aggregates;
  const std::size_t keys = keyed.keys.size();
  const auto total = [&](std::size_t i) {
    const std::string type = functions[i]->type.ToString();
    return fmt::format(
        "CAST(CAST(coalesce(o.c{0}, 0) - coalesce(m{1}, 0) AS {2}) + coalesce(p{1}, 0) AS {2})",
        keys + i, i, type);
  };
  std::vector<std::string> items;
  std::vector<std::string> same;
  std::vector<std::string> sound;
  for (std::size_t i = 0; i < keys; ++i) {
    items.push_back(fmt::format("d.c{}", i));
    same.push_back(fmt::format("d.c{0} <=> o.c{0}", i));
  }
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const std::string& name = functions[i]->As<plan::AggregateCall>()->name;
    std::string value = total(i);
    if (name == "sum")
      value = fmt::format("if({} > 0, {}, NULL)", total(keyed.counts->at(i)), value);
    if (name == "min" || name == "max") {
      value = fmt::format("{}(o.c{}, p{})", name == "min" ? "least" : "greatest", keys + i, i);
      sound.push_back(fmt::format("(m{0} IS NULL OR NOT m{0} <=> {1})", i, value));
    }
    items.push_back(fmt::format("{} AS c{}", value, keys + i));
  }
  return fmt::format("SELECT {}, NOT {} AS is_stale FROM d LEFT JOIN o ON {} WHERE {}",
                     Join(items, ", "), AllOf(sound), AllOf(same),
                     keys == 0 ? "true" : total(0) + " > 0");
}

}  // namespace

bool IsStorable(const Keyed& keyed) {
  try {
    delta::Commit commit;
    delta::Reshape({}, {.schema = StoredSchema(keyed)}, commit);
    return true;
  } catch (const Error& error) {
    if (!error.Is(codes::kUnsupported) && !error.Is(codes::kInvalidTable)) throw;
    return false;
  }
}

KeyedStore::KeyedStore(const Keyed& keyed, PartWriter& part, InputRows inputs)
    : keyed_(keyed), part_(part), engine_(part.io().engine), inputs_(std::move(inputs)) {}

void KeyedStore::Fill() {
  Reshape();
  Put(Rebuilt(keyed_.top, keyed_.core, inputs_()));
}

Change KeyedStore::Update(const std::vector<Change>& changes) {
  if (std::ranges::all_of(changes, &Change::IsEmpty)) return {};
  Reshape();
  if (keyed_.counts) return Adjust(changes[0]);
  std::vector<PlanPtr> touched;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (changes[i].IsEmpty()) continue;
    // The constant stands in for the keys where there are none.
    touched.push_back(Extend(Select(changes[i].Touched(), keyed_.input_keys[i]),
                             {plan::BoolLiteral(true)},
                             {plan::NewColumn("row", TypeKind::kBoolean)}));
  }
  const PlanPtr all = Concat(touched, Positional(touched[0]->output));
  const PlanPtr keys = Computed(engine_, plan::MakePlan(plan::Distinct{}, {all}, all->output));
  if (!keys) return {};
  PlanPtr old = Take(keys);
  return {Put(Recompute(keys)), std::move(old)};
}

PlanPtr KeyedStore::Now() const {
  std::vector<delta::DataFile> files = part_.KeptFiles();
  files.insert(files.end(), part_.added().begin(), part_.added().end());
  return CastAs(part_.Scan(files), keyed_.top->output);
}

PlanPtr KeyedStore::Before() const {
  return CastAs(delta::Scan(part_.io(), part_.base(), part_.base().files, {}), keyed_.top->output);
}

void KeyedStore::Reshape() {
  delta::TableShape shape{.schema = StoredSchema(keyed_)};
  if (EstimateRows(part_.KeptFiles()) >= kFewestRowsForVectors)
    shape.properties[delta::kDeletionVectorsProperty] = "true";
  part_.Reshape(shape);
}

Change KeyedStore::Adjust(const Change& change) {
  const PlanPtr differences = Computed(engine_, Differences(keyed_, change));
  if (!differences) return {};
  const Columns& columns = keyed_.top->output;
  PlanPtr old = Take(differences);
  const PlanPtr earlier = CastAs(old ? old : part_.Scan({}), Positional(columns));
  PlanPtr groups = InternalQuery(AdjustedSql(keyed_), {{"d", differences}, {"o", earlier}});
  if (!change.removed) return {Put(groups), std::move(old)};

  const ExprPtr is_stale = ColumnOf(groups, "is_stale");
  const PlanPtr stale = Computed(engine_, plan::MakeFilter(groups, is_stale));
  groups = As(plan::MakeFilter(groups, MakeCall("not", {is_stale})), columns);
  return {Put(Concat({groups, stale ? Recompute(stale) : nullptr}, columns)), std::move(old)};
}

PlanPtr KeyedStore::Recompute(const PlanPtr& keys) const {
  std::vector<PlanPtr> inputs = inputs_();
  if (keyed_.keys.empty()) return Rebuilt(keyed_.top, keyed_.core, inputs);
  const PlanPtr wanted = As(keys, Positional(keyed_.keys));
  const Row bounds = BoundsOf(engine_, wanted);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Columns& columns = keyed_.input_keys[i];
    inputs[i] =
        SemiJoin(WithinBounds(inputs[i], columns, bounds), wanted, SameKeys(columns, wanted));
  }
  return Rebuilt(keyed_.top, keyed_.core, inputs);
}

PlanPtr KeyedStore::Take(const PlanPtr& keys) {
  const Columns& columns = keyed_.top->output;
  const Materialized taken = RemoveRows(part_, [&](const PlanPtr& rows) {
    const std::vector<ExprPtr> values = Converted(rows, columns).exprs;
    ExprPtr same;
    for (std::size_t i = 0; i < keyed_.keys.size(); ++i) {
      const auto key = std::ranges::find(columns, keyed_.keys[i].id, &plan::Column::id);
      same = Both(same, MakeCall("<=>", {values[key - columns.begin()], Ref(keys->output[i])}));
    }
    return same ? SemiJoin(rows, keys, same) : rows;
  });
  return taken.rows == 0 ? nullptr : CastAs(taken.plan, columns);
}

PlanPtr KeyedStore::Put(const PlanPtr& rows) {
  const Columns& columns = keyed_.top->output;
  if (part_.Append(CastAs(rows, StoredColumns(keyed_))) == 0) return nullptr;
  return CastAs(part_.Scan(part_.added()), columns);
}

}  // namespace weir::flows::views
