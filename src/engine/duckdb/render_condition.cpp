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

Origins OriginsOf(const plan::Plan& node) {
  Origins origins;
  std::vector<plan::PlanPtr> pending = node.inputs;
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

std::vector<const plan::Expr*> Conjuncts(const plan::Expr& condition) {
  std::vector<const plan::Expr*> conjuncts;
  std::vector<const plan::Expr*> pending = {&condition};
  while (!pending.empty()) {
    const plan::Expr* expr = pending.back();
    pending.pop_back();
    const auto* call = expr->As<plan::Call>();
    if (call != nullptr && call->name == "and") {
      pending.insert(pending.end(), {call->args[1].get(), call->args[0].get()});
    } else {
      conjuncts.push_back(expr);
    }
  }
  return conjuncts;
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

}  // namespace

std::string RenderCondition(const plan::Expr& condition, const plan::Plan& node,
                            RenderContext& context) {
  const Origins origins = OriginsOf(node);
  const bool was_in_join_key = context.in_join_key;
  std::vector<std::string> parts;
  std::vector<std::string> in_turn;
  std::size_t needed_in_turn = 0;
  for (const plan::Expr* conjunct : Conjuncts(condition)) {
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
