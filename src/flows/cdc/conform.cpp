#include "flows/cdc/conform.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "flows/cdc/history.h"
#include "flows/removal.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

using plan::MakeCall;
using plan::PlanPtr;

/// From the events as they are stored, since the table's definition may have changed or gone.
Columns StoredColumns(const Schema& events, const CdcState& state) {
  Columns columns{.scd_type = state.scd_type, .sequence = state.sequence};
  for (const Field& field : events) {
    if (std::ranges::count(state.keys, ToLower(field.name)) > 0) {
      columns.keys.push_back(field);
    } else if (!field.name.starts_with("_weir_")) {
      columns.values.push_back(field);
    }
  }
  return columns;
}

PlanPtr WithoutTruncates(const PlanPtr& events) {
  return plan::MakeFilter(
      events, MakeCall("<", {ColumnOf(events, kActionColumn), plan::IntLiteral(kTruncate)}));
}

/// Those of `rows`, under their ids, that have one of `keys`.
PlanPtr WithKeys(const PlanPtr& rows, const History& history, const PlanPtr& keys) {
  plan::ExprPtr same = plan::BoolLiteral(true);
  for (std::size_t i = 0; i < history.keys().size(); ++i) {
    same = MakeCall("and", {same, MakeCall("<=>", {ColumnOf(rows, history.columns().keys[i].name),
                                                   ColumnOf(keys, history.keys()[i])})});
  }
  return plan::MakePlan(plan::Join{plan::JoinKind::kSemi, same}, {rows, keys}, rows->output);
}

/// No events, if the condition names a column that only the rows have, such as `__END_AT`.
Materialized RemoveMatching(PartWriter& store, const PartWriter::Transform& pick) {
  return RemoveRows(store, [&](const PlanPtr& events) {
    try {
      return pick(WithoutTruncates(events));
    } catch (const Error& error) {
      if (!error.Is(codes::kUnknownColumn)) throw;
      return plan::MakeFilter(events, plan::BoolLiteral(false));
    }
  });
}

/// Whether the condition reads no other column of `events` than their keys.
bool PicksByKey(const PlanPtr& events, const Columns& columns, const PartWriter::Transform& pick) {
  std::vector<plan::NamedExpr> keys;
  for (const Field& key : columns.keys) keys.push_back({key.name, ColumnOf(events, key.name)});
  try {
    pick(plan::MakeProject(events, keys));
    return true;
  } catch (const Error& error) {
    if (!error.Is(codes::kUnknownColumn)) throw;
    return false;
  }
}

}  // namespace

void ConformEvents(const FlowTarget& target, const PlanPtr& edited, bool erases,
                   const PartWriter::Transform& pick) {
  PartWriter& store = target.events;
  const CdcState& state = target.state.cdc.value();
  const History history(StoredColumns(store.metadata().schema, state));
  std::vector<delta::DataFile> files = target.rows.KeptFiles();
  files.insert(files.end(), target.rows.added().begin(), target.rows.added().end());
  const PlanPtr rows = history.ToPositional(target.rows.Scan(files));

  const PlanPtr matching = RemoveMatching(store, pick).plan;
  Relations relations = {{"edited", history.ToPositional(edited)},
                         {"matching", history.ToPositional(matching)},
                         {"now", rows}};
  // Where a row is its key's last event alone, the others can simply go.
  const bool is_last_event = state.scd_type == 1 && state.kept_columns.empty();
  // A delete's NULLs may meet a condition by chance, and it must go on holding off late events.
  const std::string is_meant =
      PicksByKey(matching, history.columns(), pick) ? "true" : fmt::format("act = {}", kUpsert);
  const std::string keys_sql = fmt::format(
      "SELECT {0} FROM edited UNION SELECT {0} FROM matching {1} WHERE {2}",
      Join(history.keys(), ", "),
      is_last_event ? "ANTI JOIN now ON " + history.SameKey("matching", "now") : "", is_meant);
  const PlanPtr keys = Materialize(target.engine(), InternalQuery(keys_sql, relations)).plan;
  const PlanPtr others = RemoveRows(store, [&](const PlanPtr& events) {
                           return WithKeys(WithoutTruncates(events), history, keys);
                         }).plan;
  for (const PlanPtr& removed : {matching, others})
    target.state.edited.merge(sources::OriginsOf(target.engine(), removed));

  PlanPtr events = history.BreakTies(plan::MakeUnion(
      {history.ToPositional(WithKeys(matching, history, keys)), history.ToPositional(others)}));
  relations["old"] = state.scd_type == 1 ? history.Latest(events) : events;
  const std::string sql = fmt::format(
      "SELECT {}, seq, if(is_row, {}, {}) AS act, taken, old.origin{} "
      "FROM (SELECT * FROM old {}) old LEFT JOIN (SELECT *, true AS is_row FROM now) now ON {}{}",
      Each(history.keys(), "old.{0}"), kUpsert, kDelete, Each(history.values(), ", now.{0}", ""),
      erases ? "SEMI JOIN now ON " + history.SameKey("old", "now") : "",
      history.SameKey("old", "now"),
      state.scd_type == 2 ? " AND seq >= start_at AND (end_at IS NULL OR seq < end_at)" : "");
  store.Append(history.ToNamed(InternalQuery(sql, relations)));

  relations["keys"] = keys;
  const std::string bare_deletes = fmt::format(
      "SELECT {}, seq, act, taken, origin FROM matching ANTI JOIN keys ON {} "
      "WHERE act = {}",
      Join(history.keys(), ", "), history.SameKey("matching", "keys"), kDelete);
  store.Append(history.ToNamed(InternalQuery(bare_deletes, relations)));
}

}  // namespace weir::flows::cdc
