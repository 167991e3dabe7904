#include "plan/resolve/derived.h"

#include <algorithm>
#include <map>
#include <utility>

#include "plan/resolve/relations.h"

namespace weir::plan::resolve {
namespace {

unsigned Bit(DerivedColumns::Kind kind) { return 1U << static_cast<unsigned>(kind); }

bool IsComputedOnDemand(const DerivedColumns::Entry& entry) {
  return entry.kind == DerivedColumns::Kind::kItem || entry.kind == DerivedColumns::Kind::kWindow;
}

/// Columns that can be computed in one step.
struct Layer {
  std::vector<Column> columns;
  std::vector<ExprPtr> exprs;
};

PlanPtr AddWindows(const PlanPtr& input, const Layer& windows) {
  std::vector<Column> output = input->output;
  output.insert(output.end(), windows.columns.begin(), windows.columns.end());
  return MakePlan(Window{windows.exprs}, {input}, std::move(output),
                  windows.exprs.front()->location);
}

}  // namespace

void DerivedColumns::Add(Kind kind, const Column& column, const ExprPtr& definition) {
  Entry entry{.kind = kind, .column = column, .definition = definition, .kinds = Bit(kind)};
  for (const ColumnId id : FreeColumns(definition)) {
    const Entry* needed = Find(id);
    if (needed == nullptr) continue;
    entry.depth = std::max(entry.depth, needed->depth + 1);
    entry.kinds |= needed->kinds;
  }
  if (entry.depth > kMaxPlanDepth) throw TooDeep(definition->location);
  positions_[column.id] = entries_.size();
  entries_.push_back(std::move(entry));
}

ExprPtr DerivedColumns::Share(Kind kind, const ExprPtr& call) {
  const auto [shared, is_new] = shared_.try_emplace(numbering_.NumberOf(call));
  if (is_new) {
    const auto* window = call->As<WindowCall>();
    const AggregateCall& function =
        window != nullptr ? window->function : *call->As<AggregateCall>();
    shared->second = NewColumn(function.name, call->type);
    Add(kind, shared->second, call);
  }
  return MakeExpr(ColumnRef{shared->second.id}, call->type, call->location);
}

const DerivedColumns::Entry* DerivedColumns::Find(ColumnId id) const {
  const auto position = positions_.find(id);
  return position == positions_.end() ? nullptr : &entries_[position->second];
}

bool DerivedColumns::Needs(const ExprPtr& expr, Kind kind) const {
  const std::vector<ColumnId> ids = FreeColumns(expr);
  return std::any_of(ids.begin(), ids.end(), [&](ColumnId id) {
    const Entry* entry = Find(id);
    return entry != nullptr && (entry->kinds & Bit(kind)) != 0;
  });
}

void DerivedColumns::Redefine(const std::function<ExprPtr(const ExprPtr&)>& map) {
  for (Entry& entry : entries_) {
    if (IsComputedOnDemand(entry)) entry.definition = map(entry.definition);
  }
}

PlanPtr DerivedColumns::Compute(PlanPtr input, const std::vector<ExprPtr>& exprs) {
  std::map<std::pair<std::size_t, Kind>, Layer> layers;
  std::vector<ExprPtr> users = exprs;
  for (std::size_t next = 0; next < users.size(); ++next) {
    for (const ColumnId id : FreeColumns(users[next])) {
      const auto position = positions_.find(id);
      if (position == positions_.end()) continue;
      Entry& entry = entries_[position->second];
      if (!IsComputedOnDemand(entry) || std::exchange(entry.computed, true)) continue;
      Layer& layer = layers[{entry.depth, entry.kind}];
      layer.columns.push_back(entry.column);
      layer.exprs.push_back(entry.definition);
      users.push_back(entry.definition);
    }
  }
  for (const auto& [place, layer] : layers) {
    input = place.second == Kind::kWindow ? AddWindows(input, layer)
                                          : Extend(input, layer.columns, layer.exprs);
  }
  return input;
}

}  // namespace weir::plan::resolve
