#include "plan/resolve/frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "plan/inspect.h"
#include "plan/resolve/relations.h"
#include "sql/references.h"

namespace weir::plan::resolve {
namespace {

/// `plan` with `column` of a node below in its output; null if a node between cannot pass it on.
PlanPtr PassingOn(const PlanPtr& plan, const Column& column, bool through_joins) {
  if (std::ranges::count(plan->output, column.id, &Column::id) > 0) return plan;
  const bool is_projection = plan->As<Project>() != nullptr;
  const auto* join = plan->As<Join>();
  if (!is_projection && plan->As<Filter>() == nullptr && plan->As<Sort>() == nullptr &&
      plan->As<Limit>() == nullptr && plan->As<Window>() == nullptr &&
      plan->As<Generate>() == nullptr && (join == nullptr || !through_joins)) {
    return nullptr;
  }
  std::size_t end = 0;
  for (std::size_t i = 0; i < plan->inputs.size(); ++i) {
    const std::size_t begin = std::exchange(end, end + plan->inputs[i]->output.size());
    if (i > 0 && (join->kind == JoinKind::kSemi || join->kind == JoinKind::kAnti)) break;
    const PlanPtr below = PassingOn(plan->inputs[i], column, through_joins);
    if (!below) continue;
    Plan copy = *plan;
    copy.inputs[i] = below;
    const auto passed = std::ranges::find(below->output, column.id, &Column::id);
    if (is_projection) {
      std::get<Project>(copy.node).exprs.push_back(Ref(column));
      copy.output.push_back(*passed);
    } else {
      const auto offset = static_cast<std::ptrdiff_t>(begin) + (passed - below->output.begin());
      copy.output.insert(copy.output.begin() + offset, *passed);
    }
    return std::make_shared<const Plan>(std::move(copy));
  }
  return nullptr;
}

const ScopeColumn& EntryOf(const Scope& scope, ColumnId id) {
  return *std::ranges::find(scope.columns(), id, [](const auto& each) { return each.column.id; });
}

/// An ambiguous name is found too: that is for binding to report.
bool HasName(const Scope& scope, const sql::Name& name) {
  try {
    return scope.Find(name).has_value();
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

void Frames::Record(sql::FrameId frame, Scope& scope) {
  scope.MarkAsOf(frame);
  uses_[frame].push_back(&scopes_.emplace_back(scope));
}

const Column* Frames::InScope(ColumnId id, const Scope& scope) const {
  while (!scope.Has(id) && successors_.contains(id)) id = successors_.at(id);
  return scope.WithId(id);
}

std::optional<Match> Frames::Find(sql::FrameId frame, const sql::Name& name,
                                  const Scope& scope) const {
  if (!uses_.contains(frame)) return std::nullopt;
  std::vector<Match> found;
  for (const Scope* use : uses_.at(frame)) {
    const std::optional<Match> match = use->Find(name);
    if (const Column* column = match ? InScope(match->column.id, scope) : nullptr)
      found.push_back({*column, match->part});
  }
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found.front());
  // As in Spark, a side of a join that is the step itself wins over one that only comes of it.
  std::erase_if(found,
                [&](const Match& each) { return EntryOf(scope, each.column.id).frame != frame; });
  if (found.size() == 1) return found.front();
  throw Error(codes::kAmbiguousName, name.location,
              {.cause = fmt::format("both sides of the join come from the DataFrame of '{}'",
                                    Dotted(name.parts)),
               .remedy = fmt::format("name the sides with alias(\"a\") and alias(\"b\"), and "
                                     "write col(\"a.{}\")",
                                     Dotted(name.parts))});
}

Error Frames::Unknown(sql::FrameId frame, const sql::Name& name) const {
  const auto uses = uses_.find(frame);
  if (uses != uses_.end() && !uses->second.back()->Find(name))
    return uses->second.back()->Unknown(name);
  return {codes::kUnknownColumn,
          name.location,
          {.cause = fmt::format(uses == uses_.end()
                                    ? fmt::runtime("'{}' is a column of another DataFrame")
                                    : fmt::runtime("'{}' is a column that a later step has "
                                                   "replaced or left out"),
                                Dotted(name.parts)),
           .remedy = fmt::format("write col(\"{}\") for the column that has this name here",
                                 Dotted(name.parts))}};
}

std::vector<Column> Frames::ColumnsOf(sql::FrameId frame, const Scope& scope,
                                      const Location& location) const {
  std::vector<std::vector<Column>> found;
  const auto uses = uses_.find(frame);
  for (const Scope* use : uses == uses_.end() ? std::vector<const Scope*>() : uses->second) {
    std::vector<Column> columns;
    for (const Column& column : use->Visible()) {
      if (const Column* here = InScope(column.id, scope)) columns.push_back(*here);
    }
    if (columns.size() == use->Visible().size()) found.push_back(std::move(columns));
  }
  if (found.size() == 1) return found.front();
  throw Error(found.empty() ? codes::kUnknownColumn : codes::kAmbiguousName, location,
              {.cause = found.empty() ? "not all columns of that DataFrame are here"
                                      : "both sides of the join come from that DataFrame",
               .remedy = R"(name it with alias("a"), and select "a.*")"});
}

void Frames::Reveal(Relation& input, const sql::ExprPtr& expr, bool any) const {
  const sql::References references = sql::FindAllReferences(expr);
  for (const sql::ExprPtr& each : references.columns) {
    const auto* star = std::get_if<sql::Star>(&each->node);
    RevealName(
        input,
        star != nullptr ? sql::ColumnName{star->qualifier} : std::get<sql::ColumnName>(each->node),
        each->location, any);
  }
  for (const sql::Identifier& function : references.functions) {
    if (function.text.starts_with("input_file_"))
      RevealName(input, {{"_metadata"}}, function.location, any);
  }
}

void Frames::RevealName(Relation& input, const sql::ColumnName& column, const Location& location,
                        bool any) const {
  const sql::Name name{column.parts, location};
  const auto find_in = [&](const Scope& scope) {
    return column.frame == 0 ? scope.Find(name) : Find(column.frame, name, scope);
  };
  if (column.position ||
      (column.frame == 0 ? HasName(input.scope, name) : find_in(input.scope).has_value())) {
    return;
  }
  for (const Scope& scope : scopes_ | std::views::reverse) {
    std::optional<Match> match;
    try {
      match = find_in(scope);
    } catch (const Error&) {
      continue;
    }
    // One that is here under another name has been renamed, not left out.
    if (!match || (!any && !match->column.hidden) || input.scope.Has(match->column.id)) continue;
    const PlanPtr plan = PassingOn(input.plan, match->column, match->column.hidden);
    if (!plan) continue;
    ScopeColumn entry = EntryOf(scope, match->column.id);
    entry.column.hidden = true;
    input.plan = plan;
    return input.scope.Add(std::move(entry));
  }
}

PlanPtr Frames::Merged(const PlanPtr& plan) {
  const auto* upper = plan->As<Project>();
  if (upper == nullptr) return plan;
  const PlanPtr& input = plan->inputs.front();
  projections_.insert(plan);
  if (!projections_.contains(input)) return plan;

  std::unordered_map<ColumnId, ExprPtr> computed;
  for (std::size_t i = 0; i < input->output.size(); ++i) {
    const ExprPtr& value = input->As<Project>()->exprs[i];
    const auto* ref = value->As<ColumnRef>();
    if (ref == nullptr || ref->id != input->output[i].id) computed[input->output[i].id] = value;
  }
  const auto is_computed = [&](ColumnId id) { return computed.contains(id); };
  Project merged = *upper;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < merged.exprs.size(); ++i) {
    if (is_computed(plan->output[i].id)) {
      merged.exprs[i] = computed.at(plan->output[i].id);
      ++kept;
    } else if (std::ranges::any_of(FreeColumns(merged.exprs[i]), is_computed)) {
      return plan;
    }
  }
  if (kept < computed.size()) return plan;
  return *projections_
              .insert(MakePlan(std::move(merged), input->inputs, plan->output, plan->location))
              .first;
}

}  // namespace weir::plan::resolve
