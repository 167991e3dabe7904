#include "flows/ingest/rescued_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "delta/scan.h"
#include "flows/cdc/target.h"
#include "flows/internal_query.h"

namespace weir::flows::ingest {
namespace {

using plan::PlanPtr;

/// For each column: its name, its number of values, and the text of a row with one.
std::vector<Row> RescuedByColumn(engine::Engine& engine, const PlanPtr& rows) {
  return Collect(engine,
                 InternalQuery("SELECT name, count(*), min(rescued) FROM ("
                               "  SELECT explode(json_object_keys(rescued)) AS name, rescued"
                               "  FROM rows) GROUP BY name",
                               {{"rows", rows}}));
}

void RequireDecidingValuesFit(const WorkColumns& work, const std::vector<Row>& by_column) {
  const bool has_keys = work.survey.next.scd != pipeline::Scd::kAppendOnly;
  for (std::size_t i = 0; i < work.columns.size(); ++i) {
    const connectors::SourceColumn& column = work.columns[i];
    const bool is_key = has_keys && std::ranges::count(work.keys, work.all[i]) > 0;
    if (!is_key && std::ranges::count(work.in_conditions, work.all[i]) == 0) continue;
    const auto is_of_column = [&](const Row& row) { return row[0].AsString() == column.name; };
    const auto found = std::ranges::find_if(by_column, is_of_column);
    if (found == by_column.end()) continue;
    throw Error(codes::kSchemaMismatch, work.dataset.location(),
                {.cause = fmt::format(
                     "'{}', which {} of '{}', has a value that a {} cannot hold: {}",
                     Printable(column.name), is_key ? "is a key" : "chooses the rows",
                     work.dataset.label, column.type.ToString(), Printable((*found)[2].AsString())),
                 .remedy = "list the column in `string_columns`, which keeps the source's text"});
  }
}

}  // namespace

Rescued FindRescued(const WorkColumns& work, const Spool::Files& files, const delta::Io& io,
                    const delta::Snapshot& quarantine) {
  if (files.empty()) return {};
  const PlanPtr all = InternalQuery(
      fmt::format(
          "SELECT if({}, {}, {}) AS act, {}, rescued FROM spooled WHERE rescued IS NOT NULL",
          IsUpsert(), cdc::kUpsert, cdc::kDelete, work.List()),
      {{"spooled", work.Scan(files)}});
  if (CountRows(io.engine, all) == 0) return {};
  RequireDecidingValuesFit(work, RescuedByColumn(io.engine, all));

  // A row that the table's conditions rule out may not be kept in its quarantine either.
  const std::string same =
      Each(work.keys.empty() ? work.active : work.keys, "rows.{0} <=> known.{0}", " AND ");
  const std::string sql = fmt::format(
      "SELECT DISTINCT {}, rescued FROM rows {} WHERE act = {}", Join(work.stored, ", "),
      quarantine.files.empty() ? "" : "ANTI JOIN known ON rescued = text AND " + same,
      cdc::kUpsert);
  const PlanPtr known =
      quarantine.files.empty()
          ? nullptr
          : work.FromTable(work.survey.Migrated(delta::Scan(io, quarantine, quarantine.files, {})));
  const Materialized rows = Materialize(
      io.engine, InternalQuery(sql, {{"rows", work.Conditioned(all)}, {"known", known}}));
  if (rows.rows == 0) return {};
  Rescued rescued{.plan = rows.plan, .rows = rows.rows};
  for (const Row& row : RescuedByColumn(io.engine, rows.plan))
    rescued.by_column[row[0].AsString()] = row[1].AsInt();
  return rescued;
}

}  // namespace weir::flows::ingest
