#include "plan/resolve/event_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "base/time_parse.h"
#include "plan/coercion.h"
#include "plan/event_time.h"
#include "plan/inspect.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/select.h"

namespace weir::plan::resolve {
namespace {

constexpr std::int64_t kMostWindowsOfRow = 100'000;
/// Spark's month, in a watermark's delay.
constexpr Micros kDelayMonth = 31 * kMicrosPerDay;
/// Qualifies the column of a time window, which the input may have a namesake of.
constexpr const char* kWindowQualifier = "_weir_time";

std::int64_t DelayInMillis(const ExprPtr& delay, const Location& location) {
  const Value& value = delay->As<Literal>()->value;
  const bool is_months = delay->type.Is(TypeKind::kYearMonthInterval);
  if ((!is_months && !delay->type.Is(TypeKind::kDayTimeInterval)) || value.IsNull() ||
      value.AsInt() < 0) {
    throw Invalid(location, "the delay of a watermark is an interval that is not negative",
                  "write DELAY OF INTERVAL 10 MINUTES");
  }
  return is_months ? value.AsInt() * (kDelayMonth / kMicrosPerMilli)
                   : value.AsInt() / kMicrosPerMilli;
}

/// The name of the column that a watermark on a computed time adds.
std::string NameOfEventTime(const sql::Expr& time) {
  if (const auto* alias = std::get_if<sql::Alias>(&time.node)) return alias->names.front().text;
  if (const auto* name = std::get_if<sql::ColumnName>(&time.node)) return name->parts.back();
  throw Invalid(time.location, "a watermark on a computed time needs a name",
                "write WATERMARK expression AS name");
}

/// `relation` with `column`, computed as `value`, in the place of the column `replaced`.
Relation WithColumnReplaced(const Relation& relation, ColumnId replaced, const Column& column,
                            const ExprPtr& value) {
  Project project;
  std::vector<Column> output = relation.plan->output;
  for (Column& each : output) {
    project.exprs.push_back(each.id == replaced ? value : Ref(each));
    if (each.id == replaced) each.id = column.id;
  }
  Scope scope;
  for (ScopeColumn each : relation.scope.columns()) {
    if (each.column.id == replaced) each.column.id = column.id;
    scope.Add(std::move(each));
  }
  return {MakePlan(std::move(project), {relation.plan}, std::move(output), value->location),
          std::move(scope)};
}

/// Replaces the calls of window() and session_window() by their column's name.
class WindowCalls {
 public:
  void Replace(sql::ExprPtr& expr) {
    if (!expr || !HoldsWindow(*expr)) return;
    if (const sql::Call* call = AsTimeWindow(*expr)) {
      calls_.push_back(expr);
      expr = std::make_shared<const sql::Expr>(sql::ColumnName{{kWindowQualifier, call->name}},
                                               expr->location);
      return;
    }
    sql::Expr copy = *expr;
    ForEachPart(copy, [this](sql::ExprPtr& part) { Replace(part); });
    expr = std::make_shared<const sql::Expr>(std::move(copy));
  }

  [[nodiscard]] const std::vector<sql::ExprPtr>& calls() const { return calls_; }

  /// Spark calls an item that is a field of the call `window.start`.
  static void NameIfField(sql::ExprPtr& item) {
    const auto* access = std::get_if<sql::FieldAccess>(&item->node);
    const sql::Call* call = access == nullptr ? nullptr : AsTimeWindow(*access->base);
    if (call == nullptr) return;
    const sql::Identifier name{call->name + "." + access->field.text, item->location};
    item = std::make_shared<const sql::Expr>(sql::Alias{item, {name}}, item->location);
  }

  static bool HoldsWindow(const sql::Expr& expr) {
    bool holds = AsTimeWindow(expr) != nullptr;
    ForEachPart(expr, [&](const sql::ExprPtr& part) { holds = holds || HoldsWindow(*part); });
    return holds;
  }

 private:
  static const sql::Call* AsTimeWindow(const sql::Expr& expr) {
    const auto* call = std::get_if<sql::Call>(&expr.node);
    const bool is_named =
        call != nullptr && (call->name == "window" || call->name == "session_window");
    return is_named && !call->over && !call->distinct && !call->filter ? call : nullptr;
  }

  template <class Node, class Visit>
  static void ForEachPart(Node& expr, const Visit& visit) {
    if (auto* cast = std::get_if<sql::Cast>(&expr.node)) visit(cast->operand);
    if (auto* access = std::get_if<sql::FieldAccess>(&expr.node)) visit(access->base);
    if (auto* alias = std::get_if<sql::Alias>(&expr.node)) visit(alias->expr);
    auto* call = std::get_if<sql::Call>(&expr.node);
    if (call == nullptr) return;
    for (auto& arg : call->args) visit(arg);
    if (!call->over) return;
    for (auto& key : call->over->partition_by) visit(key);
    for (auto& key : call->over->order_by) visit(key.expr);
  }

  std::vector<sql::ExprPtr> calls_;
};

/// One call of window() or session_window(), bound.
struct TimeWindow {
  std::string name;
  ExprPtr time;
  std::vector<ExprPtr> lengths;  ///< The duration, slide and offset as BIGINT literals; or the gap.
  Location location;
};

ExprPtr LengthInMicros(const ExprPtr& length) {
  const auto* literal = length->As<Literal>();
  if (literal != nullptr && !literal->value.IsNull()) {
    if (length->type.IsIntegral()) return LongLiteral(literal->value.AsInt());
    const std::optional<UnitInterval> interval = length->type.Is(TypeKind::kString)
                                                     ? ParseUnitInterval(literal->value.AsString())
                                                     : std::nullopt;
    if (interval && interval->months == 0) return LongLiteral(interval->micros);
  }
  throw Invalid(length->location,
                "the lengths of window() are constant text, in units of a week or less",
                "write '10 minutes'; for months, group by date_trunc()");
}

Micros LengthOf(const TimeWindow& window, std::size_t index) {
  return window.lengths[index]->As<Literal>()->value.AsInt();
}

void CheckLengths(const TimeWindow& window) {
  const Micros duration = LengthOf(window, 0);
  const Micros slide = LengthOf(window, 1);
  const Micros offset = LengthOf(window, 2);
  if (slide <= 0 || slide > duration || offset <= -slide || offset >= slide) {
    throw Invalid(window.location,
                  "window() needs a positive duration, a positive slide that is no longer, and a "
                  "start that is shorter than the slide",
                  "write window(time, '1 hour', '15 minutes', '5 minutes')");
  }
  if (duration / slide > kMostWindowsOfRow) {
    throw Error(codes::kLimitExceeded, window.location,
                {.cause = fmt::format("a row may be in at most {} windows",
                                      WithThousands(kMostWindowsOfRow)),
                 .remedy = "use a longer slide"});
  }
}

TimeWindow BindTimeWindow(Binder& binder, const Session& session, const sql::Expr& expr) {
  const auto& call = std::get<sql::Call>(expr.node);
  const bool is_session = call.name == "session_window";
  if (call.args.size() < 2 || call.args.size() > (is_session ? 2U : 4U)) {
    throw Error(
        codes::kWrongArgumentCount, expr.location,
        {.cause = fmt::format("{} takes {} arguments", call.name, is_session ? "2" : "2 to 4"),
         .remedy = fmt::format("write {}(time, '10 minutes')", call.name)});
  }
  const auto bind = [&](const sql::ExprPtr& arg) {
    return binder.Bind(*arg, {.name = "a time window"});
  };
  TimeWindow window{.name = call.name, .location = expr.location};
  window.time = ResolveCall(
      {.name = "time-to-window", .args = {bind(call.args[0])}, .location = expr.location}, session);
  for (std::size_t i = 1; i < call.args.size(); ++i)
    window.lengths.push_back(is_session ? bind(call.args[i]) : LengthInMicros(bind(call.args[i])));
  if (is_session) return window;
  if (window.lengths.size() == 1) window.lengths.push_back(window.lengths.front());
  if (window.lengths.size() == 2) window.lengths.push_back(LongLiteral(0));
  CheckLengths(window);
  return window;
}

TimeWindow OnlyTimeWindow(Binder binder, const Session& session,
                          const std::vector<sql::ExprPtr>& calls) {
  ExprNumbering numbering;
  const auto is_same = [&](const ExprPtr& a, const ExprPtr& b) {
    return numbering.NumberOf(a) == numbering.NumberOf(b);
  };
  TimeWindow first = BindTimeWindow(binder, session, *calls.front());
  for (std::size_t i = 1; i < calls.size(); ++i) {
    const TimeWindow other = BindTimeWindow(binder, session, *calls[i]);
    if (is_same(first.time, other.time) &&
        std::ranges::equal(first.lengths, other.lengths, is_same))
      continue;
    throw Invalid(other.location, "a SELECT can have only one time window",
                  "compute the other in a query of its own");
  }
  return first;
}

/// Adds `value` to `rows` as a hidden column, and gives that.
ExprPtr AddHidden(PlanPtr& rows, const ExprPtr& value) {
  Column column = NewColumn("_weir_bound", value->type);
  column.hidden = true;
  rows = Extend(rows, {column}, {value});
  return Ref(column);
}

/// As AddHidden, for the window's time. It leaves out the rows that have none.
ExprPtr AddTime(PlanPtr& rows, const TimeWindow& window) {
  ExprPtr time = AddHidden(rows, window.time);
  rows = MakeFilter(rows, MakeExpr(Call{kHasTimeCall, {time}}, TypeKind::kBoolean));
  return time;
}

PlanPtr WithBounds(const PlanPtr& rows, const TimeWindow& window, const char* call,
                   std::vector<ExprPtr> args) {
  const DataType type =
      DataType::Struct({{"start", window.time->type}, {"end", window.time->type}});
  return Extend(rows, {NewColumn(window.name, type)},
                {MakeExpr(Call{call, std::move(args)}, type, window.location)});
}

/// Each of `rows` once for each window that holds its time, and then that window.
PlanPtr InWindows(PlanPtr rows, const TimeWindow& window) {
  const ExprPtr time = AddTime(rows, window);
  const std::int64_t count = ((LengthOf(window, 0) - 1) / LengthOf(window, 1)) + 1;
  ExprPtr back = LongLiteral(0);
  if (count > 1) {
    Column slides = NewColumn("_weir_slides", TypeKind::kLong);
    slides.hidden = true;
    const ExprPtr all = MakeCall("sequence", {LongLiteral(0), LongLiteral(count - 1)});
    rows = ApplyGenerator(rows, {.rows = MakeCall("explode", {all}), .columns = {slides}});
    back = Ref(slides);
  }
  const auto add = [&](const char* name, std::vector<ExprPtr> args) {
    return AddHidden(rows, MakeExpr(Call{name, std::move(args)}, time->type, window.location));
  };
  const ExprPtr start = add("window-start", {time, window.lengths[1], window.lengths[2], back});
  const ExprPtr end = add("window-end", {start, window.lengths[0]});
  if (count > 1) rows = MakeFilter(rows, MakeCall("<", {time, end}));
  return WithBounds(rows, window, kTimeWindowCall, {time, start, end});
}

/// Text that is no interval gives NULL, as in Spark.
ExprPtr GapOf(const TimeWindow& window) {
  const ExprPtr& gap = window.lengths.front();
  if (gap->type.Is(TypeKind::kCalendarInterval)) return gap;
  if (!gap->type.Is(TypeKind::kString) && !gap->type.Is(TypeKind::kNull)) {
    throw Error(codes::kTypeMismatch, gap->location,
                {.cause = fmt::format("the gap of a session is text, not {}", TypeName(gap->type)),
                 .remedy = "write '10 minutes'"});
  }
  // Less than a day is as long in every time zone, so it needs no calendar.
  if (const auto* text = gap->As<Literal>(); text != nullptr && !text->value.IsNull()) {
    const std::optional<UnitInterval> interval = ParseUnitInterval(text->value.AsString());
    if (interval && interval->first > IntervalUnit::kDay && interval->micros < kMicrosPerDay)
      return MakeLiteral({interval->micros}, TypeKind::kDayTimeInterval);
  }
  return MakeCast(gap, TypeKind::kCalendarInterval, gap->location, /*is_try=*/true);
}

/// Those of `rows` that have a time and a positive gap, and then the session of each alone.
PlanPtr InOwnSessions(PlanPtr rows, const TimeWindow& window, const Session& session) {
  const ExprPtr time = AddTime(rows, window);
  const CallSite sum{.name = "+", .args = {time, GapOf(window)}, .location = window.location};
  const ExprPtr end = AddHidden(rows, ResolveCall(sum, session));
  return WithBounds(MakeFilter(rows, MakeCall("<", {time, end})), window, kSessionCall,
                    {time, time, end});
}

/// `node`, the plan of one SELECT over `input`, with its grouping by `session` made one by whole
/// sessions.
PlanPtr WithWholeSessions(const PlanPtr& node, const PlanPtr& input, ColumnId session) {
  if (node == input) return node;
  Plan copy = *node;
  auto* aggregate = std::get_if<Aggregate>(&copy.node);
  if (aggregate == nullptr) {
    copy.inputs.at(0) = WithWholeSessions(copy.inputs.at(0), input, session);
    return std::make_shared<const Plan>(std::move(copy));
  }
  const auto key = std::ranges::find_if(aggregate->keys, [&](const ExprPtr& each) {
    return each->As<ColumnRef>() != nullptr && each->As<ColumnRef>()->id == session;
  });
  if (key == aggregate->keys.end()) return node;
  if (!aggregate->sets.empty()) {
    throw Error(codes::kUnsupported, (*key)->location,
                {.cause = "session_window() in grouping sets is not supported",
                 .remedy = "write one query for each set, with UNION ALL"});
  }
  std::vector<ExprPtr> others = aggregate->keys;
  others.erase(others.begin() + (key - aggregate->keys.begin()));
  copy.inputs[0] = MergeSessions(copy.inputs[0], others, *key);
  *key = Ref(copy.inputs[0]->output.back());
  return std::make_shared<const Plan>(std::move(copy));
}

template <class Select, class Ordered, class Visit>
void ForEachClause(Select& select, Ordered& ordered, const Visit& visit) {
  for (auto& item : select.items) visit(item);
  if (select.group_by) {
    for (auto& key : select.group_by->keys) visit(key);
  }
  for (auto* clause : {&select.where, &select.having, &select.qualify}) visit(*clause);
  for (auto& key : ordered.order_by) visit(key.expr);
}

}  // namespace

Relation WithWatermark(Resolver& resolver, const Environment& environment, Relation relation,
                       const std::optional<sql::Watermark>& watermark) {
  if (!watermark) return relation;
  const Location& location = watermark->time->location;
  const ExprPtr time = Binder(resolver, environment, relation.scope)
                           .Bind(WithoutAlias(watermark->time), {.name = "WATERMARK"});
  const ExprPtr delay = LongLiteral(DelayInMillis(
      resolver.Fold(watermark->delay, "DELAY OF", environment), watermark->delay->location));
  const ExprPtr marked = MakeExpr(Call{kWatermarkCall, {time, delay}}, time->type, location);
  const Column column = NewColumn(NameOfEventTime(*watermark->time), time->type);
  const auto* ref = time->As<ColumnRef>();
  if (ref != nullptr && relation.scope.Has(ref->id) &&
      !std::holds_alternative<sql::Alias>(watermark->time->node)) {
    return WithColumnReplaced(relation, ref->id, column, marked);
  }
  Scope scope({column}, {});
  scope.Append(relation.scope);
  return {Extend(relation.plan, {column}, {marked}), std::move(scope)};
}

std::unique_ptr<WindowedSelect> ExpandTimeWindows(Resolver& resolver,
                                                  const Environment& environment,
                                                  const Relation& input, const sql::Select& select,
                                                  const sql::Ordered& ordered) {
  bool has_window = false;
  ForEachClause(select, ordered, [&](const sql::ExprPtr& expr) {
    has_window = has_window || (expr && WindowCalls::HoldsWindow(*expr));
  });
  if (!has_window) return nullptr;

  auto result = std::make_unique<WindowedSelect>(input, select, ordered);
  std::ranges::for_each(result->select.items, WindowCalls::NameIfField);
  WindowCalls calls;
  ForEachClause(result->select, result->ordered, [&](sql::ExprPtr& expr) { calls.Replace(expr); });
  const Session& session = resolver.session();
  const TimeWindow window =
      OnlyTimeWindow(Binder(resolver, environment, input.scope), session, calls.calls());
  const bool is_session = window.name == "session_window";
  const PlanPtr rows =
      is_session ? InOwnSessions(input.plan, window, session) : InWindows(input.plan, window);
  Column column = rows->output.back();
  column.hidden = true;
  result->input.plan = rows;
  result->input.scope.Add({column, {kWindowQualifier}});
  if (!is_session) return result;

  // Rows share a session only within a group, whose keys are known once the SELECT is resolved.
  Relation whole =
      ResolveSelect(resolver, environment, result->input, result->select, result->ordered);
  whole.plan = WithWholeSessions(whole.plan, rows, column.id);
  const sql::Select all{.items = {std::make_shared<const sql::Expr>(sql::Star{}, window.location)}};
  return std::make_unique<WindowedSelect>(std::move(whole), all, sql::Ordered());
}

}  // namespace weir::plan::resolve
