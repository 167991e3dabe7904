#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/relations.h"

namespace weir::plan::resolve {
namespace {

JoinKind KindOf(const sql::Join& join) {
  switch (join.kind) {
    case sql::JoinKind::kInner:
      return JoinKind::kInner;
    case sql::JoinKind::kLeft:
      return JoinKind::kLeft;
    case sql::JoinKind::kRight:
      return JoinKind::kRight;
    case sql::JoinKind::kFull:
      return JoinKind::kFull;
    case sql::JoinKind::kSemi:
      return JoinKind::kSemi;
    case sql::JoinKind::kAnti:
      break;
  }
  return JoinKind::kAnti;
}

bool KeepsRightColumns(JoinKind kind) { return kind != JoinKind::kSemi && kind != JoinKind::kAnti; }

PlanPtr MakeJoin(Join join, const PlanPtr& left, const PlanPtr& right, const Location& location) {
  std::vector<Column> output = left->output;
  if (KeepsRightColumns(join.kind)) {
    output.insert(output.end(), right->output.begin(), right->output.end());
  }
  // LATERAL explode(...) needs no join: the generator can run on the left rows themselves.
  const auto* generate = right->As<Generate>();
  const bool is_bare_generator = generate != nullptr && right->inputs.front()->output.empty() &&
                                 right->inputs.front()->As<Values>() != nullptr;
  if (join.lateral && is_bare_generator && join.kind == JoinKind::kInner) {
    const PlanPtr plan = MakePlan(*generate, {left}, std::move(output), right->location);
    return join.condition ? MakeFilter(plan, join.condition) : plan;
  }
  return MakePlan(std::move(join), {left, right}, std::move(output), location);
}

/// Computes each subquery of `condition` that needs only one side as a column of that side, since
/// a right or full join cannot be restated as a lateral one, which would give it both.
ExprPtr MoveSubqueriesToSides(const ExprPtr& condition, Relation& left, Relation& right) {
  return Rewrite(condition, [&](const ExprPtr& part) -> ExprPtr {
    if (part->As<Subquery>() == nullptr) return nullptr;
    const std::vector<ColumnId> ids = FreeColumns(part);
    const auto reads = [&](const Relation& side) {
      return std::any_of(ids.begin(), ids.end(), [&](ColumnId id) { return side.scope.Has(id); });
    };
    if (reads(left) && reads(right)) {
      throw Error(codes::kUnsupported, part->location,
                  {.cause = "in a right or full join, a subquery cannot use both sides",
                   .remedy = "join its table to one of the sides first"});
    }
    PlanPtr& side = reads(right) ? right.plan : left.plan;
    const Column column = NewColumn("subquery", part->type);
    side = Extend(side, {column}, {part});
    return Ref(column);
  });
}

/// A column that USING or NATURAL finds on both sides.
struct SharedKey {
  ScopeColumn left;
  ScopeColumn right;
  Location location;
};

/// The first visible column called `name`.
const ScopeColumn* FindKey(const Scope& scope, std::string_view name) {
  for (const ScopeColumn& entry : scope.columns()) {
    if (!entry.column.hidden && EqualsIgnoreCase(entry.column.name, name)) return &entry;
  }
  return nullptr;
}

const ScopeColumn& RequireKey(const Scope& scope, const sql::Identifier& name, const char* side) {
  if (const ScopeColumn* key = FindKey(scope, name.text)) return *key;
  const std::vector<std::string> names = ColumnNames(scope.Visible());
  throw Error(codes::kUnknownColumn, name.location,
              {.cause = fmt::format("the {} side of the join has no column '{}'", side, name.text),
               .remedy = DidYouMean(name.text, names, "use one of: " + ListNames(names))});
}

std::vector<SharedKey> SharedKeys(const sql::Join& join, const Scope& left, const Scope& right,
                                  const Location& location) {
  std::vector<SharedKey> keys;
  for (const sql::Identifier& name : join.using_columns) {
    keys.push_back(
        {RequireKey(left, name, "left"), RequireKey(right, name, "right"), name.location});
  }
  if (!join.natural) return keys;
  for (const ScopeColumn& entry : left.columns()) {
    const ScopeColumn* other = FindKey(right, entry.column.name);
    if (other != nullptr && FindKey(left, entry.column.name) == &entry) {
      keys.push_back({entry, *other, location});
    }
  }
  return keys;
}

ExprPtr CallOnBoth(const char* function, const SharedKey& key) {
  return MakeCall(function, {Ref(key.left.column), Ref(key.right.column)}, key.location);
}

/// Puts each key first and once, and then the other columns of the two sides.
Relation MergeKeys(const PlanPtr& joined, JoinKind kind, const std::vector<SharedKey>& keys,
                   const Scope& both) {
  Scope scope;
  std::vector<Column> merged_columns;
  std::vector<ExprPtr> merged_values;
  std::unordered_set<ColumnId> key_ids;
  for (const SharedKey& key : keys) {
    key_ids.insert({key.left.column.id, key.right.column.id});
    if (kind != JoinKind::kFull) {
      scope.Add(kind == JoinKind::kRight ? key.right : key.left);
      continue;
    }
    merged_values.push_back(CallOnBoth("coalesce", key));
    merged_columns.push_back(NewColumn(key.left.column.name, merged_values.back()->type));
    scope.Add({merged_columns.back()});
  }
  for (ScopeColumn entry : both.columns()) {
    if (key_ids.erase(entry.column.id) > 0) {
      if (scope.Has(entry.column.id)) continue;
      entry.merged_key = entry.column.hidden = true;
    }
    scope.Add(std::move(entry));
  }
  return {Extend(joined, merged_columns, merged_values), std::move(scope)};
}

}  // namespace

Relation Resolver::ResolveNode(const sql::Join& join, Place place) {
  Join node{.kind = KindOf(join), .lateral = join.lateral};
  if (join.lateral && node.kind != JoinKind::kInner && node.kind != JoinKind::kLeft) {
    throw Invalid(place.location, "LATERAL works only in inner, cross and left joins",
                  "change the kind of join, or remove LATERAL");
  }
  Relation left = Resolve(*join.left, place.environment);
  const Environment beside_left{.parent = &place.environment, .columns = &left.scope};
  Relation right = Resolve(*join.right, join.lateral ? beside_left : place.environment);

  Scope both = left.scope;
  both.Append(right.scope);
  const std::vector<SharedKey> keys = SharedKeys(join, left.scope, right.scope, place.location);
  if (join.condition) {
    node.condition =
        Binder(*this, place.environment, both).BindCondition(*join.condition, {.name = "ON"});
    if (node.kind == JoinKind::kRight || node.kind == JoinKind::kFull) {
      node.condition = MoveSubqueriesToSides(node.condition, left, right);
    }
  }
  for (const SharedKey& key : keys) {
    const ExprPtr equal = CallOnBoth("=", key);
    node.condition = node.condition ? MakeCall("and", {node.condition, equal}) : equal;
  }

  const PlanPtr plan = MakeJoin(node, left.plan, right.plan, place.location);
  Scope& scope = KeepsRightColumns(node.kind) ? both : left.scope;
  if (keys.empty()) return {plan, std::move(scope)};
  return MergeKeys(plan, node.kind, keys, scope);
}

}  // namespace weir::plan::resolve
