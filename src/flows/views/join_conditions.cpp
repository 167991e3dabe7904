#include "flows/views/join_conditions.h"

#include <algorithm>
#include <utility>

#include "plan/inspect.h"

namespace weir::flows::views {
namespace {

using plan::ExprPtr;
using plan::PlanPtr;

std::ptrdiff_t ColumnsRead(const ExprPtr& expr, const PlanPtr& rows) {
  return std::ranges::count_if(plan::FreeColumns(expr), [&](plan::ColumnId id) {
    return std::ranges::count(rows->output, id, &plan::Column::id) > 0;
  });
}

bool IsKeyOf(const ExprPtr& expr, const PlanPtr& left, const PlanPtr& right) {
  const auto* call = expr->As<plan::Call>();
  if (call == nullptr || (call->name != "=" && call->name != "<=>") || !IsPlain(expr)) return false;
  const std::ptrdiff_t of_left = ColumnsRead(expr, left);
  const std::ptrdiff_t of_right = ColumnsRead(expr, right);
  return of_left > 0 && of_right > 0 && of_left + of_right == std::ssize(plan::FreeColumns(expr));
}

void AddFactors(const PlanPtr& node, std::vector<PlanPtr>& factors) {
  const auto* join = node->As<plan::Join>();
  if (join == nullptr || join->kind != plan::JoinKind::kInner || join->condition || join->lateral) {
    factors.push_back(node);
    return;
  }
  for (const PlanPtr& input : node->inputs) AddFactors(input, factors);
}

}  // namespace

bool IsPlain(const ExprPtr& expr) {
  return !ReadsClockItself(expr) && plan::SubqueryPlans(expr).empty();
}

PlanPtr WithPlainCondition(const PlanPtr& node) {
  using enum plan::JoinKind;
  plan::Join join = *node->As<plan::Join>();
  std::vector<PlanPtr> inputs = node->inputs;
  // Rows of the other side may be kept even without a partner, so they cannot be filtered.
  const std::size_t optional = join.kind == kRight ? 0 : 1;
  ExprPtr above;
  for (const ExprPtr& part : Conjuncts(std::exchange(join.condition, nullptr))) {
    if (IsPlain(part)) {
      join.condition = Both(join.condition, part);
    } else if (join.kind == kInner) {
      above = Both(above, part);
    } else if (join.kind != kFull && ColumnsRead(part, inputs[1 - optional]) == 0) {
      inputs[optional] = plan::MakeFilter(inputs[optional], part);
    } else {
      return nullptr;
    }
  }
  const PlanPtr plain = plan::MakePlan(join, inputs, node->output, node->location);
  return above ? plan::MakeFilter(plain, above) : plain;
}

PlanPtr WithJoinKeys(const PlanPtr& node) {
  std::vector<PlanPtr> factors;
  AddFactors(node->inputs[0], factors);
  std::vector<ExprPtr> tests = Conjuncts(node->As<plan::Filter>()->condition);
  const std::size_t all_tests = tests.size();
  PlanPtr joined = factors[0];
  for (auto next = factors.begin() + 1; next != factors.end(); ++next) {
    const auto has_key = [&](const PlanPtr& factor) {
      return std::ranges::any_of(
          tests, [&](const ExprPtr& test) { return IsKeyOf(test, joined, factor); });
    };
    if (const auto found = std::find_if(next, factors.end(), has_key); found != factors.end())
      std::iter_swap(next, found);
    plan::Join join;
    std::vector<ExprPtr> others;
    for (const ExprPtr& test : tests) {
      if (IsKeyOf(test, joined, *next)) {
        join.condition = Both(join.condition, test);
      } else {
        others.push_back(test);
      }
    }
    tests = std::move(others);
    Columns output = joined->output;
    output.insert(output.end(), (*next)->output.begin(), (*next)->output.end());
    joined = plan::MakePlan(join, {joined, *next}, output, node->location);
  }
  if (tests.size() == all_tests) return nullptr;
  ExprPtr rest;
  for (const ExprPtr& test : tests) rest = Both(rest, test);
  return rest ? plan::MakeFilter(joined, rest) : joined;
}

}  // namespace weir::flows::views
