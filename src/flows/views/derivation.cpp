#include "flows/views/derivation.h"

#include <algorithm>
#include <utility>

#include "flows/internal_query.h"
#include "plan/functions.h"
#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::ExprPtr;
using plan::JoinKind;
using plan::MakeCall;
using plan::PlanPtr;

bool IsAlways(const ExprPtr& test) { return test && test->As<plan::Literal>() != nullptr; }

ExprPtr Either(const ExprPtr& a, const ExprPtr& b) {
  if (!a || !b) return a ? a : b;
  if (IsAlways(a) || IsAlways(b)) return plan::BoolLiteral(true);
  return MakeCall("or", {a, b});
}

ExprPtr Exists(const PlanPtr& rows, const ExprPtr& condition) {
  return plan::MakeExpr(
      plan::Subquery{plan::Subquery::Kind::kExists, plan::MakeFilter(rows, condition)},
      TypeKind::kBoolean);
}

bool HasSubquery(const plan::Plan& node) {
  const auto has_one = [](const ExprPtr& expr) { return !plan::SubqueryPlans(expr).empty(); };
  return std::ranges::any_of(Expressions(node), has_one);
}

PlanPtr JoinOf(JoinKind kind, const ExprPtr& condition, const PlanPtr& left, const PlanPtr& right) {
  Columns output = left->output;
  if (kind != JoinKind::kAnti)
    output.insert(output.end(), right->output.begin(), right->output.end());
  return plan::MakePlan(plan::Join{kind, condition}, {left, right}, output);
}

/// A right or a full join, from left and anti joins of the same inputs.
PlanPtr FromLeftJoins(const PlanPtr& node) {
  const plan::Join& join = *node->As<plan::Join>();
  const PlanPtr& left = node->inputs[0];
  const PlanPtr& right = node->inputs[1];
  if (join.kind == JoinKind::kRight)
    return Select(JoinOf(JoinKind::kLeft, join.condition, right, left), node->output);
  std::vector<ExprPtr> nulls;
  for (const plan::Column& column : left->output) nulls.push_back(plan::NullOf(column.type));
  const PlanPtr unmatched =
      Extend(JoinOf(JoinKind::kAnti, join.condition, right, left), nulls, left->output);
  return Concat(
      {JoinOf(JoinKind::kLeft, join.condition, left, right), Select(unmatched, node->output)},
      node->output);
}

}  // namespace

Derivation::Derivation(const ViewPlan& view, const FlowTarget& target)
    : view_(view), engine_(target.engine()) {
  for (const Keyed& keyed : view.form.keyed) {
    stores_.emplace_back(keyed, target.parts.at(KeyedPart(stores_.size())), [this, &keyed] {
      std::vector<PlanPtr> inputs;
      for (const PlanPtr& input : keyed.core->inputs) inputs.push_back(At(Time::kNow, input));
      return inputs;
    });
  }
}

PlanPtr Derivation::Recompute() {
  for (KeyedStore& store : stores_) store.Fill();
  return At(Time::kNow, view_.form.rows);
}

Change Derivation::Derive() {
  for (std::size_t i = 0; i < stores_.size(); ++i) {
    const Keyed& keyed = view_.form.keyed[i];
    std::vector<Change> changes;
    for (const PlanPtr& input : keyed.core->inputs) changes.push_back(ChangeOf(input));
    changes_[keyed.top] = stores_[i].Update(changes);
  }
  const Change& change = ChangeOf(view_.form.rows);
  return change.removed ? Net(engine_, change) : change;
}

KeyedStore* Derivation::StoreOf(const PlanPtr& node) {
  const std::vector<Keyed>& keyed = view_.form.keyed;
  const auto found = std::ranges::find(keyed, node, &Keyed::top);
  return found == keyed.end() ? nullptr : &stores_[found - keyed.begin()];
}

/// Keyed nodes are updated lowest first, so those below any node that asks are up to date.
PlanPtr Derivation::At(Time time, const PlanPtr& node) {
  PlanPtr& version = versions_[{time, node}];
  if (version) return version;
  if (const KeyedStore* store = StoreOf(node))
    return version = time == Time::kNow ? store->Now() : store->Before();
  const auto table = view_.changes.find(node.get());
  if (time == Time::kBefore && table != view_.changes.end())
    return version = As(table->second.ScanOld(), node->output);
  if (node->inputs.empty()) return version = node;
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : node->inputs) inputs.push_back(At(time, input));
  return version = WithInputs(OperatorAt(time, node), inputs);
}

PlanPtr Derivation::OperatorAt(Time time, const PlanPtr& node) {
  return WithExprs(node, [&](const ExprPtr& expr) {
    return WithSubqueries(time == Time::kNow ? expr : AtTime(expr, view_.last_clock),
                          [&](const PlanPtr& subquery) { return At(time, subquery); });
  });
}

const Change& Derivation::ChangeOf(const PlanPtr& node) {
  if (!changes_.contains(node)) changes_[node] = Compute(node);
  return changes_.at(node);
}

const Change& Derivation::NetOf(const PlanPtr& node) {
  if (!net_changes_.contains(node)) net_changes_[node] = Net(engine_, ChangeOf(node));
  return net_changes_.at(node);
}

Change Derivation::Compute(const PlanPtr& node) {
  if (node->inputs.empty()) return {};
  const auto table = view_.changes.find(node->inputs[0].get());
  if (table != view_.changes.end()) return OfTable(node, table->second);
  if (node->As<plan::Join>() != nullptr) return OfJoin(node);
  if (node->As<plan::Sort>() != nullptr) return ChangeOf(node->inputs[0]);
  if (node->As<plan::SetOperation>() == nullptr && node->As<plan::Reference>() == nullptr)
    return OfRowByRow(node);
  std::vector<Change> parts;
  for (const PlanPtr& input : node->inputs) parts.push_back(ChangeOf(input));
  return Sum(parts, node->output);
}

Change Derivation::OfTable(const PlanPtr& project, const TableChanges& table) {
  Columns columns = project->inputs[0]->output;
  std::erase_if(columns, [](const plan::Column& column) { return column.hidden; });
  const Change change = table.Read().Map(
      [&](const PlanPtr& rows) { return WithInputs(project, {As(rows, columns)}); });
  return table.has_carried_rows() ? net_changes_[project] = Net(engine_, change) : change;
}

/// The rows that came and went pass through the node as it was. Then those of the present rows that
/// it may treat differently now leave as it was, and come as it is.
Change Derivation::OfRowByRow(const PlanPtr& node) {
  const PlanPtr& input = node->inputs[0];
  ExprPtr is_affected =
      ClockDiffers(node, view_.last_clock, false) ? plan::BoolLiteral(true) : nullptr;
  for (const ExprPtr& root : Expressions(*node)) {
    plan::ForEachExpr(root, [&](const plan::Expr& expr) {
      const auto* subquery = expr.As<plan::Subquery>();
      if (subquery != nullptr && !IsAlways(is_affected))
        is_affected = Either(is_affected, MayChange(*subquery));
    });
  }
  const PlanPtr now = OperatorAt(Time::kNow, node);
  const PlanPtr before = is_affected ? OperatorAt(Time::kBefore, node) : now;
  if (IsAlways(is_affected) && node->As<plan::Filter>() != nullptr) {
    is_affected = MakeCall("not", {MakeCall("<=>", {now->As<plan::Filter>()->condition,
                                                    before->As<plan::Filter>()->condition})});
  }
  Change passed =
      ChangeOf(input).Map([&](const PlanPtr& rows) { return WithInputs(before, {rows}); });
  const PlanPtr affected =
      is_affected ? Computed(engine_, plan::MakeFilter(At(Time::kNow, input), is_affected))
                  : nullptr;
  if (!affected) return passed;
  return Net(engine_, Sum({passed, {WithInputs(now, {affected}), WithInputs(before, {affected})}},
                          node->output));
}

/// The left side's change meets the right side as it is; the right side's meets the left as it was.
Change Derivation::OfJoin(const PlanPtr& node) {
  const plan::Join& join = *node->As<plan::Join>();
  if (join.kind == JoinKind::kRight || join.kind == JoinKind::kFull)
    return ChangeOf(FromLeftJoins(node));
  const Change& left = NetOf(node->inputs[0]);
  const Change& right = NetOf(node->inputs[1]);
  Change of_left;
  if (!left.IsEmpty()) {
    const PlanPtr partners = left.added && left.removed ? Partners(Time::kNow, node->inputs[1],
                                                                   left.Touched(), join.condition)
                                                        : At(Time::kNow, node->inputs[1]);
    of_left = left.Map([&](const PlanPtr& rows) { return WithInputs(node, {rows, partners}); });
  }
  return Sum({of_left, right.IsEmpty() ? Change() : OfRightSide(node, right)}, node->output);
}

Change Derivation::OfRightSide(const PlanPtr& node, const Change& right) {
  const plan::Join& join = *node->As<plan::Join>();
  const bool is_inner = join.kind == JoinKind::kInner;
  const PlanPtr left =
      is_inner && (!right.added || !right.removed)
          ? At(Time::kBefore, node->inputs[0])
          : Partners(Time::kBefore, node->inputs[0], right.Touched(), join.condition);
  if (is_inner)
    return right.Map([&](const PlanPtr& rows) { return WithInputs(node, {left, rows}); });
  // Whether a row has any partner at all shows only in the whole of the right side.
  return {WithInputs(node, {left, At(Time::kNow, node->inputs[1])}),
          WithInputs(node, {left, At(Time::kBefore, node->inputs[1])})};
}

PlanPtr Derivation::Partners(Time time, const PlanPtr& node, const PlanPtr& others,
                             const ExprPtr& condition) {
  return As(Materialize(engine_, SemiJoin(At(time, node), others, condition)).plan, node->output);
}

ExprPtr Derivation::MayChange(const plan::Subquery& subquery) {
  if (!HasChanged(subquery.plan)) return nullptr;
  ExprPtr always = plan::BoolLiteral(true);
  if (plan::FreeColumns(subquery.plan).empty()) {
    if (subquery.operands.size() != 1 || !plan::SubqueryPlans(subquery.operands[0]).empty())
      return always;
    const PlanPtr touched = As(NetOf(subquery.plan).Touched(), Positional(subquery.plan->output));
    const ExprPtr value = Ref(touched->output[0]);
    const ExprPtr& operand = subquery.operands[0];
    return Either(
        Either(MakeCall("isnull", {operand}), Exists(touched, MakeCall("isnull", {value}))),
        Exists(touched, MakeCall("=", {operand, value})));
  }
  // The answer depends only on the rows that pass the lowest correlated node, if that is a filter.
  for (PlanPtr node = subquery.plan; node->inputs.size() == 1; node = node->inputs[0]) {
    if (HasSubquery(*node) || ClockDiffers(node, view_.last_clock, false)) break;
    if (!plan::FreeColumns(node->inputs[0]).empty()) continue;
    const auto* filter = node->As<plan::Filter>();
    if (filter != nullptr) return Exists(NetOf(node->inputs[0]).Touched(), filter->condition);
    break;
  }
  return always;
}

bool Derivation::HasChanged(const PlanPtr& subquery) {
  if (plan::FreeColumns(subquery).empty()) return !NetOf(subquery).IsEmpty();
  std::vector<PlanPtr> read = subquery->inputs;
  for (const ExprPtr& expr : Expressions(*subquery)) {
    for (const PlanPtr& nested : plan::SubqueryPlans(expr)) read.push_back(nested);
  }
  return ClockDiffers(subquery, view_.last_clock, false) ||
         std::ranges::any_of(read, [&](const PlanPtr& each) { return HasChanged(each); });
}

}  // namespace weir::flows::views
