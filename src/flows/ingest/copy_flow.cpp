#include "flows/ingest/copy_flow.h"

#include <fmt/format.h>

#include <memory>

#include "base/text.h"
#include "flows/cdc/merge.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "flows/quarantine.h"
#include "flows/shape.h"

namespace weir::flows::ingest {
namespace {

using pipeline::Scd;
using plan::PlanPtr;

std::shared_ptr<const Delivery> ForecastDelivery(const Context& context,
                                                 const pipeline::Dataset& dataset,
                                                 const Refresh& refresh, warehouse::Tables& tables,
                                                 bool exists) {
  if (context.link == nullptr || context.repair != nullptr) return nullptr;
  try {
    return std::make_shared<const Delivery>(
        PlanCopy(context, dataset, tables, {.is_asked = refresh.is_full}));
  } catch (const Error& error) {
    // Code that only asks for the table's columns is not stopped by its source.
    if (!context.is_loading || !exists || error.Is(codes::kCancelled)) throw;
    return nullptr;
  }
}

std::vector<Notice> NoticesOfCopy(const CopyPlan& plan) {
  std::vector<Notice> notices;
  for (const Drift& drift : plan.survey.drift) {
    const bool is_usual = drift.change == "added" || drift.change == "widened";
    notices.push_back({is_usual ? Notice::Level::kInfo : Notice::Level::kWarning, drift.text});
  }
  if (!plan.waits.empty()) notices.push_back({Notice::Level::kWarning, plan.waits});
  return notices;
}

class CopyRun {
 public:
  CopyRun(const Delivery& delivery, const FlowTarget& target)
      : delivery_(delivery),
        target_(target),
        work_(delivery.plan.survey, target.dataset, target.context),
        keys_(Join(work_.keys, ", ")),
        origin_(target.context.NextFleetingOrigin()) {}

  /// Returns the number of new and changed rows.
  std::int64_t Apply() {
    const Events& events = delivery_.events;
    const bool keeps_history = delivery_.next.scd == Scd::kType2;
    if (events.are_additions) {
      const std::string period =
          keeps_history ? fmt::format("coalesce({}, time) AS start_at,", work_.stamp) : "";
      return target_.rows.Append(work_.ToTable(
          InternalQuery(fmt::format("SELECT {}, {} {}L {} AS origin FROM events", work_.List(),
                                    period, origin_, IsAppendOnly() ? "+ time" : ""),
                        {{"events", events.plan}})));
    }
    const cdc::History history = HistoryOf(work_);
    const cdc::Scope scope{.keys = KeysOf(work_, events.plan),
                           .ranges = KeyRangesOf(work_, target_.engine(), events.plan)};
    const PlanPtr rows = keeps_history ? Versions(scope) : LatestRows();
    return cdc::Merge(target_.rows, target_.engine(), history,
                      Arrange(work_.ToTable(rows), target_.rows.metadata().schema), scope);
  }

  /// Returns the number of rows.
  std::int64_t Quarantine(const std::string& flow) {
    if (!target_.quarantine.Exists())
      target_.quarantine.Reshape({.schema = QuarantineSchema(target_.rows.metadata().schema)});
    const PlanPtr rows = InternalQuery(fmt::format("SELECT *, {}L AS origin FROM rows", origin_),
                                       {{"rows", delivery_.rescued.plan}});
    return target_.quarantine.Append(QuarantineRescued(
        work_.ToTable(rows),
        {target_.dataset.label, flow, target_.context.update_id, target_.context.now}));
  }

 private:
  /// Its rows' origins are then in the order of each key's changes.
  [[nodiscard]] bool IsAppendOnly() const { return delivery_.next.scd == Scd::kAppendOnly; }

  [[nodiscard]] PlanPtr LatestRows() const {
    const Events& events = delivery_.events;
    return InternalQuery(
        fmt::format("SELECT {}, {}L AS origin FROM events WHERE act = {}", work_.List(), origin_,
                    cdc::kUpsert),
        {{"events", events.repeat_keys ? LatestEvents(work_, events.plan) : events.plan}});
  }

  /// All versions of the events' keys. One starts when its row says that it changed, or else at its
  /// event's time; but always after the one before.
  [[nodiscard]] PlanPtr Versions(const cdc::Scope& scope) const {
    const PlanPtr& events = delivery_.events.plan;
    const PlanPtr table = work_.FromTable(target_.rows.Scan(target_.rows.KeptFiles(scope.ranges)));
    const PlanPtr stored =
        Materialize(target_.engine(), InternalQuery("SELECT * FROM stored SEMI JOIN events ON " +
                                                        work_.SameKey("stored", "events"),
                                                    {{"stored", table}, {"events", events}}))
            .plan;
    const std::string window = fmt::format("WINDOW w AS (PARTITION BY {} ORDER BY time)", keys_);
    // The row of a delete in a log is as it was before.
    const bool is_log = delivery_.next.table.capture == connectors::Capture::kLog;
    const std::string stamp =
        is_log ? fmt::format("if(act = {}, {}, NULL)", cdc::kUpsert, work_.stamp) : work_.stamp;
    const PlanPtr chain = InternalQuery(
        fmt::format("SELECT time, act, {0}, {1}L AS origin, greatest(time, last + 1) AS usual, "
                    "  if(stamp <= last, NULL, stamp) AS stamp "
                    "FROM (SELECT *, {2} AS stamp FROM events) events LEFT JOIN ("
                    "  SELECT {3}, max(coalesce(end_at, start_at)) AS last FROM stored GROUP BY {3}"
                    ") ends ON {4} "
                    "UNION ALL SELECT 0L, {5}, {6}, origin, start_at, NULL FROM stored WHERE "
                    "end_at IS NULL",
                    work_.List("events.{0}"), origin_, stamp, keys_,
                    work_.SameKey("events", "ends"), cdc::kUpsert, work_.List()),
        {{"events", events}, {"stored", stored}});
    PlanPtr changes =
        InternalQuery(fmt::format("SELECT * FROM chain {0} QUALIFY act <> lag(act, 1, {1}) OVER w "
                                  "OR (act <> {1} AND NOT ({2}))",
                                  window, cdc::kDelete, work_.NoNews("{0}", "lag({0}) OVER w")),
                      {{"chain", chain}});
    // A stamp that loses gives way to a later time, to which further stamps may lose.
    for (int pass = 0; pass < 2 && !work_.sequence.empty(); ++pass) {
      changes = InternalQuery(
          fmt::format(
              "SELECT * EXCEPT (stamp), if(stamp <= max(coalesce(stamp, usual)) OVER ("
              "PARTITION BY {} ORDER BY time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
              "), NULL, stamp) AS stamp FROM changes",
              keys_),
          {{"changes", changes}});
    }
    const std::string sql = fmt::format(
        "SELECT {0}, origin, start_at, end_at FROM stored WHERE end_at IS NOT NULL UNION ALL "
        "SELECT {0}, origin, rising, lead(rising) OVER w FROM ("
        "  SELECT *, n + max(coalesce(stamp, usual) - n) OVER w AS rising FROM ("
        "    SELECT *, row_number() OVER w AS n FROM changes {1}) {1}) {1} QUALIFY act = {2}",
        work_.List(), window, cdc::kUpsert);
    return InternalQuery(sql, {{"stored", stored}, {"changes", changes}});
  }

  const Delivery& delivery_;
  const FlowTarget& target_;
  const WorkColumns work_;
  const std::string keys_;
  const std::int64_t origin_;
};

}  // namespace

TablePlan PlanCopyFlow(const Context& context, const pipeline::Dataset& dataset,
                       const TableState& state, const Refresh& refresh, warehouse::Tables& tables) {
  const warehouse::ViewPtr table = tables.Part(dataset.stored_name, warehouse::kRows);
  const bool exists = table->snapshot.Exists();
  FlowPlan flow{.flow = &dataset.flows.front(), .delivery = refresh.delivery};
  if (!flow.delivery) flow.delivery = ForecastDelivery(context, dataset, refresh, tables, exists);
  if (!flow.delivery && !exists) {
    throw Error(codes::kNoSchema, dataset.location(),
                {.cause = fmt::format("'{}' has not been copied yet", dataset.label),
                 .remedy = "use `weir run`"});
  }

  Schema schema = table->snapshot.metadata.schema;
  TablePlan plan{.next = state};
  if (flow.delivery) {
    const Delivery& delivery = *flow.delivery;
    if (delivery.plan.refusal && !context.is_loading) throw Error(*delivery.plan.refusal);
    const Survey& survey = delivery.plan.survey;
    const WorkColumns checked(survey, dataset, context);
    schema = survey.TableSchema();
    plan.replaces_rows = delivery.plan.ReplacesRows();
    flow.notices = NoticesOfCopy(delivery.plan);
    flow.has_work = delivery.is_forecast || delivery.events.plan || delivery.rescued.plan ||
                    !survey.drift.empty() || plan.replaces_rows;
  }
  FlowPlan giving = flow;
  giving.queries.push_back({.rows = plan::MakeRows(schema, {})});
  plan.shape = ShapeOf(dataset, {giving}, {}, nullptr);
  plan.shape.schema = std::move(schema);
  plan.flows.push_back(std::move(flow));
  return plan;
}

void RunCopyFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report) {
  const Delivery& delivery = *flow.delivery;
  Require(!delivery.is_forecast, "an ingested table runs on what was fetched");
  report.ran = true;
  const Survey& survey = delivery.plan.survey;
  if (survey.moves_values) {
    const auto migrate = [&](const PlanPtr& rows) { return survey.Migrated(rows); };
    target.rows.Migrate(migrate);
    if (target.quarantine.Exists()) target.quarantine.Migrate(migrate);
  }
  CopyRun run(delivery, target);
  RowCounts& counts = report.counts;
  counts.read = delivery.rows_read;
  if (delivery.events.plan) counts.written = run.Apply();
  counts.upserted = delivery.events.are_additions ? counts.written : delivery.events.upserts;
  counts.deleted = delivery.events.deletes;
  counts.rescued = delivery.rescued.rows;
  report.rescued_by_column = delivery.rescued.by_column;
  if (delivery.rescued.plan && target.dataset.properties.keeps_quarantine)
    counts.quarantined = run.Quarantine(flow.flow->name);
  target.state.flows = {{flow.flow->name, {.positions = {{kSourceKey, {Encode(delivery.next)}}}}}};
}

}  // namespace weir::flows::ingest
