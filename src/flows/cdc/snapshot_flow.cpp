#include "flows/cdc/snapshot_flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "flows/checked_write.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

using plan::PlanPtr;

constexpr const char* kIsInsertColumn = "_weir_is_insert";
/// A smaller table may lose most of its keys on an ordinary day.
constexpr std::int64_t kFewestGuardedKeys = 100;

class SnapshotRun {
 public:
  SnapshotRun(const FlowPlan& flow, const FlowTarget& target, EventStore& store, FlowReport& report)
      : flow_(flow), target_(target), store_(store), history_(store.history()), report_(report) {}

  void Run() {
    // The rows that the next snapshot replaces, where they are at hand. With other flows they
    // never are, since those may have events after the snapshot's version.
    std::optional<Materialized> known;
    if (!IsShared())
      known = Live(history_.ToPositional(target_.rows.Scan(target_.rows.KeptFiles())));
    for (const FlowQuery& query : flow_.queries) {
      const Materialized before = known ? *known : LiveBefore(query);
      const std::int64_t malformed_earlier = report_.counts.malformed;
      const Materialized now = Read(query);
      RequireUniqueKeys(now.plan, query);
      const std::int64_t dropped_earlier = report_.counts.dropped;
      const Appended appended =
          store_.Append(flow_, Differences(before.plan, now.plan, query), report_, kIsInsertColumn);
      RequireAllRead(appended.deletes, report_.counts.malformed - malformed_earlier, query);
      if (!target_.context.force) {
        RequireFewDeletes(target_.dataset, appended.deletes, before.rows, Describe(query),
                          "it may be only half loaded", flow_.flow->body.location);
      }

      known = now;
      if (IsShared() || report_.counts.dropped > dropped_earlier || LacksColumns(query))
        known.reset();
    }
  }

 private:
  /// Whether the target has had events from other flows too.
  [[nodiscard]] bool IsShared() const { return target_.state.flows.size() > 1; }

  [[nodiscard]] bool LacksColumns(const FlowQuery& query) const {
    const Schema given = VisibleSchema(*query.rows);
    const Schema& values = history_.columns().values;
    return std::any_of(values.begin(), values.end(),
                       [&](const Field& value) { return !FindField(given, value.name); });
  }

  [[nodiscard]] static plan::ExprPtr VersionOf(const FlowQuery& query) {
    return plan::MakeLiteral(query.version, ColumnOf(query.rows, kSequenceColumn)->type);
  }

  [[nodiscard]] Materialized LiveBefore(const FlowQuery& query) const {
    return Live(Materialize(target_.engine(), store_.RowsBefore(VersionOf(query))).plan);
  }

  [[nodiscard]] Materialized Live(PlanPtr rows) const {
    if (history_.columns().scd_type == 2) {
      rows = plan::MakeFilter(rows, plan::MakeCall("isnull", {ColumnOf(rows, "end_at")}));
    }
    return {rows, CountRows(target_.engine(), rows)};
  }

  /// The snapshot is read once, so that the checks and the comparison see the same rows.
  Materialized Read(const FlowQuery& query) {
    CheckedWriter writer(flow_, target_, report_);
    const Schema& schema = target_.rows.metadata().schema;
    const PlanPtr rows = Arrange(writer.Rows(query), schema);
    return writer.Materialize(
        history_.ToPositional(WithKeysAsStored(rows, target_.dataset, history_.columns())));
  }

  /// The events that turn `before` into `now`, in the form of AsEvents.
  [[nodiscard]] PlanPtr Differences(const PlanPtr& before, const PlanPtr& now,
                                    const FlowQuery& query) const {
    const Columns& columns = history_.columns();
    const Schema given = VisibleSchema(*query.rows);
    std::vector<std::size_t> active;
    std::vector<std::size_t> tracked;
    for (std::size_t i = 0; i < columns.values.size(); ++i) {
      if (!FindField(given, columns.values[i].name)) continue;
      active.push_back(i);
      if (columns.tracked[i]) tracked.push_back(i);
    }

    std::string select = Each(history_.keys(), "if(is_now, now.{0}, before.{0}) AS {0}");
    for (std::size_t i = 0; i < columns.values.size(); ++i) {
      const std::string& value = history_.values()[i];
      if (FindField(given, columns.values[i].name)) {
        select += fmt::format(", now.{0} AS {0}", value);
      } else if (columns.scd_type == 2 && !HasDefault(columns.values[i].name)) {
        // A column that the snapshots have lost is NULL in a new version, and opens none itself.
        select += fmt::format(", if({1}, before.{0}, NULL) AS {0}", value,
                              history_.SameValues(tracked, "now", "before"));
      }
    }
    // A backfill states each of its rows, since older events may yet come to differ from them.
    const bool is_backfill = flow_.flow->body.once && IsShared();
    const PlanPtr rows = InternalQuery(
        fmt::format(
            "SELECT {}, now.origin, if(is_now, {}, {}) AS act, was_before IS NULL AS is_insert "
            "FROM (SELECT *, true AS is_now FROM now) now "
            "FULL JOIN (SELECT *, true AS was_before FROM before) before ON {} "
            "WHERE is_now IS NULL OR was_before IS NULL OR NOT ({})",
            select, kUpsert, kDelete, history_.SameKey("now", "before"),
            is_backfill ? "false" : history_.SameValues(active, "now", "before")),
        {{"now", now}, {"before", before}});

    const PlanPtr source = history_.ToNamed(rows, {{"is_insert", kIsInsertColumn}});
    std::vector<std::string> selected = FieldNames(VisibleSchema(*source));
    std::erase(selected, kIsInsertColumn);
    std::erase(selected, kActionColumn);
    return AsEvents(source, selected, *TargetOf(*flow_.flow), VersionOf(query),
                    ColumnOf(source, kActionColumn), {});
  }

  [[nodiscard]] bool HasDefault(const std::string& name) const {
    const std::vector<sql::ColumnDefinition>& declared = target_.dataset.definition.columns;
    return std::any_of(declared.begin(), declared.end(), [&](const sql::ColumnDefinition& column) {
      return column.default_value && EqualsIgnoreCase(column.name.text, name);
    });
  }

  void RequireUniqueKeys(const PlanPtr& snapshot, const FlowQuery& query) const {
    const std::string sql = fmt::format(
        "SELECT {0}, count(*), count(*) OVER () FROM snapshot GROUP BY {0} HAVING count(*) > 1 "
        "ORDER BY {0} LIMIT 1",
        Join(history_.keys(), ", "));
    const std::vector<Row> duplicates =
        Collect(target_.engine(), InternalQuery(sql, {{"snapshot", snapshot}}));
    if (duplicates.empty()) return;
    const Row& row = duplicates.front();
    throw Error(
        codes::kDuplicateKey, flow_.flow->body.location,
        {.cause = fmt::format("{} has {}, such as {} in {}", Describe(query),
                              Count(row.back().AsInt(), "duplicate key"), history_.ShowKey(row),
                              Count(row[row.size() - 2].AsInt(), "row")),
         .remedy = "correct the snapshot and run again, leave such rows out in its query, or add "
                   "the column that tells the rows apart to KEYS"});
  }

  /// The key of a record that cannot be read would be taken for a deleted one.
  void RequireAllRead(std::int64_t deletes, std::int64_t malformed, const FlowQuery& query) const {
    if (target_.context.force || deletes == 0 || malformed == 0) return;
    throw Error(
        codes::kWouldLoseData, flow_.flow->body.location,
        {.cause =
             fmt::format("{} would delete {}, but has {} that could not be read", Describe(query),
                         Count(deletes, "key"), Count(malformed, "malformed record")),
         .remedy = "correct the file, or run once with --force to delete them all the same"});
  }

  [[nodiscard]] std::string Describe(const FlowQuery& query) const {
    const std::string& table = target_.dataset.label;
    if (!std::get<sql::SnapshotFlow>(flow_.flow->body.work).version)
      return fmt::format("the snapshot for '{}'", table);
    return fmt::format(
        "snapshot {} for '{}'",
        Printable(FormatValue(query.version, ColumnOf(query.rows, kSequenceColumn)->type)), table);
  }

  const FlowPlan& flow_;
  const FlowTarget& target_;
  EventStore& store_;
  const History& history_;
  FlowReport& report_;
};

}  // namespace

void RequireFewDeletes(const pipeline::Dataset& dataset, std::int64_t deletes, std::int64_t live,
                       const std::string& subject, const char* doubt, const Location& location) {
  const double most = dataset.properties.max_delete_fraction;
  if (live < kFewestGuardedKeys || static_cast<double>(deletes) <= most * static_cast<double>(live))
    return;
  throw Error(codes::kWouldLoseData, location,
              {.cause = fmt::format("{} would delete {} of {}; {}", subject, WithThousands(deletes),
                                    Count(live, "live key"), doubt),
               .remedy = fmt::format("if it is complete, run once with --force, or raise the table "
                                     "property weir.snapshot.maxDeleteFraction from {}",
                                     most)});
}

void RunSnapshotFlow(const FlowPlan& flow, const FlowTarget& target, EventStore& store,
                     FlowReport& report) {
  SnapshotRun(flow, target, store, report).Run();
}

}  // namespace weir::flows::cdc
