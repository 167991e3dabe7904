#include "flows/ingest/reconcile.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "delta/scan.h"
#include "flows/cdc/snapshot_flow.h"
#include "flows/cdc/target.h"
#include "flows/ingest/held_rows.h"
#include "flows/internal_query.h"

namespace weir::flows::ingest {
namespace {

using cdc::kDelete;
using cdc::kUpsert;
using connectors::Capture;
using pipeline::Scd;
using plan::PlanPtr;

class Reconciler {
 public:
  Reconciler(const CopyPlan& plan, const WorkColumns& work, const Fetched& fetched,
             const Context& context, const delta::Io& io, const delta::Snapshot& table,
             const RowLookup& lookup)
      : plan_(plan),
        work_(work),
        fetched_(fetched),
        context_(context),
        io_(io),
        table_(table),
        lookup_(lookup),
        source_(plan.survey.next.table),
        scd_(plan.survey.next.scd),
        keys_(Join(work.keys, ", ")),
        is_log_(source_.capture == Capture::kLog),
        is_empty_(plan.ReplacesRows() || table.files.empty()),
        keeps_each_sequence_(scd_ == Scd::kType2 && !source_.keys_are_unique && !is_log_ &&
                             work.stores_sequence) {}

  Events Run() {
    const bool has_changes = fetched_.changes.rows > 0;
    if (!has_changes && !fetched_.snapshot && !fetched_.scan) return {};
    if (scd_ == Scd::kAppendOnly) return Appended();
    if (is_empty_ && fetched_.snapshot && !has_changes && !keeps_each_sequence_)
      return {.plan = Upserts(Present()), .are_additions = true};

    std::vector<PlanPtr> parts;
    const PlanPtr logged = is_log_ && has_changes ? Logged() : nullptr;
    if (logged) parts.push_back(logged);
    PlanPtr present;
    if (fetched_.snapshot || (!is_log_ && has_changes)) {
      present = fetched_.snapshot ? Present()
                                  : work_.Conditioned(OnePerKey(AsEvents(fetched_.changes.files)));
      parts.push_back(News(present, logged));
    }
    if (fetched_.snapshot) parts.push_back(Vanished(present, logged, plan_.is_guarded));
    if (fetched_.scan) AddScanned(present ? present : logged, parts);

    Events events{.plan = plan::MakeUnion(parts), .repeat_keys = logged != nullptr};
    if (parts.size() > 1 || !logged) events.plan = Materialize(io_.engine, events.plan).plan;
    const Row counts = One(fmt::format("SELECT count(*), count_if(act = {}) FROM events", kDelete),
                           {{"events", events.plan}});
    if (counts[0].AsInt() == 0) return {};
    events.deletes = counts[1].AsInt();
    events.upserts = counts[0].AsInt() - events.deletes;
    return events;
  }

 private:
  [[nodiscard]] Row One(const std::string& sql, const Relations& relations) const {
    return Collect(io_.engine, InternalQuery(sql, relations)).at(0);
  }

  /// The table's rows; with `touching`, at least those of its keys.
  [[nodiscard]] PlanPtr Stored(const PlanPtr& touching = nullptr) const {
    std::vector<delta::DataFile> files;
    if (!is_empty_) {
      const bool may_prune = touching && plan_.survey.drift.empty() && table_.files.size() > 1;
      files = may_prune ? FilesThatMayMatch(table_, KeyRangesOf(work_, io_.engine, touching))
                        : table_.files;
    }
    const Schema origin = {{plan::kOriginColumn, TypeKind::kLong}};
    return work_.FromTable(plan_.survey.Migrated(is_empty_ ? plan::MakeRows(origin, {})
                                                           : delta::Scan(io_, table_, files, {})));
  }

  [[nodiscard]] PlanPtr Live(const PlanPtr& touching = nullptr) const {
    return InternalQuery("SELECT * FROM stored WHERE end_at IS NULL",
                         {{"stored", Stored(touching)}});
  }

  static PlanPtr Upserts(const PlanPtr& events) {
    return InternalQuery(fmt::format("SELECT * FROM events WHERE act = {}", kUpsert),
                         {{"events", events}});
  }

  [[nodiscard]] PlanPtr Joined(const PlanPtr& rows, const char* kind, const PlanPtr& other) const {
    return InternalQuery(
        fmt::format("SELECT * FROM one {} JOIN other ON {}", kind, work_.SameKey("one", "other")),
        {{"one", rows}, {"other", other}});
  }

  /// SQL: a delete's columns, from the keys of `relation`.
  [[nodiscard]] std::string OnlyKeys(std::string_view relation) const {
    std::vector<std::string> columns;
    for (std::size_t i = 0; i < work_.all.size(); ++i) {
      const std::string& name = work_.all[i];
      columns.push_back(
          std::ranges::count(work_.keys, name) > 0
              ? fmt::format("{}.{}", relation, name)
              : fmt::format("CAST(NULL AS {}) AS {}", work_.columns[i].type.ToString(), name));
    }
    return Join(columns, ", ");
  }

  /// Without truncates.
  [[nodiscard]] PlanPtr AsEvents(const Spool::Files& files) const {
    return InternalQuery(
        fmt::format("SELECT time, if({}, {}, {}) AS act, {} FROM spooled WHERE change <> {}",
                    IsUpsert(), kUpsert, kDelete, work_.List(), kSpooledTruncate),
        {{"spooled", work_.Scan(files)}});
  }

  [[nodiscard]] PlanPtr Whole(const Spooled& changes, const EarlierRows& earlier) const {
    if (changes.unchanged.empty()) return AsEvents(changes.files);
    return WithUnchangedValues(work_, io_.engine, changes, earlier, lookup_);
  }

  /// The log's changes since the table's position.
  [[nodiscard]] PlanPtr Logged() const {
    const Spooled& changes = fetched_.changes;
    EarlierRows earlier{.may_be_ahead = plan_.survey.next.is_ahead};
    if (!changes.unchanged.empty()) earlier.rows = Live(AsEvents(changes.files));
    if (earlier.rows && scd_ == Scd::kAppendOnly) {
      earlier.rows =
          InternalQuery(fmt::format("SELECT * FROM held QUALIFY row_number() OVER (PARTITION BY {} "
                                    "ORDER BY origin DESC) = 1",
                                    keys_),
                        {{"held", Joined(earlier.rows, "SEMI", AsEvents(changes.files))}});
    }
    PlanPtr events = work_.Conditioned(Whole(changes, earlier));
    if (changes.truncates.empty() || scd_ == Scd::kAppendOnly) return events;

    std::vector<Row> cuts;
    for (const Micros time : changes.truncates)
      cuts.push_back({cuts.empty() ? Value{std::int64_t{-1}} : cuts.back()[1], {time}});
    const std::string sql = fmt::format(
        "SELECT * FROM events UNION ALL SELECT cut, {0}, {1} FROM ("
        "  SELECT DISTINCT {2}, cut FROM ("
        "    SELECT {2}, time FROM events WHERE act = {3} UNION ALL SELECT {2}, 0L FROM live"
        "  ) JOIN cuts ON time > previous AND time < cut) ended",
        kDelete, OnlyKeys("ended"), keys_, kUpsert);
    const Schema schema = {{"previous", TypeKind::kLong}, {"cut", TypeKind::kLong}};
    const Relations relations = {
        {"events", events}, {"live", Live()}, {"cuts", plan::MakeRows(schema, std::move(cuts))}};
    return Materialize(io_.engine, InternalQuery(sql, relations)).plan;
  }

  [[nodiscard]] PlanPtr SnapshotRows(Micros time) const {
    return InternalQuery(
        fmt::format("SELECT {}L AS time, {} AS act, {} FROM spooled", time, kUpsert, work_.List()),
        {{"spooled", work_.Scan(*fetched_.snapshot)}});
  }

  /// The snapshot with the changes replayed over it: the source as it is now.
  [[nodiscard]] PlanPtr Present() const {
    const Spooled& replay = fetched_.replay;
    PlanPtr rows = SnapshotRows(fetched_.time);
    if (replay.rows == 0) return work_.Conditioned(OnePerKey(rows, false));
    PlanPtr changes = Whole(replay, {.rows = rows, .may_be_ahead = true});
    if (!is_log_ && !source_.keys_are_unique) {
      const PlanPtr later = InternalQuery(
          fmt::format("SELECT {}L + 1 AS time, * EXCEPT (time) FROM changes", fetched_.time),
          {{"changes", changes}});
      return work_.Conditioned(OnePerKey(plan::MakeUnion({rows, later})));
    }
    const Micros cut = replay.truncates.empty() ? 0 : replay.truncates.back();
    const PlanPtr latest = InternalQuery(
        fmt::format("SELECT {}L AS time, * EXCEPT (time) FROM latest WHERE time > {}L AND act = {}",
                    fetched_.time, cut, kUpsert),
        {{"latest", LatestEvents(work_, changes)}});
    if (cut > 0) return work_.Conditioned(latest);
    return work_.Conditioned(
        plan::MakeUnion({OnePerKey(Joined(rows, "ANTI", changes), false), latest}));
  }

  /// The last of each key's rows or, for history, of each key and sequence. Unless `may_repeat`,
  /// a row does not come twice.
  [[nodiscard]] PlanPtr OnePerKey(const PlanPtr& rows, bool may_repeat = true) const {
    if (source_.keys_are_unique) return may_repeat ? LatestEvents(work_, rows) : rows;
    if (work_.sequence.empty() && !fetched_.snapshot) return LatestEvents(work_, rows);
    std::vector<std::string> order = {"act"};
    std::ranges::copy(work_.sequence, std::back_inserter(order));
    order.emplace_back("time");
    const PlanPtr distinct = InternalQuery("SELECT DISTINCT * FROM rows", {{"rows", rows}});
    if (work_.sequence.empty()) RequireUniqueKeys(distinct);
    const std::string group =
        keeps_each_sequence_ ? keys_ + ", " + Join(work_.sequence, ", ") : keys_;
    const std::string sql = fmt::format(
        "SELECT {0}L + row_number() OVER (PARTITION BY {1} ORDER BY {2}) AS time, * EXCEPT (time) "
        "FROM (SELECT * FROM rows QUALIFY row_number() OVER (PARTITION BY {3} ORDER BY {4}, {5}) = "
        "1)",
        fetched_.time, keys_, Join(order, ", "), group, Each(order, "{0} DESC"),
        work_.List("{0} DESC"));
    return Materialize(io_.engine, InternalQuery(sql, {{"rows", distinct}})).plan;
  }

  void RequireUniqueKeys(const PlanPtr& rows) const {
    const std::vector<Row> twins =
        Collect(io_.engine, InternalQuery(fmt::format("SELECT {0} FROM rows GROUP BY {0}, time "
                                                      "HAVING count(*) > 1 ORDER BY {0} LIMIT 1",
                                                      keys_),
                                          {{"rows", rows}}));
    if (twins.empty()) return;
    throw Error(codes::kDuplicateKey, work_.dataset.location(),
                {.cause = fmt::format("{} has different rows with one key, such as {}",
                                      plan_.survey.reading.request.id.ToString(),
                                      HistoryOf(work_).ShowKey(twins[0])),
                 .remedy = "add the column that tells them apart to `primary_keys`, or say in "
                           "`sequence_by` which is the latest"});
  }

  /// Those of the `present` rows that the table lacks. All count whose keys have `logged` changes.
  [[nodiscard]] PlanPtr News(const PlanPtr& present, const PlanPtr& logged) const {
    const PlanPtr touching = fetched_.snapshot ? nullptr : present;
    std::string is_news = fmt::format("if(is_live, act = {} OR NOT ({}), act = {})", kDelete,
                                      work_.NoNews("now.{0}", "was.{0}"), kUpsert);
    const auto is_later = [&](const char* a, const char* b) {
      return fmt::format("coalesce(struct({}) > struct({}), false)", Each(work_.sequence, a),
                         Each(work_.sequence, b));
    };
    // Where the key is not unique, a row that comes again may be older than the table's.
    if (!fetched_.snapshot && !source_.keys_are_unique && work_.stores_sequence) {
      // The source's own deletes have no sequence.
      is_news +=
          fmt::format(" AND NOT (is_live <=> true AND (act = {} OR now.{} IS NOT NULL) AND {})",
                      kUpsert, work_.sequence.front(), is_later("was.{0}", "now.{0}"));
    }
    PlanPtr now = present;
    PlanPtr was = Live(touching);
    if (keeps_each_sequence_) {
      const auto last = [&](const char* order) {
        return fmt::format("{0} = max({0}) OVER (PARTITION BY {1})", order, keys_);
      };
      now = InternalQuery("SELECT *, " + last("time") + " AS is_last FROM now", {{"now", now}});
      was = InternalQuery("SELECT * FROM was QUALIFY " + last("start_at"),
                          {{"was", Joined(Stored(touching), "SEMI", present)}});
      is_news = fmt::format(
          "if(is_last, {} OR (is_live IS NULL AND act = {}), "
          "is_live IS NULL OR {})",
          is_news, kDelete, is_later("now.{0}", "was.{0}"));
    }
    const PlanPtr news = InternalQuery(
        fmt::format("SELECT time, act, {} FROM now "
                    "LEFT JOIN (SELECT *, end_at IS NULL AS is_live FROM was) was ON {} WHERE {}",
                    work_.List("now.{0}"), work_.SameKey("now", "was"), is_news),
        {{"now", logged ? Joined(now, "ANTI", logged) : now}, {"was", was}});
    return logged ? plan::MakeUnion({news, Joined(present, "SEMI", logged)}) : news;
  }

  /// Deletes of the keys that are live, or have `logged` changes, and are not `present`.
  [[nodiscard]] PlanPtr Vanished(const PlanPtr& present, const PlanPtr& logged,
                                 bool is_guarded) const {
    const PlanPtr known = InternalQuery(
        fmt::format(logged ? fmt::runtime("SELECT {0} FROM live UNION SELECT {0} FROM logged")
                           : fmt::runtime("SELECT {0} FROM live"),
                    keys_),
        {{"live", Live()}, {"logged", logged}});
    const Materialized gone = Materialize(
        io_.engine, InternalQuery(fmt::format("SELECT {}L AS time, {} AS act, {} FROM gone",
                                              fetched_.time, kDelete, OnlyKeys("gone")),
                                  {{"gone", Joined(known, "ANTI", present)}}));
    if (is_guarded && gone.rows > 0) {
      cdc::RequireFewDeletes(work_.dataset, gone.rows, CountRows(io_.engine, Live()),
                             fmt::format("comparing '{}' with its source", work_.dataset.label),
                             "the source may be half loaded, or hide rows from weir's account",
                             work_.dataset.location());
    }
    return gone.plan;
  }

  /// The keys of `changed`, if it is given, are up to date.
  void AddScanned(const PlanPtr& changed, std::vector<PlanPtr>& parts) const {
    const PlanPtr scanned = work_.Scan(*fetched_.scan);
    if (fetched_.sweeps) {
      const PlanPtr keys = InternalQuery(
          fmt::format("SELECT {0} FROM scanned UNION ALL SELECT {0} FROM changed", keys_),
          {{"scanned", scanned}, {"changed", changed ? changed : work_.Scan({})}});
      parts.push_back(Vanished(keys, nullptr, !context_.force));
    }
    if (work_.formulas.empty()) return;
    std::vector<std::string> columns;
    for (const std::string& name : work_.all) {
      const bool is_formula = std::ranges::count(work_.formulas, name) > 0;
      const bool is_active = std::ranges::count(work_.active, name) > 0;
      columns.push_back(fmt::format("{}.{}", is_formula || !is_active ? "scanned" : "live", name));
    }
    parts.push_back(InternalQuery(
        fmt::format("SELECT {}L AS time, {} AS act, {} FROM live JOIN scanned ON {} WHERE NOT ({}) "
                    "QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1",
                    fetched_.time, kUpsert, Join(columns, ", "), work_.SameKey("live", "scanned"),
                    Each(work_.formulas, "live.{0} <=> scanned.{0}", " AND "),
                    Each(work_.keys, "live.{0}"), Each(work_.formulas, "scanned.{0}")),
        {{"live", changed ? Joined(Live(), "ANTI", changed) : Live()}, {"scanned", scanned}}));
  }

  /// `events`, with times that count each key's from `first`.
  [[nodiscard]] PlanPtr Ranked(const PlanPtr& events, std::int64_t first) const {
    const std::string rank =
        is_log_ && !keys_.empty()
            ? fmt::format("row_number() OVER (PARTITION BY {} ORDER BY time) - 1", keys_)
            : "0";
    return InternalQuery(
        fmt::format("SELECT {}L + {} AS time, * EXCEPT (time) FROM events", first, rank),
        {{"events", events}});
  }

  /// The snapshot's rows, and then the upserts of the replay, with each row once.
  [[nodiscard]] PlanPtr SnapshotToAppend() const {
    const std::int64_t first = is_log_ ? fetched_.changes.rows : 0;
    PlanPtr rows = SnapshotRows(first);
    if (fetched_.replay.rows == 0) return rows;
    const PlanPtr later =
        Ranked(Upserts(Whole(fetched_.replay, {.rows = rows, .may_be_ahead = true})),
               is_log_ ? first + 1 : 0);
    if (!is_log_) return plan::MakeUnion({rows, NotHeld(later, rows, work_.active)});
    // Without keys, a log's snapshot is exactly at its position.
    if (keys_.empty()) return plan::MakeUnion({rows, later});
    return plan::MakeUnion({Joined(rows, "ANTI", later),
                            NotHeld(Joined(rows, "SEMI", later), later, work_.active), later});
  }

  /// Every upsert of a log, and of other rows those that the table does not hold yet.
  [[nodiscard]] Events Appended() const {
    std::vector<PlanPtr> parts;
    if (is_log_ && fetched_.changes.rows > 0) parts.push_back(Ranked(Upserts(Logged()), 0));
    if (!is_log_ || fetched_.snapshot) {
      PlanPtr rows = Upserts(work_.Conditioned(
          fetched_.snapshot ? SnapshotToAppend() : Ranked(AsEvents(fetched_.changes.files), 0)));
      if (!parts.empty()) rows = NotHeld(rows, parts.front(), work_.active);
      parts.push_back(is_empty_ ? rows : NotInTable(work_, rows, Stored()));
    }
    const PlanPtr rows = plan::MakeUnion(parts);
    if (is_empty_ && fetched_.snapshot) return {.plan = rows, .are_additions = true};
    const Materialized kept = Materialize(io_.engine, rows);
    return {.plan = kept.rows == 0 ? nullptr : kept.plan, .are_additions = true};
  }

  const CopyPlan& plan_;
  const WorkColumns& work_;
  const Fetched& fetched_;
  const Context& context_;
  const delta::Io& io_;
  const delta::Snapshot& table_;
  const RowLookup& lookup_;
  const connectors::SourceTable& source_;
  const Scd scd_;
  const std::string keys_;
  const bool is_log_;
  const bool is_empty_;
  /// The source has several rows of one key, which are its history.
  const bool keeps_each_sequence_;
};

}  // namespace

Events Reconcile(const CopyPlan& plan, const WorkColumns& work, const Fetched& fetched,
                 const Context& context, const delta::Io& io, const delta::Snapshot& table,
                 const RowLookup& lookup) {
  return Reconciler(plan, work, fetched, context, io, table, lookup).Run();
}

}  // namespace weir::flows::ingest
