// Binding of aggregates and window functions.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "plan/coercion.h"
#include "plan/functions/zones.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

using Kind = DerivedColumns::Kind;
using BoundKind = FrameBound::Kind;

Error Misplaced(const sql::Call& call, const Location& location, const Clause& clause) {
  const bool in_where = std::string_view(clause.name) == "WHERE";
  const char* remedy = "compute it in a subquery first";
  if (in_where) remedy = call.over ? "filter on it with QUALIFY" : "filter on it with HAVING";
  return Invalid(location,
                 fmt::format("the {} {}() cannot be used in {}",
                             call.over ? "window function" : "aggregate", call.name, clause.name),
                 remedy);
}

BoundKind BoundKindOf(const sql::FrameBound& bound) {
  switch (bound.kind) {
    case sql::FrameBound::Kind::kUnboundedPreceding:
      return BoundKind::kUnboundedPreceding;
    case sql::FrameBound::Kind::kPreceding:
      return BoundKind::kPreceding;
    case sql::FrameBound::Kind::kCurrentRow:
      return BoundKind::kCurrentRow;
    case sql::FrameBound::Kind::kFollowing:
      return BoundKind::kFollowing;
    case sql::FrameBound::Kind::kUnboundedFollowing:
      break;
  }
  return BoundKind::kUnboundedFollowing;
}

/// The type in which a RANGE frame measures the distance between values of `key`.
std::optional<DataType> DistanceType(const DataType& key, const DataType& offset) {
  if (key.IsNumeric() && offset.IsNumeric()) return key;
  if (key.Is(TypeKind::kDate) && offset.IsIntegral()) return TypeKind::kInt;
  const bool is_time = key.Is(TypeKind::kDate) || key.IsTimestamp();
  if (offset.IsInterval() && (is_time || key.kind() == offset.kind())) return offset;
  return std::nullopt;
}

/// A bound's signed distance from the current row. Requires: its offset is a literal.
long double Distance(const FrameBound& bound) {
  if (!bound.offset) return 0;
  const Value& value = bound.offset->As<Literal>()->value;
  long double size = 0;
  if (bound.offset->type.IsFloating()) {
    size = value.AsDouble();
  } else if (bound.offset->type.Is(TypeKind::kDecimal)) {
    size = static_cast<long double>(value.AsDecimal());
  } else {
    size = static_cast<long double>(value.AsInt());
  }
  return bound.kind == BoundKind::kPreceding ? -size : size;
}

void CheckBounds(const Frame& frame, const Location& location) {
  const bool is_reversed = frame.start.offset && frame.end.offset &&
                           frame.start.offset->type.kind() == frame.end.offset->type.kind() &&
                           Distance(frame.start) > Distance(frame.end);
  if (is_reversed || frame.start.kind == BoundKind::kUnboundedFollowing ||
      frame.end.kind == BoundKind::kUnboundedPreceding) {
    throw Invalid(location, "the window's frame starts after it ends", "swap its bounds");
  }
}

/// Restates a frame such as `1 FOLLOWING AND CURRENT ROW`, which Spark allows and standard SQL
/// does not, with both bounds on the same side of the current row.
void AlignBounds(Frame& frame) {
  const auto zero_like = [](const FrameBound& other) {
    const DataType& type = other.offset->type;
    Value zero{std::int64_t{0}};
    if (type.IsFloating()) zero = {0.0};
    if (type.Is(TypeKind::kDecimal)) zero = {Int128{0}};
    return FrameBound{other.kind, MakeLiteral(zero, type)};
  };
  if (frame.start.kind == BoundKind::kFollowing && frame.end.kind < BoundKind::kFollowing) {
    frame.end = zero_like(frame.start);
  } else if (frame.start.kind == BoundKind::kCurrentRow &&
             frame.end.kind == BoundKind::kPreceding) {
    frame.start = zero_like(frame.end);
  }
}

/// Ranks and offsets depend on an order, and have frames of their own.
void CheckWindowFunction(const sql::Call& call, WindowCall& window, const Location& location) {
  if (window.order_by.empty()) {
    throw Invalid(location, fmt::format("{}() needs an order", call.name),
                  "add ORDER BY to its window");
  }
  if (!window.frame || call.name == "nth_value") return;
  const Frame& frame = *window.frame;
  const bool is_own_frame = call.name != "lag" && call.name != "lead" &&
                            frame.rows != (call.name == "cume_dist") &&
                            frame.start.kind == BoundKind::kUnboundedPreceding &&
                            frame.end.kind == BoundKind::kCurrentRow;
  if (!is_own_frame) {
    throw Invalid(location, fmt::format("{}() cannot have a frame", call.name),
                  "remove ROWS or RANGE from its window");
  }
  window.frame.reset();
}

}  // namespace

const sql::WindowSpec& FindWindow(const sql::WindowSpec& spec,
                                  const std::vector<sql::NamedWindow>& windows) {
  const sql::WindowSpec* found = &spec;
  for (std::size_t steps = 0; found->name; ++steps) {
    const sql::Identifier& name = *found->name;
    const auto named = std::find_if(windows.begin(), windows.end(), [&](const auto& window) {
      return EqualsIgnoreCase(window.name.text, name.text);
    });
    if (named == windows.end() || steps == windows.size()) {
      throw Invalid(name.location, fmt::format("the window '{}' is not defined", name.text),
                    fmt::format("add WINDOW {} AS (PARTITION BY ... ORDER BY ...)", name.text));
    }
    found = &named->spec;
  }
  return *found;
}

ExprPtr Binder::BindAggregate(const sql::Call& call, const Location& location,
                              const Clause& clause) {
  if (!clause.aggregates) throw Misplaced(call, location, clause);
  const CallSite site =
      BindArguments(call, location, {.name = "another aggregate", .items = clause.items});
  return Rewrite(ResolveFolding(site), [&](const ExprPtr& part) -> ExprPtr {
    if (part->As<AggregateCall>() == nullptr) return nullptr;
    RefuseParameters(part, location);
    CheckAggregateInputs(part, location);
    return select_->derived.Share(Kind::kAggregate,
                                  SettleInSubqueries(part, /*is_condition=*/false));
  });
}

void Binder::CheckAggregateInputs(const ExprPtr& call, const Location& location) const {
  for (const ColumnId id : FreeColumns(call)) {
    if (scope_.Has(id)) continue;
    if (const DerivedColumns::Entry* item = select_->derived.Find(id)) {
      throw Invalid(location,
                    fmt::format("an aggregate cannot use '{}', which the same SELECT computes",
                                item->column.name),
                    "repeat its expression, or compute it in a subquery");
    }
    throw Error(codes::kUnsupported, location,
                {.cause = "an aggregate over a column of an outer query is not supported",
                 .remedy = "compute it in the outer query first, or use a join"});
  }
}

void Binder::RefuseParameters(const ExprPtr& call, const Location& location) const {
  if (parameters_.empty()) return;
  const std::vector<ColumnId> ids = FreeColumns(call);
  for (const Column& parameter : parameters_) {
    if (std::find(ids.begin(), ids.end(), parameter.id) == ids.end()) continue;
    throw Invalid(location,
                  fmt::format("a function of many rows cannot use the lambda's parameter '{}'",
                              parameter.name),
                  "combine an array's elements with aggregate(), or explode it first");
  }
}

ExprPtr Binder::BindGrouping(const sql::Call& call, const Location& location,
                             const Clause& clause) {
  if (!clause.aggregates || call.over) throw Misplaced(call, location, clause);
  if (!select_->has_grouping_sets) {
    throw Invalid(location, fmt::format("{}() needs ROLLUP, CUBE or GROUPING SETS", call.name),
                  "add one of them to GROUP BY");
  }
  const bool is_single = call.name == "grouping";
  if (is_single && call.args.size() != 1) {
    throw Invalid(location, "grouping() takes one key", "use grouping_id() for several");
  }
  // The arguments become positions when the keys are known.
  const AggregateCall grouping{
      .name = kGroupingFunction,
      .args = BindArguments(call, location, {.name = "grouping()", .items = clause.items}).args};
  return select_->derived.Share(
      Kind::kAggregate,
      MakeExpr(grouping, is_single ? TypeKind::kByte : TypeKind::kLong, location));
}

ExprPtr Binder::BindWindow(const sql::Call& call, const Location& location, const Clause& clause) {
  if (!clause.windows) throw Misplaced(call, location, clause);
  if (call.distinct) {
    throw Invalid(location, "a window function cannot have DISTINCT",
                  "count distinct values with size(collect_set(x) OVER (...))");
  }
  if (call.filter) {
    throw Invalid(location, "a window function cannot have FILTER",
                  "move the condition into the argument: sum(if(condition, x, NULL))");
  }
  const ExprPtr function = ResolveFolding(BindArguments(call, location, clause));
  WindowCall window = BindWindowSpec(FindWindow(*call.over, select_->windows), location, clause);
  if (FindFunction(call.name) == FunctionKind::kWindow) CheckWindowFunction(call, window, location);
  return Rewrite(function, [&](const ExprPtr& part) -> ExprPtr {
    const auto* aggregate = part->As<AggregateCall>();
    if (aggregate == nullptr) return nullptr;
    window.function = *aggregate;
    const ExprPtr windowed = MakeExpr(window, part->type, location);
    RefuseParameters(windowed, location);
    return select_->derived.Share(Kind::kWindow,
                                  SettleInSubqueries(windowed, /*is_condition=*/false));
  });
}

WindowCall Binder::BindWindowSpec(const sql::WindowSpec& spec, const Location& location,
                                  const Clause& clause) {
  WindowCall window;
  for (const sql::ExprPtr& key : spec.partition_by) {
    window.partition_by.push_back(Bind(*key, clause));
    RequireComparable(window.partition_by.back()->type, "PARTITION BY", key->location);
  }
  window.order_by = BindSortKeys(spec.order_by, clause);
  if (!spec.frame) return window;
  const bool rows = spec.frame->rows;
  Frame frame{rows, BindFrameBound(spec.frame->start, window, rows),
              BindFrameBound(spec.frame->end, window, rows)};
  CheckBounds(frame, location);
  AlignBounds(frame);
  const bool is_whole = frame.start.kind == BoundKind::kUnboundedPreceding &&
                        frame.end.kind == BoundKind::kUnboundedFollowing;
  if (!rows && !is_whole && window.order_by.empty()) {
    throw Invalid(location, "a RANGE frame needs an order", "add ORDER BY to the window");
  }
  window.frame = frame;
  return window;
}

FrameBound Binder::BindFrameBound(const sql::FrameBound& bound, const WindowCall& window,
                                  bool rows) {
  if (!bound.offset) return {BoundKindOf(bound)};
  const Location& location = bound.offset->location;
  ExprPtr offset = resolver_->Fold(bound.offset, "a window's frame", *environment_);
  if (!rows && window.order_by.size() != 1) {
    throw Invalid(location, "a RANGE frame with a distance needs exactly one ORDER BY key",
                  "order by one key, or count rows with ROWS");
  }
  std::optional<DataType> type;
  if (!rows) {
    type = DistanceType(window.order_by.front().expr->type, offset->type);
  } else if (offset->type.IsIntegral()) {
    type = offset->type;
  }
  if (!type || offset->As<Literal>()->value.IsNull()) {
    throw Error(
        codes::kTypeMismatch, location,
        {.cause = fmt::format("this {} is not a distance between {}", offset->type.ToString(),
                              rows ? "rows" : "values of the ORDER BY key"),
         .remedy = "use a whole number for ROWS; for RANGE, a number over numbers or an "
                   "INTERVAL over dates and times"});
  }
  if (!rows) functions::CheckDistanceInZone(window.order_by.front().expr->type, *offset, location);
  FrameBound result{BoundKindOf(bound), resolver_->Evaluate(MakeCast(offset, *type, location))};
  if (Distance({BoundKind::kFollowing, result.offset}) < 0) {
    result.kind =
        result.kind == BoundKind::kPreceding ? BoundKind::kFollowing : BoundKind::kPreceding;
    result.offset = resolver_->Evaluate(MakeCall("negative", {result.offset}, location));
  }
  return result;
}

std::vector<SortKey> Binder::BindSortKeys(const std::vector<sql::SortKey>& keys,
                                          const Clause& clause) {
  std::vector<SortKey> bound;
  for (const sql::SortKey& key : keys) {
    bound.push_back({BindSortValue(*key.expr, clause), key.descending, key.nulls_first});
    RequireComparable(bound.back().expr->type, "ORDER BY", key.expr->location);
  }
  return bound;
}

}  // namespace weir::plan::resolve
