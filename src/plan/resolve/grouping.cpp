#include "plan/resolve/grouping.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/functions.h"
#include "plan/resolve/relations.h"

namespace weir::plan::resolve {
namespace {

/// The bits of a BIGINT that is not negative.
constexpr std::size_t kMaxGroupingIdKeys = 63;

bool Reads(const ExprPtr& expr, ColumnId id) {
  const std::vector<ColumnId> ids = FreeColumns(expr);
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

/// Where `expr` reads the column, or the subquery that does.
Location PlaceOfUse(const ExprPtr& expr, ColumnId id) {
  for (const ExprPtr& operand : Operands(*expr)) {
    if (!Reads(operand, id)) continue;
    if (Location place = PlaceOfUse(operand, id); place.file) return place;
  }
  return expr->location;
}

}  // namespace

Grouping::Grouping(const std::vector<ExprPtr>& keys,
                   const std::vector<std::vector<std::size_t>>& sets, const Scope& input,
                   DerivedColumns& derived)
    : input_(input), derived_(derived) {
  std::vector<std::size_t> position_of_key;
  for (const ExprPtr& key : keys) {
    const auto [entry, is_new] =
        positions_.emplace(derived.numbering().NumberOf(key), keys_.size());
    position_of_key.push_back(entry->second);
    if (!is_new) continue;
    // A column keeps its id, by which subqueries above the grouping already know it.
    const auto* ref = key->As<ColumnRef>();
    const Column* column = ref != nullptr ? input.WithId(ref->id) : nullptr;
    columns_.push_back(column != nullptr ? *column : NewColumn("key", key->type));
    keys_.push_back(key);
  }
  for (const auto& set : sets) {
    std::vector<std::size_t>& positions = sets_.emplace_back();
    for (const std::size_t key : set) positions.push_back(position_of_key[key]);
    std::sort(positions.begin(), positions.end());
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  }
}

bool Grouping::IsKey(ColumnId id) const {
  return std::any_of(columns_.begin(), columns_.end(),
                     [&](const Column& column) { return column.id == id; });
}

bool Grouping::FeedsKey(ColumnId id) const {
  return std::any_of(keys_.begin(), keys_.end(), [&](const auto& key) { return Reads(key, id); });
}

bool Grouping::Determines(const ExprPtr& expr) const {
  return FirstUngrouped(ReplaceKeys(expr)) == nullptr;
}

ExprPtr Grouping::OverGroups(const ExprPtr& expr) const {
  ExprPtr replaced = ReplaceKeys(expr);
  const Column* column = FirstUngrouped(replaced);
  if (column == nullptr) return replaced;
  throw Error(codes::kUngroupedColumn, PlaceOfUse(replaced, column->id),
              {.cause = fmt::format("'{}' is neither grouped by nor aggregated", column->name),
               .remedy = fmt::format("add it to GROUP BY, or write any_value({})", column->name)});
}

ExprPtr Grouping::ReplaceKeys(const ExprPtr& expr) const {
  return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    const auto key = positions_.find(derived_.numbering().NumberOf(part));
    // A constant operand stays one: some functions need it to be.
    if (key == positions_.end() || (part != expr && IsConstant(part))) return nullptr;
    return MakeExpr(ColumnRef{columns_[key->second].id}, part->type, part->location);
  });
}

const Column* Grouping::FirstUngrouped(const ExprPtr& expr) const {
  for (const ColumnId id : FreeColumns(expr)) {
    if (input_.Has(id) && !IsKey(id)) return input_.WithId(id);
  }
  return nullptr;
}

PlanPtr Grouping::Apply(const PlanPtr& input) const {
  Aggregate aggregate{.keys = keys_, .sets = sets_};
  std::vector<Column> output = columns_;
  for (const DerivedColumns::Entry& entry : derived_.entries()) {
    if (entry.kind != DerivedColumns::Kind::kAggregate) continue;
    const bool is_grouping = entry.definition->As<AggregateCall>()->name == kGroupingFunction;
    aggregate.aggregates.push_back(is_grouping ? WithKeyPositions(entry.definition)
                                               : entry.definition);
    output.push_back(entry.column);
  }
  Location location;
  if (!aggregate.aggregates.empty()) location = aggregate.aggregates.front()->location;
  if (!keys_.empty()) location = keys_.front()->location;
  // Maps are grouped by their entries, in order.
  std::vector<Column> maps;
  std::vector<ExprPtr> rebuilt;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (!keys_[i]->type.Is(TypeKind::kMap)) continue;
    aggregate.keys[i] = MakeCall("sort_array", {MakeCall("map_entries", {keys_[i]})});
    maps.push_back(std::exchange(output[i], NewColumn("key", aggregate.keys[i]->type)));
    rebuilt.push_back(MakeCall("map_from_entries", {Ref(output[i])}));
  }
  return Extend(MakePlan(std::move(aggregate), {input}, std::move(output), location), maps,
                rebuilt);
}

ExprPtr Grouping::WithKeyPositions(const ExprPtr& grouping) const {
  const std::vector<ExprPtr>& given = grouping->As<AggregateCall>()->args;
  AggregateCall call{.name = kGroupingFunction};
  bool in_order = given.empty() || given.size() == keys_.size();
  for (ExprPtr arg : given.empty() ? keys_ : given) {
    const auto* ref = arg->As<ColumnRef>();
    if (const auto* item = ref != nullptr ? derived_.Find(ref->id) : nullptr)
      arg = item->definition;
    const auto key = positions_.find(derived_.numbering().NumberOf(arg));
    if (key == positions_.end()) {
      throw Invalid(grouping->location, "an argument here is not a key of GROUP BY",
                    "write the key as GROUP BY does");
    }
    in_order = in_order && key->second == call.args.size();
    call.args.push_back(IntLiteral(static_cast<int>(key->second)));
  }
  if (grouping->type.Is(TypeKind::kLong) && !in_order) {
    throw Invalid(grouping->location, "grouping_id() takes all the keys of GROUP BY, in order",
                  "write grouping_id() with no arguments, or use grouping() for one key");
  }
  if (call.args.size() > kMaxGroupingIdKeys) {
    throw Error(codes::kLimitExceeded, grouping->location,
                {.cause = fmt::format("grouping_id() takes at most {} keys", kMaxGroupingIdKeys),
                 .remedy = "use grouping() on single keys"});
  }
  return MakeExpr(std::move(call), grouping->type, grouping->location);
}

}  // namespace weir::plan::resolve
