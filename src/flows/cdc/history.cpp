#include "flows/cdc/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "flows/internal_query.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

std::string Prefix(std::string_view relation) {
  return relation.empty() ? "" : fmt::format("{}.", relation);
}

/// `type` with the fields of its structs called f0, f1, ...
DataType WithPositionalFields(const DataType& type) {
  if (!type.IsNested()) return type;
  Schema fields = type.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const DataType inner = WithPositionalFields(fields[i].type);
    if (type.Is(TypeKind::kStruct)) fields[i] = {fmt::format("f{}", i), inner};
    fields[i].type = inner;
  }
  return type.WithFields(std::move(fields));
}

/// SQL for `expr` with each map as its entries in the order of their keys, and each VARIANT as
/// text.
std::string WithSortedEntries(const std::string& expr, const DataType& type) {
  if (plan::IsOrderable(type)) return expr;
  if (type.Is(TypeKind::kVariant)) {
    return fmt::format("struct(to_json({0}), schema_of_variant({0}))", expr);
  }
  if (type.Is(TypeKind::kArray)) {
    return fmt::format("transform({}, x -> {})", expr, WithSortedEntries("x", type.element()));
  }
  if (type.Is(TypeKind::kMap)) {
    return fmt::format("sort_array(transform(map_entries({}), x -> struct(x.key, {})))", expr,
                       WithSortedEntries("x.value", type.value()));
  }
  std::vector<std::string> fields;
  for (const Field& field : type.fields()) {
    fields.push_back(WithSortedEntries(fmt::format("{}.{}", expr, field.name), field.type));
  }
  return fmt::format("if({} IS NULL, NULL, struct({}))", expr, Join(fields, ", "));
}

bool HasWindow(const PlanPtr& plan) {
  return plan->As<plan::Window>() != nullptr || std::ranges::any_of(plan->inputs, HasWindow);
}

/// Carries values forward through one key's events. It is built as a plan, not as text, because
/// it reaches into struct fields, whose names are the user's.
class Filler {
 public:
  Filler(const PlanPtr& events, const std::vector<std::string>& keys) : events_(events) {
    for (const std::string& key : keys) window_.partition_by.push_back(ColumnOf(events, key));
    window_.order_by = {{ColumnOf(events, "seq")}};
    window_.frame = plan::Frame{.start = {plan::FrameBound::Kind::kUnboundedPreceding}};
  }

  /// `value`, or where it is NULL and `overwrites` is false, that of the event before.
  ExprPtr Fill(const ExprPtr& value, const ExprPtr& overwrites) {
    const ExprPtr is_given = MakeCall("isnotnull", {value});
    const ExprPtr counts = MakeCall("or", {overwrites, is_given});
    if (!value->type.Is(TypeKind::kStruct)) return Last(value, counts);
    std::vector<ExprPtr> fields;
    for (std::size_t i = 0; i < value->type.fields().size(); ++i) {
      const Field& field = value->type.fields()[i];
      fields.push_back(plan::StringLiteral(field.name));
      fields.push_back(Fill(plan::MakeExpr(plan::GetField{value, i}, field.type), overwrites));
    }
    return MakeCall("if", {Last(is_given, counts), MakeCall("named_struct", std::move(fields)),
                           plan::NullOf(value->type)});
  }

  /// The events, with the columns that the results of Fill refer to.
  [[nodiscard]] PlanPtr Windowed() const {
    if (functions_.empty()) return events_;
    std::vector<plan::Column> output = events_->output;
    output.insert(output.end(), results_.begin(), results_.end());
    return plan::MakePlan(plan::Window{functions_}, {events_}, std::move(output));
  }

 private:
  /// `value` of the last event so far for which `counts`. The box lets that value be NULL.
  ExprPtr Last(const ExprPtr& value, const ExprPtr& counts) {
    const ExprPtr box = MakeCall("named_struct", {plan::StringLiteral("value"), value});
    plan::WindowCall call = window_;
    call.function = {.name = "last",
                     .args = {MakeCall("if", {counts, box, plan::NullOf(box->type)})},
                     .ignore_nulls = true};
    functions_.push_back(plan::MakeExpr(std::move(call), box->type));
    results_.push_back(plan::NewColumn("filled", box->type));
    return plan::MakeExpr(plan::GetField{Ref(results_.back()), 0}, value->type);
  }

  PlanPtr events_;
  plan::WindowCall window_;
  std::vector<ExprPtr> functions_;
  std::vector<plan::Column> results_;
};

}  // namespace

History::History(Columns columns) : columns_(std::move(columns)) {
  for (const Field& key : columns_.keys) {
    names_.emplace_back(keys_.emplace_back(fmt::format("k{}", keys_.size())), key.name);
  }
  for (const Field& value : columns_.values) {
    names_.emplace_back(values_.emplace_back(fmt::format("v{}", values_.size())), value.name);
  }
  if (columns_.scd_type == 2) {
    names_.emplace_back("start_at", kStartColumn);
    names_.emplace_back("end_at", kEndColumn);
  }
  names_.emplace_back("seq", kSequenceColumn);
  names_.emplace_back("act", kActionColumn);
  names_.emplace_back("taken", kTakenColumn);
  names_.emplace_back("keeps", kKeepsColumn);
  names_.emplace_back("origin", plan::kOriginColumn);
}

PlanPtr History::ToPositional(const PlanPtr& plan, const Renames& more) const {
  Renames renames = names_;
  renames.insert(renames.end(), more.begin(), more.end());
  std::vector<plan::NamedExpr> columns;
  for (const auto& [positional, real] : renames) {
    if (const plan::Column* column = FindColumn(*plan, real))
      columns.push_back({positional, Ref(*column)});
  }
  return plan::MakeProject(plan, columns);
}

PlanPtr History::ToNamed(const PlanPtr& plan, const Renames& more) const {
  Renames renames = names_;
  renames.insert(renames.end(), more.begin(), more.end());
  std::vector<plan::NamedExpr> columns;
  for (const auto& [positional, real] : renames) {
    if (const plan::Column* column = FindColumn(*plan, positional)) {
      columns.push_back({real, Ref(*column), real == plan::kOriginColumn});
    }
  }
  return plan::MakeProject(plan, columns);
}

std::string History::SameKey(std::string_view a, std::string_view b) const {
  return Each(keys_, fmt::format("{}.{{0}} <=> {}.{{0}}", a, b), " AND ");
}

std::string History::SameValues(const std::vector<std::size_t>& positions, std::string_view a,
                                std::string_view b) const {
  std::vector<std::string> equalities;
  equalities.reserve(positions.size());
  for (const std::size_t i : positions) {
    equalities.push_back(fmt::format("{} <=> {}", Comparable(i, a), Comparable(i, b)));
  }
  return AllOf(equalities);
}

std::string History::Comparable(std::size_t value, std::string_view relation) const {
  return cdc::Comparable(Prefix(relation) + values_[value], columns_.values[value].type);
}

std::vector<std::string> History::Tracked() const {
  std::vector<std::string> tracked;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (columns_.tracked[i]) tracked.push_back(Comparable(i));
  }
  return tracked;
}

std::string History::ShowKey(const Row& row) const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < columns_.keys.size(); ++i) {
    const Field& key = columns_.keys[i];
    parts.push_back(fmt::format("{} = {}", key.name, Printable(FormatJson(row[i], key.type), 60)));
  }
  return fmt::format("({})", ListNames(parts));
}

PlanPtr History::BreakTies(const PlanPtr& events) const {
  std::vector<std::string> order = {"origin DESC", "act DESC"};
  for (std::size_t i = 0; i < values_.size(); ++i) order.push_back(Comparable(i) + " DESC");
  order.emplace_back("keeps DESC");
  return InternalQuery(fmt::format("SELECT * FROM events QUALIFY row_number() OVER "
                                   "(PARTITION BY {}, seq, act = {} ORDER BY {}) = 1",
                                   Join(keys_, ", "), kTruncate, Join(order, ", ")),
                       {{"events", events}});
}

PlanPtr History::Latest(const PlanPtr& events) const {
  return InternalQuery(fmt::format("SELECT * FROM events QUALIFY row_number() OVER "
                                   "(PARTITION BY {}, act = {} ORDER BY seq DESC) = 1",
                                   Join(keys_, ", "), kTruncate),
                       {{"events", events}});
}

PlanPtr History::Rows(const PlanPtr& events, const std::set<std::string>& kept_columns) const {
  const PlanPtr filled = kept_columns.empty() ? events : FillNulls(events, kept_columns);
  if (columns_.scd_type == 2) return Versions(filled);
  // Reading plain events twice is cheaper than sorting their values. But only a maximum of fixed
  // size can be spilled.
  const DataType& sequence = columns_.sequence;
  const bool has_fixed_size =
      sequence.IsNumeric() || sequence.IsTimestamp() || sequence.Is(TypeKind::kDate);
  const PlanPtr latest =
      has_fixed_size && !HasWindow(filled)
          ? InternalQuery(
                fmt::format("SELECT * FROM events SEMI JOIN (SELECT {0}, max(seq) AS seq "
                            "FROM events GROUP BY {0}) ends ON {1} AND events.seq = ends.seq",
                            Join(keys_, ", "), SameKey("events", "ends")),
                {{"events", filled}})
          : Latest(filled);
  return InternalQuery(
      fmt::format("SELECT * EXCEPT (seq, act, taken, keeps) FROM latest WHERE act = {}", kUpsert),
      {{"latest", latest}});
}

/// Finding the runs takes a second sort, which only keys that repeat their tracked values need.
PlanPtr History::RowsOfMany(engine::Engine& engine, const PlanPtr& events,
                            const std::set<std::string>& kept_columns) const {
  const std::vector<std::string> tracked = Tracked();
  if (columns_.scd_type != 2 || tracked.empty() || !kept_columns.empty() || HasWindow(events)) {
    return Rows(events, kept_columns);
  }
  const Materialized repeating = Materialize(
      engine, InternalQuery(fmt::format("SELECT {0} FROM events WHERE act = {1} "
                                        "GROUP BY {0}, xxhash64({2}) HAVING count(*) > 1",
                                        Join(keys_, ", "), kUpsert, Join(tracked, ", ")),
                            {{"events", events}}));
  if (repeating.rows == 0) return VersionForEach(events);
  const auto joined = [&](const char* kind) {
    return InternalQuery(fmt::format("SELECT * FROM events {} JOIN repeating ON {}", kind,
                                     SameKey("events", "repeating")),
                         {{"events", events}, {"repeating", repeating.plan}});
  };
  return plan::MakeUnion({VersionForEach(joined("ANTI")), Versions(joined("SEMI"))});
}

/// A delete overwrites every value with NULL, so nothing survives it.
PlanPtr History::FillNulls(const PlanPtr& events, const std::set<std::string>& kept_columns) const {
  const ExprPtr is_delete = MakeCall("=", {ColumnOf(events, "act"), plan::IntLiteral(kDelete)});
  const auto lists = [&](const std::string& name) {
    return MakeCall(
        "<=>", {MakeCall("array_contains", {ColumnOf(events, "keeps"), plan::StringLiteral(name)}),
                plan::BoolLiteral(true)});
  };
  Filler filler(events, keys_);
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : events->output) columns.push_back({column.name, Ref(column)});
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const std::string name = ToLower(columns_.values[i].name);
    if (!kept_columns.contains(name)) continue;
    const ExprPtr keeps = MakeCall("not", {MakeCall("=", {lists(name), lists(kAllOtherColumns)})});
    ExprPtr& value = columns.at(FindColumn(*events, values_[i]) - events->output.data()).expr;
    value = filler.Fill(MakeCall("if", {is_delete, plan::NullOf(value->type), value}),
                        MakeCall("or", {is_delete, MakeCall("not", {keeps})}));
  }
  return plan::MakeProject(filler.Windowed(), columns);
}

/// A run of upserts with equal tracked values is one version. It has the values of its last event,
/// and lasts from its first event to the first of the next run.
PlanPtr History::Versions(const PlanPtr& events) const {
  std::vector<std::string> continues = {
      fmt::format("act = {0} AND lead(act) OVER w <=> {0}", kUpsert)};
  for (const std::string& value : Tracked()) {
    continues.push_back(fmt::format("{0} <=> lead({0}) OVER w", value));
  }
  const std::string window =
      fmt::format("WINDOW w AS (PARTITION BY {} ORDER BY seq)", Join(keys_, ", "));
  const PlanPtr run_ends = InternalQuery(
      fmt::format("SELECT *, first(seq) OVER w AS first_seq, lead(seq) OVER w AS end_at "
                  "FROM events {} QUALIFY NOT ({})",
                  window, AllOf(continues)),
      {{"events", events}});
  return InternalQuery(
      fmt::format("SELECT * EXCEPT (seq, act, taken, keeps, first_seq) FROM ("
                  "SELECT *, coalesce(lag(end_at) OVER w, first_seq) AS start_at FROM run_ends {}"
                  ") WHERE act = {}",
                  window, kUpsert),
      {{"run_ends", run_ends}});
}

/// Versions, where no run is longer than one upsert.
PlanPtr History::VersionForEach(const PlanPtr& events) const {
  return InternalQuery(
      fmt::format("SELECT * EXCEPT (seq, act, taken, keeps), "
                  "lead(seq) OVER (PARTITION BY {} ORDER BY seq) AS end_at, seq AS start_at "
                  "FROM events QUALIFY act = {}",
                  Join(keys_, ", "), kUpsert),
      {{"events", events}});
}

std::string Comparable(const std::string& expr, const DataType& type) {
  if (plan::IsOrderable(type)) return expr;
  const DataType positional = WithPositionalFields(type);
  return WithSortedEntries(fmt::format("CAST({} AS {})", expr, positional.ToString()), positional);
}

}  // namespace weir::flows::cdc
