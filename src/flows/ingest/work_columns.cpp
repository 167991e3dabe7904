#include "flows/ingest/work_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "flows/cdc/target.h"
#include "flows/internal_query.h"
#include "flows/quarantine.h"
#include "flows/views/plan_edit.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/resolver.h"

namespace weir::flows::ingest {
namespace {

using plan::MakeCall;
using plan::PlanPtr;

constexpr std::array kPeriod = {std::pair{"start_at", cdc::kStartColumn},
                                std::pair{"end_at", cdc::kEndColumn}};

}  // namespace

WorkColumns::WorkColumns(const Survey& surveyed, const pipeline::Dataset& table,
                         const Context& context)
    : survey(surveyed), dataset(table), columns(survey.reading.columns) {
  const auto add = [&] { return all.emplace_back(fmt::format("c{}", all.size())); };
  while (all.size() < columns.size()) add();
  for (std::size_t i = 0; i < survey.next.columns.size(); ++i) {
    const KeptColumn& column = survey.next.columns[i];
    const int read_as = survey.read_as[i];
    if (read_as < 0) columns.push_back({.id = fmt::format("\n{}", i), .type = column.type});
    const std::string& name = stored.emplace_back(read_as < 0 ? add() : all[read_as]);
    if (column.id.empty()) continue;
    active.push_back(name);
    if (column.is_partial) partial.push_back(name);
    if (columns[read_as].is_formula) formulas.push_back(name);
  }
  for (const std::string& id : survey.next.table.keys) keys.push_back(Positional(id));
  for (const std::string& id : survey.selection.sequence) sequence.push_back(Positional(id));
  for (const std::string& id : survey.selection.in_conditions)
    in_conditions.push_back(Positional(id));
  stores_sequence = !sequence.empty() && std::ranges::all_of(sequence, [&](const auto& name) {
    return std::ranges::count(active, name) > 0;
  });
  if (sequence.size() == 1) {
    const DataType& type = columns[std::ranges::find(all, sequence[0]) - all.begin()].type;
    if (type.IsTimestamp() || type.Is(TypeKind::kDate))
      stamp = fmt::format("unix_micros(CAST({} AS TIMESTAMP))", sequence[0]);
  }
  ResolveConditions(context);
}

std::string WorkColumns::Positional(const std::string& id) const {
  return all.at(std::ranges::find(columns, id, &connectors::SourceColumn::id) - columns.begin());
}

void WorkColumns::ResolveConditions(const Context& context) {
  const pipeline::IngestedTable& spec = *dataset.source;
  std::vector<plan::Column> present;
  for (const connectors::SourceColumn& column : survey.reading.columns) {
    named_.push_back(plan::NewColumn(column.name, column.type));
    if (survey.next.table.Find(column.id) != nullptr) present.push_back(named_.back());
  }
  // No condition names these, but a message about a wrong name lists them.
  for (const connectors::SourceColumn& column : survey.next.table.columns) {
    if (std::ranges::count(columns, column.id, &connectors::SourceColumn::id) == 0)
      present.push_back(plan::NewColumn(column.name, column.type));
  }
  const auto add = [&](const sql::ExprPtr& written, const char* setting, bool keeps) {
    if (!written) return;
    const plan::ExprPtr condition =
        plan::AsCondition(plan::ResolveRowExpression(written, present, {spec.request.id.name},
                                                     context.SessionIn(dataset.defaults)),
                          setting);
    const PlanPtr used =
        plan::MakeFilter(plan::MakePlan(plan::MakeRows({}, {})->node, {}, named_), condition);
    if (views::IsRandom(used) || views::ClockDiffers(used, 0, true)) {
      throw Error(codes::kInvalidDefinition, written->location,
                  {.cause = fmt::format("`{}` reads the clock or random numbers, but a row is "
                                        "tested only when it changes",
                                        setting),
                   .remedy = "write a fixed value, or filter in a view"});
    }
    plan::ExprPtr wanted = MakeCall("<=>", {condition, plan::BoolLiteral(true)});
    if (!keeps) wanted = MakeCall("not", {wanted});
    is_wanted_ = is_wanted_ ? MakeCall("and", {is_wanted_, wanted}) : wanted;
  };
  add(spec.row_filter.expr, "row_filter", true);
  add(spec.deletion_condition.expr, "deletion_condition", false);
}

std::string WorkColumns::List(std::string_view pattern) const { return Each(all, pattern); }

std::string WorkColumns::SameKey(std::string_view a, std::string_view b) const {
  return Each(keys, fmt::format("{}.{{0}} <=> {}.{{0}}", a, b), " AND ");
}

std::string WorkColumns::NoNews(std::string_view now, std::string_view was) const {
  std::vector<std::string> conditions;
  for (const std::string& name : stored) {
    const bool is_active = std::ranges::count(active, name) > 0;
    conditions.push_back(Each({name}, is_active
                                          ? fmt::format("{} <=> {}", now, was)
                                          : fmt::format("({0} IS NULL OR {0} <=> {1})", now, was)));
  }
  return AllOf(conditions);
}

PlanPtr WorkColumns::Scan(const Spool::Files& files) const { return ScanSpooled(files, columns); }

PlanPtr WorkColumns::FromTable(const PlanPtr& rows) const {
  std::vector<plan::NamedExpr> result;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::size_t at = std::ranges::find(stored, all[i]) - stored.begin();
    result.push_back({all[i], at == stored.size() ? plan::NullOf(columns[i].type)
                                                  : ColumnOf(rows, survey.next.columns[at].name)});
  }
  for (const auto& [positional, name] : kPeriod) {
    const bool has_period = survey.next.scd == pipeline::Scd::kType2;
    result.push_back({positional, has_period && FindColumn(*rows, name) != nullptr
                                      ? MakeCall("unix_micros", {ColumnOf(rows, name)})
                                      : plan::NullOf(TypeKind::kLong)});
  }
  result.push_back({"origin", ColumnOf(rows, plan::kOriginColumn)});
  if (FindColumn(*rows, kQuarantineDetailsColumn) != nullptr)
    result.push_back({"text", QuarantineDetail(rows, "text")});
  return plan::MakeProject(rows, result);
}

PlanPtr WorkColumns::ToTable(const PlanPtr& rows) const {
  std::vector<plan::NamedExpr> result;
  result.reserve(stored.size());
  for (std::size_t i = 0; i < stored.size(); ++i)
    result.push_back({survey.next.columns[i].name, ColumnOf(rows, stored[i])});
  for (const auto& [positional, name] : kPeriod) {
    if (FindColumn(*rows, positional) != nullptr)
      result.push_back({name, MakeCall("timestamp_micros", {ColumnOf(rows, positional)})});
  }
  if (FindColumn(*rows, "rescued") != nullptr)
    result.push_back({kRescuedTextColumn, ColumnOf(rows, "rescued"), true});
  result.push_back({plan::kOriginColumn, ColumnOf(rows, "origin"), true});
  return plan::MakeProject(rows, result);
}

PlanPtr WorkColumns::Conditioned(const PlanPtr& events) const {
  if (!is_wanted_) return events;
  plan::Project naming;
  std::vector<plan::Column> output = events->output;
  for (const plan::Column& column : output) naming.exprs.push_back(Ref(column));
  for (std::size_t i = 0; i < named_.size(); ++i) {
    naming.exprs.push_back(ColumnOf(events, all[i]));
    output.push_back(named_[i]);
  }
  std::vector<plan::NamedExpr> result;
  for (const plan::Column& column : events->output) {
    result.push_back({column.name, Ref(column)});
    if (column.name != "act") continue;
    // A delete has no values to test.
    const plan::ExprPtr deleted = plan::IntLiteral(cdc::kDelete);
    result.back().expr = MakeCall("if", {MakeCall("=", {Ref(column), deleted}), deleted,
                                         MakeCall("if", {is_wanted_, Ref(column), deleted})});
  }
  return plan::MakeProject(plan::MakePlan(std::move(naming), {events}, std::move(output)), result);
}

cdc::History HistoryOf(const WorkColumns& work) {
  cdc::Columns columns{.scd_type = work.survey.next.scd == pipeline::Scd::kType2 ? 2 : 1};
  for (const std::string& key : work.keys) {
    const auto at = std::ranges::find(work.stored, key) - work.stored.begin();
    const KeptColumn& column = work.survey.next.columns.at(at);
    columns.keys.push_back({column.name, column.type});
  }
  return cdc::History(std::move(columns));
}

PlanPtr KeysOf(const WorkColumns& work, const PlanPtr& rows) {
  const cdc::History history = HistoryOf(work);
  std::vector<plan::NamedExpr> keys;
  keys.reserve(work.keys.size());
  for (std::size_t i = 0; i < work.keys.size(); ++i)
    keys.push_back({history.keys()[i], ColumnOf(rows, work.keys[i])});
  return plan::MakeProject(rows, keys);
}

std::vector<delta::ColumnRange> KeyRangesOf(const WorkColumns& work, engine::Engine& engine,
                                            const PlanPtr& rows) {
  // Statistics are kept under the columns' earlier names and types.
  if (work.survey.moves_values) return {};
  return cdc::KeyRanges(engine, HistoryOf(work), KeysOf(work, rows));
}

PlanPtr LatestEvents(const WorkColumns& work, const PlanPtr& events) {
  return InternalQuery(
      fmt::format("SELECT * FROM events SEMI JOIN (SELECT {0}, max(time) AS time FROM events "
                  "GROUP BY {0}) ends ON {1} AND events.time = ends.time",
                  Join(work.keys, ", "), work.SameKey("events", "ends")),
      {{"events", events}});
}

}  // namespace weir::flows::ingest
