#include "plan/plan.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/overloaded.h"
#include "plan/functions.h"

namespace weir::plan {
namespace {

class Walk {
 public:
  explicit Walk(const std::function<void(const Plan&)>& visit) : visit_(visit) {}

  void Node(const Plan& plan) {
    if (!seen_.insert(&plan).second) return;
    for (const PlanPtr& input : plan.inputs) Node(*input);
    for (const ExprPtr& expr : Expressions(plan)) Subqueries(*expr);
    visit_(plan);
  }

 private:
  void Subqueries(const Expr& expr) {
    if (expr.As<ColumnRef>() != nullptr || !seen_.insert(&expr).second) return;
    for (const ExprPtr& operand : Operands(expr)) Subqueries(*operand);
    if (const auto* subquery = expr.As<Subquery>()) Node(*subquery->plan);
  }

  const std::function<void(const Plan&)>& visit_;
  std::unordered_set<const void*> seen_;
};

}  // namespace

PlanPtr MakePlan(decltype(Plan::node) node, std::vector<PlanPtr> inputs, std::vector<Column> output,
                 Location location) {
  return std::make_shared<const Plan>(
      Plan{std::move(node), std::move(inputs), std::move(output), std::move(location)});
}

PlanPtr MakeRows(const Schema& schema, std::vector<Row> rows) {
  return MakePlan(Rows{std::make_shared<const std::vector<Row>>(std::move(rows))}, {},
                  NewColumns(schema));
}

PlanPtr MakeFilter(PlanPtr input, ExprPtr condition) {
  std::vector<Column> output = input->output;
  return MakePlan(Filter{std::move(condition)}, {std::move(input)}, std::move(output));
}

PlanPtr MakeUnion(std::vector<PlanPtr> inputs) {
  Require(!inputs.empty(), "a union has an input");
  if (inputs.size() == 1) return inputs.front();
  std::vector<Column> output;
  for (const Column& column : inputs.front()->output) {
    output.push_back(NewColumn(column.name, column.type));
    output.back().hidden = column.hidden;
  }
  return MakePlan(SetOperation{.all = true}, std::move(inputs), std::move(output));
}

PlanPtr AsGrouping(const Plan& distinct) {
  const std::vector<Column>& input = distinct.inputs.front()->output;
  const auto& keys = distinct.As<Distinct>()->keys;
  Aggregate aggregate;
  std::vector<Column> key_columns;
  std::vector<Column> others;
  Project project;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const ExprPtr value = Ref(input[i]);
    if (!keys || std::ranges::count(*keys, i) > 0) {
      aggregate.keys.push_back(value);
      project.exprs.push_back(Ref(key_columns.emplace_back(distinct.output[i])));
    } else {
      aggregate.aggregates.push_back(MakeCall("first", {value}));
      project.exprs.push_back(Ref(others.emplace_back(NewColumn(input[i].name, value->type))));
    }
  }
  key_columns.insert(key_columns.end(), others.begin(), others.end());
  PlanPtr groups = MakePlan(std::move(aggregate), distinct.inputs, key_columns, distinct.location);
  return others.empty() ? groups : MakePlan(std::move(project), {groups}, distinct.output);
}

PlanPtr MakeProject(PlanPtr input, const std::vector<NamedExpr>& columns) {
  Project project;
  std::vector<Column> output;
  for (const NamedExpr& column : columns) {
    project.exprs.push_back(column.expr);
    output.push_back(NewColumn(column.name, column.expr->type));
    output.back().hidden = column.hidden;
  }
  return MakePlan(std::move(project), {std::move(input)}, std::move(output));
}

std::vector<Column> NewColumns(const Schema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) columns.push_back(NewColumn(field.name, field.type));
  return columns;
}

Schema VisibleSchema(const Plan& plan) {
  Schema schema;
  for (const Column& column : plan.output) {
    if (!column.hidden) schema.push_back({column.name, column.type});
  }
  return schema;
}

std::vector<ExprPtr> Expressions(const Plan& plan) {
  std::vector<ExprPtr> exprs;
  const auto add = [&](const std::vector<ExprPtr>& more) {
    exprs.insert(exprs.end(), more.begin(), more.end());
  };
  std::visit(Overloaded{[&](const Values& values) {
                          for (const auto& row : values.rows) add(row);
                        },
                        [&](const Project& project) { add(project.exprs); },
                        [&](const Filter& filter) { exprs.push_back(filter.condition); },
                        [&](const Aggregate& aggregate) {
                          add(aggregate.keys);
                          add(aggregate.aggregates);
                        },
                        [&](const Window& window) { add(window.functions); },
                        [&](const Join& join) {
                          if (join.condition) exprs.push_back(join.condition);
                        },
                        [&](const Sort& sort) {
                          for (const SortKey& key : sort.keys) exprs.push_back(key.expr);
                        },
                        [&](const Generate& generate) { exprs.push_back(generate.rows); },
                        [](const auto&) {}},
             plan.node);
  return exprs;
}

void ForEachNode(const PlanPtr& plan, const std::function<void(const Plan&)>& visit) {
  Walk(visit).Node(*plan);
}

}  // namespace weir::plan
