#pragma once

// The form in which a source's rows meet the table's. The columns are c0, c1...: those that are
// read, and then the table's others. Times are in microseconds.
//
// An *event* has `time`, which orders the events of a key, `act`, which is cdc::kUpsert or
// cdc::kDelete, and the columns.

#include <string>
#include <string_view>
#include <vector>

#include "flows/cdc/merge.h"
#include "flows/context.h"
#include "flows/ingest/spool.h"
#include "flows/ingest/survey.h"

namespace weir::flows::ingest {

struct WorkColumns {
  /// Keeps references to its first two arguments. Throws if the table's conditions are wrong.
  WorkColumns(const Survey& surveyed, const pipeline::Dataset& table, const Context& context);

  const Survey& survey;
  const pipeline::Dataset& dataset;
  std::vector<connectors::SourceColumn> columns;

  // Positional names.
  std::vector<std::string> all;
  std::vector<std::string> keys;
  std::vector<std::string> stored;    ///< For each of the table's columns.
  std::vector<std::string> active;    ///< Those of them that the source still fills.
  std::vector<std::string> partial;   ///< As KeptColumn::is_partial.
  std::vector<std::string> formulas;  ///< Active ones.
  std::vector<std::string> in_conditions;
  std::vector<std::string> sequence;
  bool stores_sequence = false;
  /// SQL: when a row says that it changed, or NULL.
  std::string stamp = "CAST(NULL AS BIGINT)";

  /// `pattern` for each of the columns, as flows::Each.
  [[nodiscard]] std::string List(std::string_view pattern = "{0}") const;
  [[nodiscard]] std::string SameKey(std::string_view a, std::string_view b) const;
  /// SQL: a row whose columns `now` spells says nothing new beside one that `was` spells; both are
  /// patterns. That an inactive column has turned NULL is no news.
  [[nodiscard]] std::string NoNews(std::string_view now, std::string_view was) const;

  [[nodiscard]] plan::PlanPtr Scan(const Spool::Files& files) const;
  /// From the table's columns: the columns, `start_at`, `end_at`, `origin` and, of a quarantine,
  /// `text`.
  [[nodiscard]] plan::PlanPtr FromTable(const plan::PlanPtr& rows) const;
  /// The reverse, for those that `rows` has. Any others pass through.
  [[nodiscard]] plan::PlanPtr ToTable(const plan::PlanPtr& rows) const;
  /// `events`, with the upserts that the table's conditions rule out as deletes.
  [[nodiscard]] plan::PlanPtr Conditioned(const plan::PlanPtr& events) const;

 private:
  [[nodiscard]] std::string Positional(const std::string& id) const;
  void ResolveConditions(const Context& context);

  std::vector<plan::Column> named_;  ///< The columns that are read, for `is_wanted_`.
  plan::ExprPtr is_wanted_;          ///< Null if the table has no conditions.
};

/// The table's keys and scd_type, for cdc::Merge.
cdc::History HistoryOf(const WorkColumns& work);
/// The keys of `rows`, as HistoryOf names them.
plan::PlanPtr KeysOf(const WorkColumns& work, const plan::PlanPtr& rows);
std::vector<delta::ColumnRange> KeyRangesOf(const WorkColumns& work, engine::Engine& engine,
                                            const plan::PlanPtr& rows);
/// The last event of each key.
plan::PlanPtr LatestEvents(const WorkColumns& work, const plan::PlanPtr& events);

}  // namespace weir::flows::ingest
