#include "plan/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/overloaded.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::plan {
namespace {

void Visit(const Expr& expr, const std::function<void(const Expr&)>& visit,
           std::unordered_set<const Expr*>& seen) {
  if (!seen.insert(&expr).second) return;
  for (const ExprPtr& operand : Operands(expr)) Visit(*operand, visit, seen);
  visit(expr);
}

/// Collects the columns that are read and those that are defined.
class ColumnUse {
 public:
  void AddExpr(const ExprPtr& root) {
    ForEachExpr(root, [&](const Expr& expr) {
      if (const auto* ref = expr.As<ColumnRef>()) read_.push_back(ref->id);
      if (const auto* lambda = expr.As<Lambda>()) Define(lambda->parameters);
    });
  }

  void AddPlan(const PlanPtr& root) {
    ForEachNode(root, [&](const Plan& plan) {
      Define(plan.output);
      for (const ExprPtr& expr : Expressions(plan)) AddExpr(expr);
    });
  }

  [[nodiscard]] std::vector<ColumnId> Free() const {
    std::unordered_set<ColumnId> left_out = defined_;
    std::vector<ColumnId> free;
    for (const ColumnId id : read_) {
      if (left_out.insert(id).second) free.push_back(id);
    }
    return free;
  }

 private:
  void Define(const std::vector<Column>& columns) {
    for (const Column& column : columns) defined_.insert(column.id);
  }

  std::vector<ColumnId> read_;
  std::unordered_set<ColumnId> defined_;
};

bool IsCommutative(const Expr& expr) {
  const auto* call = expr.As<Call>();
  return call != nullptr && call->args.size() == 2 &&
         (call->name == "+" || call->name == "*" || call->name == "=" || call->name == "<=>");
}

std::string AggregateLabel(const AggregateCall& call) {
  return fmt::format("aggregate {}{}{}{}{}", call.name, call.distinct ? " distinct" : "",
                     call.ignore_nulls ? " ignore-nulls" : "", call.filter ? " filtered" : "",
                     OrderLabel(call.order_by));
}

const char* BoundLabel(const FrameBound& bound) {
  switch (bound.kind) {
    case FrameBound::Kind::kUnboundedPreceding:
      return "first";
    case FrameBound::Kind::kPreceding:
      return "preceding";
    case FrameBound::Kind::kCurrentRow:
      return "current";
    case FrameBound::Kind::kFollowing:
      return "following";
    case FrameBound::Kind::kUnboundedFollowing:
      break;
  }
  return "last";
}

std::string WindowLabel(const WindowCall& call) {
  std::string label = fmt::format("{} over {} keys{}", AggregateLabel(call.function),
                                  call.partition_by.size(), OrderLabel(call.order_by));
  if (call.frame) {
    label += fmt::format(" {} {} to {}", call.frame->rows ? "rows" : "range",
                         BoundLabel(call.frame->start), BoundLabel(call.frame->end));
  }
  return label;
}

std::string SubqueryLabel(const Subquery& subquery) {
  if (subquery.kind == Subquery::Kind::kScalar) return "subquery";
  return subquery.kind == Subquery::Kind::kExists ? "exists" : "in subquery";
}

}  // namespace

void ForEachExpr(const ExprPtr& expr, const std::function<void(const Expr&)>& visit) {
  std::unordered_set<const Expr*> seen;
  Visit(*expr, visit, seen);
}

ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  std::unordered_map<const Expr*, ExprPtr> done;
  const std::function<ExprPtr(const ExprPtr&)> rewrite = [&](const ExprPtr& part) {
    if (const auto found = done.find(part.get()); found != done.end()) return found->second;
    ExprPtr result = replace(part);
    if (!result) result = MapOperands(part, rewrite);
    return done[part.get()] = result;
  };
  return rewrite(expr);
}

std::vector<ColumnId> FreeColumns(const ExprPtr& expr) {
  if (const auto* ref = expr->As<ColumnRef>()) return {ref->id};
  ColumnUse use;
  use.AddExpr(expr);
  for (const PlanPtr& plan : SubqueryPlans(expr)) use.AddPlan(plan);
  return use.Free();
}

std::vector<ColumnId> FreeColumns(const PlanPtr& plan) {
  ColumnUse use;
  use.AddPlan(plan);
  return use.Free();
}

std::vector<PlanPtr> SubqueryPlans(const ExprPtr& expr) {
  std::vector<PlanPtr> plans;
  if (expr->As<ColumnRef>() != nullptr) return plans;
  ForEachExpr(expr, [&](const Expr& part) {
    if (const auto* subquery = part.As<Subquery>()) plans.push_back(subquery->plan);
  });
  return plans;
}

bool IsConstant(const ExprPtr& expr) {
  bool varies = false;
  ForEachExpr(expr, [&](const Expr& part) {
    varies = varies || DrawsRandomNumbers(part) || part.As<Subquery>() != nullptr;
  });
  return !varies && FreeColumns(expr).empty();
}

std::string OrderLabel(const std::vector<SortKey>& keys) {
  std::string label;
  for (const SortKey& key : keys) {
    label += key.descending ? " desc" : " asc";
    label += key.nulls_first ? "-nulls-first" : "-nulls-last";
  }
  return label;
}

std::string ValueLabel(const Value& value) {
  return std::visit(
      Overloaded{[](std::monostate) { return std::string("null"); },
                 [](Int128 unscaled) { return FormatDecimal(unscaled, 0); },
                 [](const std::string& text) { return '\'' + PercentEncode(text, " :/$,") + '\''; },
                 [](const std::vector<Value>& parts) {
                   std::string label = "[";
                   for (const Value& part : parts) label += ValueLabel(part) + ",";
                   return label + "]";
                 },
                 [](auto scalar) { return fmt::to_string(scalar); }},
      value.data);
}

std::string NodeLabel(const Expr& expr) {
  const std::string label = std::visit(
      Overloaded{[](const ColumnRef&) { return std::string("column"); },
                 [](const Literal& literal) { return ValueLabel(literal.value); },
                 [](const Call& call) { return call.name; },
                 [](const Cast& cast) { return CastLabel(cast); },
                 [](const GetField& field) { return fmt::format("field {}", field.index); },
                 [](const Lambda&) { return std::string("lambda"); },
                 [](const AggregateCall& call) { return AggregateLabel(call); },
                 [](const WindowCall& call) { return WindowLabel(call); },
                 [](const Subquery& subquery) { return SubqueryLabel(subquery); }},
      expr.node);
  return label + ":" + expr.type.ToString();
}

std::size_t ExprNumbering::NumberOf(const ExprPtr& expr) {
  if (const auto found = known_.find(expr); found != known_.end()) return found->second;
  std::string identity = Identity(*expr);
  const std::size_t number = numbers_.emplace(std::move(identity), numbers_.size()).first->second;
  return known_[expr] = number;
}

std::string ExprNumbering::Identity(const Expr& expr) {
  if (const auto* ref = expr.As<ColumnRef>()) {
    const auto place = parameter_places_.find(ref->id);
    return place == parameter_places_.end() ? fmt::format("#{}", ref->id)
                                            : fmt::format("${}", place->second);
  }
  std::string identity = NodeLabel(expr);
  if (DrawsRandomNumbers(expr)) identity += fmt::format("@{}", fmt::ptr(&expr));
  if (const auto* subquery = expr.As<Subquery>()) {
    identity += fmt::format("@{}", fmt::ptr(subquery->plan.get()));
  }
  const std::size_t outer_parameters = open_parameters_;
  if (const auto* lambda = expr.As<Lambda>()) {
    for (const Column& parameter : lambda->parameters) {
      const auto place = parameter_places_.emplace(parameter.id, open_parameters_++).first;
      identity += fmt::format(" ${}", place->second);
    }
  }
  std::vector<std::size_t> operands;
  for (const ExprPtr& operand : Operands(expr)) operands.push_back(NumberOf(operand));
  open_parameters_ = outer_parameters;
  if (IsCommutative(expr)) std::sort(operands.begin(), operands.end());
  for (const std::size_t operand : operands) identity += fmt::format(" {}", operand);
  return identity;
}

std::vector<ExprPtr> Conjuncts(const ExprPtr& condition) {
  std::vector<ExprPtr> conjuncts;
  if (!condition) return conjuncts;
  for (std::vector<ExprPtr> pending = {condition}; !pending.empty();) {
    const ExprPtr expr = pending.back();
    pending.pop_back();
    const auto* call = expr->As<Call>();
    if (call != nullptr && call->name == "and") {
      pending.insert(pending.end(), call->args.rbegin(), call->args.rend());
    } else {
      conjuncts.push_back(expr);
    }
  }
  return conjuncts;
}

bool DrawsRandomNumbers(const Expr& node) {
  const auto* call = node.As<Call>();
  return call != nullptr && IsVolatileFunction(call->name) && !ReadsClock(call->name);
}

}  // namespace weir::plan
