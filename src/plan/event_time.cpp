#include "plan/event_time.h"

#include <utility>

#include "plan/functions.h"

namespace weir::plan {
namespace {

/// The Window nodes between the rows and their merged sessions.
constexpr int kMergeSteps = 3;

/// Adds `window`, with `max(value)` as its function, to `rows`, and gives its column.
ExprPtr AddMaximum(PlanPtr& rows, const ExprPtr& value, WindowCall window) {
  window.function = *MakeCall("max", {value})->As<AggregateCall>();
  std::vector<Column> output = rows->output;
  output.push_back(NewColumn("bound", value->type));
  rows = MakePlan(Window{{MakeExpr(std::move(window), value->type)}}, {rows}, std::move(output));
  return Ref(rows->output.back());
}

}  // namespace

const Call* AsCallOf(const Expr& expr, std::string_view name) {
  const auto* call = expr.As<Call>();
  return call != nullptr && call->name == name ? call : nullptr;
}

PlanPtr MergeSessions(const PlanPtr& rows, const std::vector<ExprPtr>& keys,
                      const ExprPtr& session) {
  using enum FrameBound::Kind;
  const ExprPtr start = ResolveField(session, "start", {});
  const ExprPtr end = ResolveField(session, "end", {});
  PlanPtr merged = rows;
  const Frame earlier{.start = {kUnboundedPreceding}, .end = {kPreceding, IntLiteral(1)}};
  const ExprPtr reach =
      AddMaximum(merged, end, {.partition_by = keys, .order_by = {{start}}, .frame = earlier});
  const ExprPtr if_opening =
      MakeCall("if", {MakeCall("<=", {start, reach}), NullOf(start->type), start});
  const Frame so_far{.rows = false, .start = {kUnboundedPreceding}, .end = {kCurrentRow}};
  const ExprPtr first = AddMaximum(merged, if_opening,
                                   {.partition_by = keys, .order_by = {{start}}, .frame = so_far});
  WindowCall whole{.partition_by = keys};
  whole.partition_by.push_back(first);
  const ExprPtr last = AddMaximum(merged, end, std::move(whole));

  Project project;
  std::vector<Column> output = rows->output;
  for (const Column& column : output) project.exprs.push_back(Ref(column));
  project.exprs.push_back(
      MakeExpr(Call{kMergedSessionCall, {session, first, last}}, session->type, session->location));
  output.push_back(NewColumn("session_window", session->type));
  return MakePlan(std::move(project), {merged}, std::move(output));
}

std::optional<SessionRows> UnmergeSessions(const PlanPtr& plan) {
  const auto* project = plan->As<Project>();
  if (project == nullptr || project->exprs.empty()) return std::nullopt;
  const Call* merged = AsCallOf(*project->exprs.back(), kMergedSessionCall);
  if (merged == nullptr) return std::nullopt;
  PlanPtr rows = plan->inputs.front();
  for (int step = 0; step < kMergeSteps; ++step) rows = rows->inputs.at(0);
  return SessionRows{rows, merged->args.front()};
}

}  // namespace weir::plan
