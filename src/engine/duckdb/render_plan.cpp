// Each node becomes a SELECT over its inputs as subqueries, written from the outside in so that no
// text is copied twice. Columns are found by name alone, since ids are unique; a node's SELECT has
// the node's output columns and may have more, in any order.

#include <fmt/format.h>

#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "engine/duckdb/render.h"
#include "plan/inspect.h"

namespace weir::engine::duck {
namespace {

using plan::Column;
using plan::ExprPtr;
using plan::JoinKind;
using plan::Plan;
using plan::PlanPtr;
using Texts = std::vector<std::string>;

/// Only a plan that repeats its parts without a Reference comes near this.
constexpr std::int64_t kMaxNodes = 200'000;

/// SQL has no relation without columns, so this one stands in.
constexpr const char* kNoColumns = "true AS nothing";

std::string SelectList(const Texts& items) {
  return items.empty() ? kNoColumns : Join(items, ", ");
}

std::string As(std::string_view expr, const Column& column) {
  std::string name = ColumnName(column.id);
  return expr == name ? name : fmt::format("{} AS {}", expr, name);
}

Texts Names(const std::vector<Column>& columns) {
  Texts names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(ColumnName(column.id));
  return names;
}

/// `values` under the names of the last columns of `plan`.
Texts AsLastColumns(Texts values, const Plan& plan) {
  const std::size_t first = plan.output.size() - values.size();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = As(values[i], plan.output[first + i]);
  return values;
}

/// Spark shows the group of 0.0 and -0.0 as 0.0; DuckDB shows whichever came first.
std::string WithoutNegativeZero(std::string expr, const DataType& type) {
  return type.IsFloating() ? fmt::format("({} + 0::{})", expr, RenderType(type)) : std::move(expr);
}

/// The Sort whose order the rows of `plan` still have; else null.
const Plan* SortBelow(const Plan& plan) {
  const Plan* node = &plan;
  while (node->As<plan::Project>() != nullptr || node->As<plan::Filter>() != nullptr ||
         node->As<plan::Limit>() != nullptr) {
    node = node->inputs.front().get();
  }
  return node->As<plan::Sort>() != nullptr ? node : nullptr;
}

std::string SortColumnName(std::size_t index) { return fmt::format("s{}", index); }

/// `items` and the columns that hold the keys of `sort`, if there is one.
Texts WithSortColumns(Texts items, const Plan* sort) {
  const std::size_t count = sort != nullptr ? sort->As<plan::Sort>()->keys.size() : 0;
  for (std::size_t i = 0; i < count; ++i) items.push_back(SortColumnName(i));
  return items;
}

std::string OrderBy(const Plan* sort) {
  if (sort == nullptr) return {};
  Texts keys;
  for (const plan::SortKey& key : sort->As<plan::Sort>()->keys) {
    keys.push_back(SortColumnName(keys.size()) + RenderSortDirection(key));
  }
  return " ORDER BY " + Join(keys, ", ");
}

/// The output of a node that removes duplicates, from the `columns` that it compares.
std::string DistinctValues(const std::vector<Column>& columns, const Plan& plan) {
  Texts values;
  values.reserve(columns.size());
  for (const Column& column : columns) {
    values.push_back(WithoutNegativeZero(ColumnName(column.id), column.type));
  }
  return SelectList(AsLastColumns(std::move(values), plan));
}

bool IsCrossJoin(const Plan& plan) {
  const auto* join = plan.As<plan::Join>();
  return join != nullptr && join->kind == JoinKind::kInner && !join->condition && !join->lateral;
}

const char* JoinKeyword(JoinKind kind) {
  switch (kind) {
    case JoinKind::kInner:
      return "INNER";
    case JoinKind::kLeft:
      return "LEFT";
    case JoinKind::kRight:
      return "RIGHT";
    case JoinKind::kFull:
      return "FULL";
    case JoinKind::kSemi:
      return "SEMI";
    case JoinKind::kAnti:
      break;
  }
  return "ANTI";
}

std::string SetKeyword(const plan::SetOperation& set) {
  std::string keyword = "UNION";
  if (set.kind == plan::SetKind::kIntersect) keyword = "INTERSECT";
  if (set.kind == plan::SetKind::kExcept) keyword = "EXCEPT";
  return set.all ? keyword + " ALL" : keyword;
}

std::string GroupingSets(const plan::Aggregate& aggregate, const Texts& keys) {
  Texts sets;
  for (const auto& set : aggregate.sets) {
    Texts members;
    for (const std::size_t key : set) members.push_back(keys[key]);
    sets.push_back(fmt::format("({})", Join(members, ", ")));
  }
  // DuckDB gives the empty set a row even when there is no input.
  return fmt::format("GROUPING SETS ({}) HAVING count(*) > 0", Join(sets, ", "));
}

std::string GroupingId(const plan::Expr& expr, const Texts& keys) {
  Texts members;
  for (const ExprPtr& position : expr.As<plan::AggregateCall>()->args) {
    members.push_back(keys[static_cast<std::size_t>(position->As<plan::Literal>()->value.AsInt())]);
  }
  const std::string bits = members.empty() ? "0" : fmt::format("GROUPING({})", Join(members, ", "));
  return fmt::format("CAST({} AS {})", bits, RenderType(expr.type));
}

std::unordered_set<plan::ColumnId> CorrelatedColumns(const PlanPtr& root) {
  std::unordered_set<plan::ColumnId> columns;
  const auto add = [&columns](const PlanPtr& inner) {
    for (const plan::ColumnId id : plan::FreeColumns(inner)) columns.insert(id);
  };
  plan::ForEachNode(root, [&add](const Plan& node) {
    const auto* join = node.As<plan::Join>();
    if (join != nullptr && join->lateral) add(node.inputs.back());
    for (const ExprPtr& expr : plan::Expressions(node)) {
      for (const PlanPtr& subquery : plan::SubqueryPlans(expr)) add(subquery);
    }
  });
  return columns;
}

class PlanRenderer {
 public:
  explicit PlanRenderer(Execution& execution)
      : context_{execution, [this](const PlanPtr& subquery) { return Detached(subquery); }} {}

  std::string Render(const PlanPtr& plan) {
    context_.correlated = CorrelatedColumns(plan);
    EmitExactly(plan, SortBelow(*plan));
    if (shared_tables_.empty()) return std::move(sql_);
    return fmt::format("WITH {} {}", Join(shared_tables_, ", "), sql_);
  }

 private:
  /// The node being written. DuckDB promises an order only where ORDER BY stands, so a node that
  /// needs one names the `sort`, and the nodes down to it pass its keys up as columns.
  struct Step {
    const PlanPtr& plan;
    const Plan* sort = nullptr;

    [[nodiscard]] const PlanPtr& input() const { return plan->inputs.front(); }
  };

  /// A SELECT of exactly the plan's output, apart from the text being written.
  std::string Detached(const PlanPtr& plan) {
    std::string outer = std::exchange(sql_, {});
    EmitExactly(plan);
    return std::exchange(sql_, std::move(outer));
  }

  void EmitExactly(const PlanPtr& plan, const Plan* sort = nullptr) {
    if (sort == nullptr && plan->As<plan::Project>() != nullptr) return Emit(plan);
    EmitSelect(SelectList(Names(plan->output)), plan, sort);
    sql_ += OrderBy(sort);
  }

  void Emit(const PlanPtr& plan, const Plan* sort = nullptr) {
    if (++nodes_ > kMaxNodes) {
      throw Error(codes::kLimitExceeded, plan->location,
                  {.cause = fmt::format("the query unfolds into more than {} steps",
                                        WithThousands(kMaxNodes)),
                   .remedy = "store a part of it in a materialized view"});
    }
    std::visit([&](const auto& node) { EmitNode(node, {plan, sort}); }, plan->node);
  }

  void EmitSubquery(const PlanPtr& plan, const Plan* sort = nullptr) {
    sql_ += '(';
    Emit(plan, sort);
    sql_ += ')';
  }

  void EmitSelect(std::string_view items, const PlanPtr& input, const Plan* sort = nullptr) {
    Append(fmt::format("SELECT {} FROM ", items));
    EmitSubquery(input, sort);
  }

  /// Rendering an expression borrows `sql_`, so text is made first and appended afterwards.
  void Append(std::string_view text) { sql_ += text; }

  std::string Expr(const ExprPtr& expr) { return RenderExpr(*expr, context_); }

  Texts Exprs(const std::vector<ExprPtr>& exprs) {
    Texts texts;
    texts.reserve(exprs.size());
    for (const ExprPtr& expr : exprs) texts.push_back(Expr(expr));
    return texts;
  }

  void EmitNode(const plan::TableScan& /*scan*/, Step step) {
    Append(RenderTableScan(step.plan, context_.execution));
  }

  void EmitNode(const plan::FileScan& /*scan*/, Step step) {
    Append(RenderFileScan(step.plan, context_.execution));
  }

  void EmitNode(const plan::Rows& /*rows*/, Step step) {
    Append(RenderRowsScan(step.plan, context_.execution));
  }

  void EmitNode(const plan::Packed& /*rows*/, Step step) {
    Append(RenderPackedScan(step.plan, context_.execution));
  }

  void EmitNode(const plan::Values& values, Step step) {
    const std::vector<Column>& output = step.plan->output;
    if (values.rows.empty()) {
      Texts nulls;
      for (const Column& column : output)
        nulls.push_back(As(RenderLiteral({}, column.type), column));
      return Append(fmt::format("SELECT {} WHERE false", SelectList(nulls)));
    }
    if (output.empty()) {
      const std::size_t count = values.rows.size();
      return Append(fmt::format("SELECT {}{}", kNoColumns,
                                count == 1 ? "" : fmt::format(" FROM range({})", count)));
    }
    Texts rows;
    for (const auto& row : values.rows) rows.push_back(fmt::format("({})", Join(Exprs(row), ", ")));
    Append(fmt::format("SELECT * FROM (VALUES {}) AS v({})", Join(rows, ", "),
                       Join(Names(output), ", ")));
  }

  void EmitNode(const plan::Range& range, Step step) {
    Append(fmt::format("SELECT {} FROM range({}, {}, {})", As("range", step.plan->output.front()),
                       range.start, range.end, range.step));
  }

  std::string ProjectedItems(Step step) {
    const Texts values = Exprs(step.plan->As<plan::Project>()->exprs);
    return SelectList(WithSortColumns(AsLastColumns(values, *step.plan), step.sort));
  }

  void EmitNode(const plan::Project& /*project*/, Step step) {
    EmitSelect(ProjectedItems(step), step.input(), step.sort);
  }

  void EmitNode(const plan::Filter& filter, Step step) {
    EmitFiltered(plan::Conjuncts(filter.condition), {step.input(), step.sort});
  }

  // DuckDB moves no condition that can fail through a SELECT, and no other condition below a
  // column that can fail. So a SELECT for each Filter is what makes it a guard. As in Spark, it
  // also guards the projections below it, as far as it does not need their results.
  void EmitFiltered(std::vector<ExprPtr> conjuncts, Step rows) {
    std::vector<ExprPtr> early = TakeEarlyConjuncts(conjuncts, *rows.plan);
    if (early.empty()) {
      EmitSelect("*", rows.plan, rows.sort);
    } else {
      Append(fmt::format("SELECT * FROM (SELECT {} FROM (", ProjectedItems(rows)));
      EmitFiltered(std::move(early), {rows.input(), rows.sort});
      Append("))");
    }
    if (!conjuncts.empty()) Append(" WHERE " + RenderCondition(conjuncts, {rows.plan}, context_));
  }

  void EmitNode(const plan::Aggregate& aggregate, Step step) {
    const std::vector<Column>& output = step.plan->output;
    Texts keys;
    Texts key_definitions = {"*"};
    Texts items;
    for (const ExprPtr& key : aggregate.keys) {
      keys.push_back(fmt::format("k{}", output[items.size()].id));
      key_definitions.push_back(WithoutNegativeZero(Expr(key), key->type) + " AS " + keys.back());
      items.push_back(As(keys.back(), output[items.size()]));
    }
    for (const ExprPtr& call : aggregate.aggregates) {
      const bool is_grouping = call->As<plan::AggregateCall>()->name == plan::kGroupingFunction;
      items.push_back(As(is_grouping ? GroupingId(*call, keys) : Expr(call), output[items.size()]));
    }
    Append(fmt::format("SELECT {} FROM (", SelectList(items)));
    EmitSelect(Join(key_definitions, ", "), step.input());
    Append(") GROUP BY ");
    if (!aggregate.sets.empty()) return Append(GroupingSets(aggregate, keys));
    Append(keys.empty() ? "()" : Join(keys, ", "));
  }

  void EmitNode(const plan::Window& window, Step step) {
    EmitSelect("*, " + SelectList(AsLastColumns(Exprs(window.functions), *step.plan)),
               step.input());
  }

  // DuckDB orders only the joins of one FROM. In `FROM a, b, c WHERE ...` it must, since two tables
  // that follow each other may have no condition between them.
  void EmitCrossJoins(PlanPtr node) {
    std::vector<PlanPtr> later;
    for (; IsCrossJoin(*node); node = node->inputs.front()) later.push_back(node->inputs.back());
    EmitSelect("*", node);
    for (const PlanPtr& table : later | std::views::reverse) {
      Append(" CROSS JOIN ");
      EmitSubquery(table);
    }
  }

  void EmitNode(const plan::Join& join, Step step) {
    if (IsCrossJoin(*step.plan)) return EmitCrossJoins(step.plan);
    const PlanPtr& right = step.plan->inputs.back();
    const std::string condition = join.condition ? RenderCondition(plan::Conjuncts(join.condition),
                                                                   step.plan->inputs, context_)
                                                 : "true";
    const bool has_subquery = join.condition && !plan::SubqueryPlans(join.condition).empty();
    const auto emit_matches = [&](std::string_view before, std::string_view after) {
      Append(before);
      EmitSelect("*", right);
      Append(fmt::format(" WHERE {}{}", condition, after));
    };
    EmitSelect("*", step.input());
    // DuckDB takes any condition in a WHERE, but only some in an outer or lateral join.
    if (join.kind == JoinKind::kSemi && (has_subquery || join.lateral)) {
      emit_matches(" WHERE EXISTS (", ")");
    } else if (join.kind == JoinKind::kAnti && (has_subquery || join.lateral)) {
      emit_matches(" WHERE NOT EXISTS (", ")");
    } else if (join.lateral || (has_subquery && join.kind == JoinKind::kLeft)) {
      emit_matches(fmt::format(" {} JOIN LATERAL (", JoinKeyword(join.kind)), ") ON true");
    } else {
      Append(fmt::format(" {} JOIN ", JoinKeyword(join.kind)));
      EmitSubquery(right);
      Append(" ON " + condition);
    }
  }

  void EmitNode(const plan::SetOperation& set, Step step) {
    const std::string keyword = fmt::format(") {} (", SetKeyword(set));
    const bool compares = set.kind != plan::SetKind::kUnion || !set.all;
    Append(fmt::format("SELECT {} FROM (",
                       compares ? DistinctValues(step.plan->output, *step.plan) : "*"));
    std::string_view before = "(";
    for (const PlanPtr& input : step.plan->inputs) {
      Append(std::exchange(before, keyword));
      EmitExactly(input);
    }
    const Texts names = Names(step.plan->output);
    Append(fmt::format(")) AS u({})", names.empty() ? "nothing" : Join(names, ", ")));
  }

  void EmitNode(const plan::MapGroups& /*map*/, Step step) {
    PlanPtr& rows = mapped_[step.plan];
    if (!rows) rows = RunMapGroups(*step.plan, context_.execution);
    Emit(rows);
  }

  void EmitNode(const plan::Distinct& distinct, Step step) {
    if (distinct.keys) return Emit(AsGrouping(*step.plan));
    EmitSelect("DISTINCT " + DistinctValues(step.input()->output, *step.plan), step.input());
  }

  void EmitNode(const plan::Sort& sort, Step step) {
    Texts keys;
    for (const plan::SortKey& key : sort.keys) {
      keys.push_back(RenderSortValue(key, context_) + " AS " + SortColumnName(keys.size()));
    }
    const bool is_wanted = step.sort != nullptr;
    // An order that no node asks for is still made, for the sake of first() and collect_list().
    if (!is_wanted) Append(fmt::format("SELECT {} FROM (", SelectList(Names(step.plan->output))));
    EmitSelect("*, " + Join(keys, ", "), step.input());
    if (!is_wanted) Append(")" + OrderBy(step.plan.get()));
  }

  void EmitNode(const plan::Limit& limit, Step step) {
    const Plan* sort = SortBelow(*step.input());
    EmitSelect(SelectList(WithSortColumns(Names(step.plan->output), step.sort)), step.input(),
               sort);
    Append(OrderBy(sort));
    if (limit.count) Append(fmt::format(" LIMIT {}", *limit.count));
    if (limit.offset > 0) Append(fmt::format(" OFFSET {}", limit.offset));
  }

  // unnest in a select list streams, and keeps the elements in order; a lateral join does neither.
  void EmitNode(const plan::Generate& generate, Step step) {
    const DataType& row_type = generate.rows->type.element();
    const std::string row = fmt::format("g{}", nodes_);
    const std::string list = fmt::format("l{}", nodes_);
    Texts fields;
    for (std::size_t i = 0; i < row_type.fields().size(); ++i) {
      fields.push_back(fmt::format("({}).{}", row, QuoteIdentifier(StructFieldName(row_type, i))));
    }
    const std::string elements =
        generate.outer ? fmt::format("CASE WHEN len({0}) > 0 THEN {0} ELSE [NULL] END", list)
                       : list;
    Append(fmt::format("SELECT *, {} FROM (SELECT *, unnest({}) AS {} FROM (",
                       SelectList(AsLastColumns(std::move(fields), *step.plan)), elements, row));
    EmitSelect(fmt::format("*, {} AS {}", Expr(generate.rows), list), step.input());
    Append("))");
  }

  void EmitNode(const plan::Reference& /*reference*/, Step step) {
    const PlanPtr& input = step.input();
    if (!shared_names_.contains(input.get())) shared_names_[input.get()] = Share(Detached(input));
    Append(fmt::format("SELECT {} FROM {}",
                       SelectList(AsLastColumns(Names(input->output), *step.plan)),
                       shared_names_[input.get()]));
  }

  // It counts its rows, so it must run once, wherever it is read.
  void EmitNode(const plan::Recursion& /*recursion*/, Step step) {
    const std::string anchor = Detached(step.input());
    const std::string next = Detached(step.plan->inputs.back());
    Append("SELECT * FROM " + Share(RenderRecursion(*step.plan, anchor, next, context_.execution)));
  }

  void EmitNode(const plan::PreviousRows& /*rows*/, Step step) {
    Append(RenderPreviousRows(*step.plan));
  }

  /// The name of a table that holds the rows of `query`.
  std::string Share(std::string_view query) {
    std::string name = fmt::format("shared{}", shared_tables_.size());
    shared_tables_.push_back(fmt::format("{} AS MATERIALIZED ({})", name, query));
    return name;
  }

  RenderContext context_;
  std::string sql_;
  std::int64_t nodes_ = 0;
  Texts shared_tables_;  ///< Each after those that it reads.
  std::unordered_map<const Plan*, std::string> shared_names_;
  std::unordered_map<PlanPtr, PlanPtr> mapped_;
};

}  // namespace

std::string RenderPlan(const PlanPtr& plan, Execution& execution) {
  return PlanRenderer(execution).Render(plan);
}

}  // namespace weir::engine::duck
