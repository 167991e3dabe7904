// The conditions of filters and joins. Their parts stay apart wherever that is safe, so that DuckDB
// can push them into scans and join by hashing.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/render.h"
#include "plan/inspect.h"

namespace weir::engine::duck {
namespace {

using functions::Sql;

/// For each column, the input that it comes from, looking through joins.
using Origins = std::unordered_map<plan::ColumnId, const plan::Plan*>;

Origins OriginsOf(std::vector<plan::PlanPtr> pending) {
  Origins origins;
  while (!pending.empty()) {
    const plan::PlanPtr input = std::move(pending.back());
    pending.pop_back();
    if (input->As<plan::Join>() != nullptr) {
      pending.insert(pending.end(), input->inputs.begin(), input->inputs.end());
    } else {
      for (const plan::Column& column : input->output) origins[column.id] = input.get();
    }
  }
  return origins;
}

/// Null stands for an enclosing query.
std::set<const plan::Plan*> InputsRead(const plan::ExprPtr& expr, const Origins& origins) {
  std::set<const plan::Plan*> inputs;
  for (const plan::ColumnId id : plan::FreeColumns(expr)) {
    const auto found = origins.find(id);
    inputs.insert(found == origins.end() ? nullptr : found->second);
  }
  return inputs;
}

bool IsJoinKey(const plan::Expr& expr, const Origins& origins) {
  const auto* call = expr.As<plan::Call>();
  if (call == nullptr || (call->name != "=" && call->name != "<=>")) return false;
  const std::set<const plan::Plan*> left = InputsRead(call->args[0], origins);
  const std::set<const plan::Plan*> right = InputsRead(call->args[1], origins);
  const auto is_shared = [&right](const plan::Plan* input) { return right.contains(input); };
  return !left.empty() && !right.empty() && std::ranges::none_of(left, is_shared);
}

/// True if all of `tests` are, each of which is made only if those before it passed.
std::string InTurn(const std::vector<std::string>& tests) {
  if (tests.size() == 1) return tests.front();
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < tests.size(); ++i) {
    text += fmt::format(" WHEN {} IS NOT TRUE THEN false", tests[i]);
  }
  return fmt::format("{} ELSE {} END", text, tests.back());
}

bool IsRepeatable(const plan::ExprPtr& expr) {
  bool repeatable = true;
  plan::ForEachExpr(expr, [&](const plan::Expr& part) {
    repeatable = repeatable && !plan::DrawsRandomNumbers(part);
  });
  return repeatable;
}

/// Whether one of the projections at the top of `node` computes a column.
bool Computes(const plan::Plan* node) {
  const auto is_computed = [](const plan::ExprPtr& expr) {
    return expr->As<plan::ColumnRef>() == nullptr && expr->As<plan::Literal>() == nullptr;
  };
  for (; node->As<plan::Project>() != nullptr; node = node->inputs.front().get()) {
    if (std::ranges::any_of(node->As<plan::Project>()->exprs, is_computed)) return true;
  }
  return false;
}

}  // namespace

std::vector<plan::ExprPtr> TakeEarlyConjuncts(std::vector<plan::ExprPtr>& conjuncts,
                                              const plan::Plan& input) {
  std::vector<plan::ExprPtr> early;
  if (!Computes(&input)) return early;
  const std::vector<plan::ExprPtr>& definitions = input.As<plan::Project>()->exprs;
  if (!std::ranges::all_of(definitions, IsRepeatable)) return early;
  std::unordered_map<plan::ColumnId, plan::ExprPtr> sources;
  for (std::size_t i = 0; i < definitions.size(); ++i) sources[input.output[i].id] = definitions[i];
  const auto is_passed_on = [&](plan::ColumnId id) {
    return sources.contains(id) && sources.at(id)->As<plan::ColumnRef>() != nullptr;
  };
  const auto to_source = [&](const plan::ExprPtr& part) -> plan::ExprPtr {
    const auto* ref = part->As<plan::ColumnRef>();
    return ref != nullptr && sources.contains(ref->id) ? sources.at(ref->id) : nullptr;
  };
  // One that stays may guard those after it.
  for (const plan::ExprPtr& conjunct : conjuncts) {
    if (!IsRepeatable(conjunct) || !plan::SubqueryPlans(conjunct).empty() ||
        !std::ranges::all_of(plan::FreeColumns(conjunct), is_passed_on)) {
      break;
    }
    early.push_back(plan::Rewrite(conjunct, to_source));
  }
  conjuncts.erase(conjuncts.begin(), conjuncts.begin() + std::ssize(early));
  return early;
}

std::string RenderCondition(const std::vector<plan::ExprPtr>& conjuncts,
                            const std::vector<plan::PlanPtr>& inputs, RenderContext& context) {
  const Origins origins = OriginsOf(inputs);
  const bool was_in_join_key = context.in_join_key;
  std::vector<std::string> parts;
  std::vector<std::string> in_turn;
  std::size_t needed_in_turn = 0;
  for (const plan::ExprPtr& conjunct : conjuncts) {
    const bool is_key = IsJoinKey(*conjunct, origins);
    context.in_join_key = is_key;
    const Sql sql = functions::Render(*conjunct, context);
    if (sql.traits.can_fail && !is_key) {
      in_turn.push_back(sql.text);
      needed_in_turn = in_turn.size();
      continue;
    }
    parts.push_back(sql.text);
    if (!is_key && !sql.traits.is_random) in_turn.push_back(sql.text);
  }
  context.in_join_key = was_in_join_key;
  in_turn.resize(needed_in_turn);
  if (!in_turn.empty()) parts.push_back(InTurn(in_turn));
  return Join(parts, " AND ");
}

}  // namespace weir::engine::duck
