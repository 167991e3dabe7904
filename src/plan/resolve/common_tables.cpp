#include "plan/resolve/common_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/inspect.h"

namespace weir::plan::resolve {
namespace {

// Spark's defaults.
constexpr std::int64_t kMaxRecursionLevel = 100;
constexpr std::int64_t kMaxRecursionRows = 1'000'000;

/// Turns a Reference into a plain renaming of its input.
void Inline(Plan& use) {
  Project project;
  for (const Column& column : use.inputs.front()->output) project.exprs.push_back(Ref(column));
  use.node = std::move(project);
}

template <class Predicate>
CommonTable* FindTableThat(const Environment& environment, Predicate is_wanted) {
  for (const Environment* level = &environment; level != nullptr; level = level->parent) {
    if (level->tables == nullptr) continue;
    const auto found = std::ranges::find_if(*level->tables, is_wanted);
    if (found != level->tables->end()) return &*found;
  }
  return nullptr;
}

bool SeesOuterColumns(const Environment& environment) {
  return environment.columns != nullptr || environment.call != nullptr ||
         (environment.parent != nullptr && SeesOuterColumns(*environment.parent));
}

/// Whether `plan` reads the levels of a Recursion that it does not hold.
bool ReadsOuterLevels(const PlanPtr& plan) {
  std::set<std::int64_t> open;
  ForEachNode(plan, [&](const Plan& node) {
    if (const auto* rows = node.As<PreviousRows>()) open.insert(rows->recursion);
    if (const auto* recursion = node.As<Recursion>()) open.erase(recursion->id);
  });
  return !open.empty();
}

bool IsCorrelated(const PlanPtr& plan, const Environment& environment) {
  const auto is_open = [](const CommonTable& table) { return !table.plan && table.reads_itself; };
  return (SeesOuterColumns(environment) && !FreeColumns(plan).empty()) ||
         (FindTableThat(environment, is_open) != nullptr && ReadsOuterLevels(plan));
}

const sql::SetOperation* UnionOf(const sql::Relation& query) {
  if (const auto* with = std::get_if<sql::With>(&query.node)) return UnionOf(*with->body);
  const auto* operation = std::get_if<sql::SetOperation>(&query.node);
  return operation != nullptr && operation->kind == sql::SetKind::kUnion ? operation : nullptr;
}

Relation UsePreviousRows(CommonTable& table, const Location& location) {
  if (!table.anchor || !table.levels->all) {
    throw Invalid(location, fmt::format("'{}' cannot read itself here", table.name),
                  fmt::format("write it as first rows UNION ALL a query of '{}'", table.name));
  }
  table.reads_itself = true;
  const std::vector<Column> columns =
      Rename(NewColumns(VisibleSchema(*table.anchor)), table.definition->columns);
  return {MakePlan(PreviousRows{table.recursion}, {}, columns, location),
          Scope(columns, {table.name})};
}

/// Whether what `node` makes of that input depends on more than each row by itself.
bool NeedsAllRows(const Plan& node, std::size_t input) {
  if (const auto* join = node.As<Join>()) {
    if (join->kind == JoinKind::kInner) return false;
    return join->kind == JoinKind::kFull || (input == 0) == (join->kind == JoinKind::kRight);
  }
  return node.As<Aggregate>() != nullptr || node.As<Window>() != nullptr ||
         node.As<Sort>() != nullptr;
}

bool IsStreamScan(const Plan& node) {
  const auto* table = node.As<TableScan>();
  const auto* files = node.As<FileScan>();
  return (table != nullptr && table->streaming) || (files != nullptr && files->streaming);
}

void CheckRecursion(const PlanPtr& plan, const CommonTable& table) {
  const auto refuse = [&](std::string_view what, std::string remedy) {
    throw Error(codes::kUnsupported, plan->location,
                {.cause = fmt::format("a recursive query cannot read {}", what),
                 .remedy = std::move(remedy)});
  };
  if (!FreeColumns(plan).empty() || ReadsOuterLevels(plan)) {
    refuse("a query around it", "compute it for all rows in a WITH of its own, and join that");
  }
  std::set<const Plan*> readers;
  ForEachNode(plan, [&](const Plan& node) {
    if (IsStreamScan(node)) refuse("a stream", "use a materialized view, without STREAM");
    const auto* rows = node.As<PreviousRows>();
    if (rows != nullptr && rows->recursion == table.recursion) readers.insert(&node);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!readers.contains(node.inputs[i].get())) continue;
      readers.insert(&node);
      if (!NeedsAllRows(node, i)) continue;
      throw Invalid(
          node.location,
          fmt::format("'{}' cannot group, sort, rank or outer-join its own rows", table.name),
          "do that in the query that reads it");
    }
  });
}

using PlanMemo = std::unordered_map<const Plan*, PlanPtr>;

/// A copy of `plan` with `edit` applied to each Recursion that is reached through nodes that
/// `pass`.
template <class Pass, class Edit>
PlanPtr EditRecursions(const PlanPtr& plan, const Pass& pass, const Edit& edit, PlanMemo& done) {
  if (const auto found = done.find(plan.get()); found != done.end()) return found->second;
  if (const auto* recursion = plan->As<Recursion>()) {
    return done[plan.get()] =
               MakePlan(edit(*recursion), plan->inputs, plan->output, plan->location);
  }
  if (plan->As<Reference>() == nullptr && !pass(*plan)) return plan;
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : plan->inputs)
    inputs.push_back(EditRecursions(input, pass, edit, done));
  return done[plan.get()] = inputs == plan->inputs
                                ? plan
                                : MakePlan(plan->node, inputs, plan->output, plan->location);
}

}  // namespace

CommonTable* FindCommonTable(const sql::Name& name, const Environment& environment) {
  if (name.parts.size() != 1) return nullptr;
  return FindTableThat(environment, [&](const CommonTable& table) {
    return EqualsIgnoreCase(table.name, name.parts.front());
  });
}

CommonTable* FindRecursiveUnion(const sql::SetOperation& operation,
                                const Environment& environment) {
  return FindTableThat(environment,
                       [&](const CommonTable& table) { return table.levels == &operation; });
}

Relation Use(CommonTable& table, const Location& location) {
  if (!table.plan) return UsePreviousRows(table, location);
  const auto use = std::make_shared<Plan>(
      Plan{Reference{}, {table.plan}, NewColumns(VisibleSchema(*table.plan)), location});
  if (table.correlated) Inline(*use);
  table.uses.push_back(use);
  return {use, Scope(use->output, {table.name})};
}

PlanPtr MakeRecursion(const CommonTable& table, const PlanPtr& step, const Location& location) {
  const PlanPtr both = Combine(*table.levels, {table.anchor, step}, location);
  for (std::size_t i = 0; i < both->output.size(); ++i) {
    const Column& first = table.anchor->output[i];
    const DataType& wider = both->output[i].type;
    if (first.type == wider) continue;
    throw Error(codes::kTypeMismatch, location,
                {.cause = fmt::format("column {} of '{}' starts as {}, but its next level needs {}",
                                      i + 1, table.name, TypeName(first.type), TypeName(wider)),
                 .remedy = "CAST it to one type on both sides of the UNION ALL"});
  }
  const Recursion recursion{.id = table.recursion,
                            .max_level = table.definition->max_level.value_or(kMaxRecursionLevel),
                            .max_rows = kMaxRecursionRows};
  PlanPtr plan = MakePlan(recursion, both->inputs, both->output, location);
  CheckRecursion(plan, table);
  return plan;
}

PlanPtr StoppingAt(const PlanPtr& input, const Limit& limit) {
  if (!limit.count) return input;
  const auto stop = [&](Recursion recursion) {
    const std::int64_t room = std::numeric_limits<std::int64_t>::max() - limit.offset;
    recursion.max_rows = std::min(*limit.count, room) + limit.offset;
    recursion.stops = true;
    return recursion;
  };
  const auto keeps_rows = [](const Plan& node) {
    const auto* set = node.As<SetOperation>();
    return node.As<Project>() != nullptr ||
           (set != nullptr && set->kind == SetKind::kUnion && set->all);
  };
  PlanMemo done;
  return EditRecursions(input, keeps_rows, stop, done);
}

PlanPtr WithoutRowLimits(const PlanPtr& input) {
  const auto lift = [](Recursion recursion) {
    recursion.max_rows.reset();
    return recursion;
  };
  PlanMemo done;
  return EditRecursions(
      input, [](const Plan& node) { return node.As<Limit>() == nullptr; }, lift, done);
}

Relation Resolver::ResolveNode(const sql::With& with, Place place) {
  std::vector<CommonTable> tables;
  const Environment inner{.parent = &place.environment, .tables = &tables};
  for (const sql::CommonTable& definition : with.tables) {
    const sql::Identifier& name = definition.name;
    if (FindCommonTable({{name.text}}, {.tables = &tables}) != nullptr) {
      throw Invalid(name.location, fmt::format("WITH defines '{}' twice", name.text),
                    "rename one of them");
    }
    CommonTable table{.name = name.text, .definition = &definition};
    if (with.recursive) {
      CommonTable& itself = tables.emplace_back(table);
      itself.levels = UnionOf(*definition.query);
      itself.recursion = NewColumn("", {}).id;
    }
    table.plan = Finish(Requalify(Resolve(*definition.query, inner), name, definition.columns,
                                  /*keep_hidden=*/false));
    if (with.recursive) tables.pop_back();
    table.correlated = IsCorrelated(table.plan, inner);
    tables.push_back(std::move(table));
  }
  Relation body = Resolve(*with.body, inner);
  for (const CommonTable& table : tables) {
    if (table.uses.size() == 1) Inline(*table.uses.front());
  }
  return body;
}

}  // namespace weir::plan::resolve
