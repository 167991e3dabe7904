#include "flows/stateful/push_down.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "flows/stateful/conditions.h"
#include "plan/event_time.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::stateful {
namespace {

using plan::ExprPtr;
using plan::JoinKind;
using plan::Plan;
using plan::PlanPtr;

constexpr std::int64_t kMostTimedSteps = 10'000;

bool IsMovable(const ExprPtr& condition) {
  bool movable = true;
  plan::ForEachExpr(condition, [&](const plan::Expr& expr) {
    const auto* call = expr.As<plan::Call>();
    const bool is_fixed = call != nullptr &&
                          (call->name == plan::kWatermarkCall || call->name == plan::kHasTimeCall ||
                           (plan::IsVolatileFunction(call->name) && !plan::ReadsClock(call->name)));
    movable = movable && !is_fixed && expr.As<plan::Subquery>() == nullptr;
  });
  return movable;
}

/// `condition` with each of `columns` replaced by the value at its position.
ExprPtr Substituted(const ExprPtr& condition, const Columns& columns,
                    const std::vector<ExprPtr>& values) {
  return plan::Rewrite(condition, [&](const ExprPtr& part) -> ExprPtr {
    const auto column = std::ranges::find(columns, IdOf(part), &plan::Column::id);
    return column == columns.end() ? nullptr : values[column - columns.begin()];
  });
}

PlanPtr Filtered(const PlanPtr& rows, const Conditions& conditions) {
  return conditions.empty() ? rows : plan::MakeFilter(rows, Conjunction(conditions));
}

/// Takes out of `conditions` those that can be tested on `columns` alone.
Conditions TakeOver(Conditions& conditions, const Columns& columns) {
  Conditions taken;
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    const bool moves = IsMovable(condition) && ReadsOnly(condition, columns);
    if (moves) taken.push_back(condition);
    return moves;
  });
  return taken;
}

/// IS NOT NULL for each of `columns` that one of `conditions` compares.
Conditions ImpliedNotNull(const Conditions& conditions, const Columns& columns) {
  constexpr std::array kComparisons = {"=", "<", "<=", ">", ">="};
  Conditions implied;
  for (const ExprPtr& condition : conditions) {
    const auto* call = condition->As<plan::Call>();
    if (call == nullptr || std::ranges::count(kComparisons, call->name) == 0) continue;
    for (ExprPtr operand : call->args) {
      while (const auto* cast = operand->As<plan::Cast>()) operand = ExprPtr(cast->operand);
      if (IdOf(operand) != 0 && ReadsOnly(operand, columns))
        implied.push_back(plan::MakeCall("isnotnull", {operand}));
    }
  }
  return implied;
}

void AppendAll(Conditions& conditions, const Conditions& more) {
  conditions.insert(conditions.end(), more.begin(), more.end());
}

class Pusher {
 public:
  Pusher(const PlanPtr& root, const Lineage& lineage)
      : lineage_(lineage), streams_(FindStreams(root)), timed_(FindTimed(root, streams_)) {}

  /// The rows of `node` for which `conditions`, all movable, hold.
  PlanPtr Push(const PlanPtr& node, Conditions conditions) {
    if (!timed_.contains(node.get())) return Filtered(Leaf(node), conditions);
    if (++steps_ > kMostTimedSteps) {
      throw Error(codes::kLimitExceeded, node->location,
                  {.cause = fmt::format("the stateful part of the query unfolds into more than {} "
                                        "steps",
                                        WithThousands(kMostTimedSteps)),
                   .remedy = "store a part of it in a streaming table"});
    }
    if (node->As<plan::Project>() != nullptr) return ThroughProject(node, conditions);
    if (node->As<plan::Reference>() != nullptr) return ThroughReference(node, conditions);
    if (node->As<plan::Filter>() != nullptr) return ThroughFilter(node, conditions);
    if (const auto* join = node->As<plan::Join>(); join != nullptr && !join->lateral)
      return ThroughJoin(node, std::move(conditions));
    const auto* set = node->As<plan::SetOperation>();
    if (set != nullptr && set->kind == plan::SetKind::kUnion) return ThroughUnion(node, conditions);
    const Conditions below = node->As<plan::Generate>() != nullptr
                                 ? TakeOver(conditions, node->inputs.front()->output)
                                 : OnWindowedKeys(*node, conditions);
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& input : node->inputs) inputs.push_back(Push(input, below));
    return Filtered(views::WithInputs(node, std::move(inputs)), conditions);
  }

 private:
  /// The copies of a shared node must still read their stream only once.
  [[nodiscard]] PlanPtr Leaf(const PlanPtr& node) const {
    if (shared_depth_ == 0 || !streams_.contains(node.get()) || UnmergeSessions(node)) return node;
    return plan::MakePlan(plan::Reference{}, {node}, node->output, node->location);
  }

  PlanPtr ThroughProject(const PlanPtr& node, const Conditions& conditions) {
    Conditions below;
    Conditions above;
    for (const ExprPtr& condition : conditions) {
      const ExprPtr lower = Substituted(condition, node->output, node->As<plan::Project>()->exprs);
      IsMovable(lower) ? below.push_back(lower) : above.push_back(condition);
    }
    return Filtered(views::WithInputs(node, {Push(node->inputs.front(), below)}), above);
  }

  PlanPtr ThroughReference(const PlanPtr& node, const Conditions& conditions) {
    ++shared_depth_;
    PlanPtr rows = ThroughProject(views::As(node->inputs.front(), node->output), conditions);
    --shared_depth_;
    return rows;
  }

  PlanPtr ThroughFilter(const PlanPtr& node, const Conditions& conditions) {
    const PlanPtr& input = node->inputs.front();
    const ExprPtr& condition = node->As<plan::Filter>()->condition;
    if (AsCallOf(*condition, kCheckedViewCall) != nullptr)
      return Filtered(views::WithInputs(node, {Push(input, {})}), conditions);
    Conditions own = SimpleConjuncts(condition);
    Conditions below = TakeOver(own, input->output);
    AppendAll(below, conditions);
    return Filtered(Push(input, std::move(below)), own);
  }

  PlanPtr ThroughUnion(const PlanPtr& node, const Conditions& conditions) {
    std::vector<PlanPtr> inputs;
    inputs.reserve(node->inputs.size());
    const bool all = node->As<plan::SetOperation>()->all;
    for (const PlanPtr& input : node->inputs) {
      Conditions below;
      for (const ExprPtr& condition : conditions) {
        below.push_back(Substituted(condition, node->output,
                                    Expressions(*views::Select(input, input->output))));
      }
      inputs.push_back(Push(input, std::move(below)));
    }
    const PlanPtr rows = plan::MakePlan(plan::SetOperation{.all = true}, std::move(inputs),
                                        node->output, node->location);
    return all ? rows : plan::MakePlan(plan::Distinct{}, {rows}, node->output, node->location);
  }

  PlanPtr ThroughJoin(const PlanPtr& node, Conditions above) {
    using enum JoinKind;
    plan::Join join = *node->As<plan::Join>();
    Conditions own = SimpleConjuncts(join.condition);
    if (join.kind == kInner) AppendAll(own, std::exchange(above, {}));
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& input : node->inputs) {
      const bool is_left = inputs.empty();
      const bool keeps_unmatched = join.kind == kFull || join.kind == (is_left ? kLeft : kRight) ||
                                   (is_left && join.kind == kAnti);
      const bool may_be_null = join.kind == kFull || join.kind == (is_left ? kRight : kLeft);
      Conditions below;
      if (!keeps_unmatched) {
        below = TakeOver(own, input->output);
        AppendAll(below, ImpliedNotNull(own, input->output));
      }
      if (!may_be_null) AppendAll(below, TakeOver(above, input->output));
      inputs.push_back(Push(input, std::move(below)));
    }
    join.condition = Conjunction(own);
    return Filtered(plan::MakePlan(join, std::move(inputs), node->output, node->location), above);
  }

  /// Copies of those of `conditions` that choose whole groups of an aggregate by event time.
  [[nodiscard]] Conditions OnWindowedKeys(const Plan& node, Conditions conditions) const {
    std::vector<ExprPtr> keys;
    if (const auto* aggregate = node.As<plan::Aggregate>()) {
      if (aggregate->sets.empty() && !UnmergeSessions(node.inputs.front())) keys = aggregate->keys;
    } else if (node.As<plan::Distinct>() != nullptr && !node.As<plan::Distinct>()->keys) {
      for (const plan::Column& column : node.inputs.front()->output) keys.push_back(Ref(column));
    }
    if (std::ranges::none_of(keys, [&](const ExprPtr& key) { return lineage_.IsEventTime(key); }))
      return {};
    const Columns columns(node.output.begin(), node.output.begin() + std::ssize(keys));
    Conditions below = TakeOver(conditions, columns);
    for (ExprPtr& condition : below) condition = Substituted(condition, columns, keys);
    std::erase_if(below, std::not_fn(IsMovable));
    return below;
  }

  const Lineage& lineage_;
  const Streams streams_;
  const Streams timed_;
  std::int64_t steps_ = 0;
  int shared_depth_ = 0;
};

}  // namespace

Streams FindTimed(const PlanPtr& root, const Streams& streams) {
  Streams timed;
  plan::ForEachNode(root, [&](const Plan& node) {
    const auto is_timed = [&](const PlanPtr& input) { return timed.contains(input.get()); };
    if (KeepsState(node, streams) || (streams.contains(&node) && WatermarkIn(node)) ||
        std::ranges::any_of(node.inputs, is_timed)) {
      timed.insert(&node);
    }
  });
  return timed;
}

PlanPtr PushDown(const PlanPtr& root, const Lineage& lineage) {
  return Pusher(root, lineage).Push(root, {});
}

}  // namespace weir::flows::stateful
