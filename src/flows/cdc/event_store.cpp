#include "flows/cdc/event_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/cdc/merge.h"
#include "flows/checked_write.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::flows::cdc {
namespace {

using engine::Rule;
using plan::ExprPtr;
using plan::MakeCall;
using plan::PlanPtr;

/// Compaction starts at this many files, so that a key's events are always in a few.
constexpr std::size_t kMostFiles = 8;

constexpr const char* kSupersededTag = "weir.superseded";

bool IsSuperseded(const delta::DataFile& file) { return file.tags.contains(kSupersededTag); }

ExprPtr Not(const ExprPtr& condition) { return MakeCall("not", {condition}); }
ExprPtr And(const ExprPtr& a, const ExprPtr& b) { return MakeCall("and", {a, b}); }
ExprPtr IsTrue(const ExprPtr& value) { return MakeCall("<=>", {value, plan::BoolLiteral(true)}); }

/// A struct's later fields only break ties, and sort first when NULL.
ExprPtr IsNullSequence(const ExprPtr& sequence) {
  if (!sequence->type.Is(TypeKind::kStruct)) return MakeCall("isnull", {sequence});
  return IsNullSequence(
      plan::MakeExpr(plan::GetField{sequence, 0}, sequence->type.fields()[0].type));
}

/// `rows` with the store's columns first. The rest stay, under their ids, for the rules.
PlanPtr StoredColumnsFirst(const PlanPtr& rows, const Schema& stored) {
  plan::Project project;
  std::vector<plan::Column> output;
  Schema first = stored;
  first.push_back({plan::kOriginColumn, TypeKind::kLong});
  for (const Field& field : first) {
    const plan::Column& column = *FindColumn(*rows, field.name);
    project.exprs.push_back(Ref(column));
    output.push_back(column);
  }
  for (const plan::Column& column : rows->output) {
    if (FindField(first, column.name)) continue;
    project.exprs.push_back(Ref(column));
    output.push_back(column);
  }
  return plan::MakePlan(std::move(project), {rows}, std::move(output));
}

/// `events` with the time, and with their sequence, wherever it shows, in the target's type.
PlanPtr AsTaken(const PlanPtr& events, const Columns& target, Micros now) {
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : events->output) {
    const bool is_sequence =
        column.name == kSequenceColumn ||
        (target.scd_type == 2 && (column.name == kStartColumn || column.name == kEndColumn));
    columns.push_back({column.name,
                       is_sequence ? plan::MakeCast(Ref(column), target.sequence, {}) : Ref(column),
                       column.hidden});
  }
  columns.push_back({kTakenColumn, plan::LongLiteral(now), true});
  return plan::MakeProject(events, columns);
}

/// Events name columns in their kKeepsColumn too.
PlanPtr RenamedEvents(const PlanPtr& events, const ColumnChanges& changes) {
  const PlanPtr renamed = Renamed(events, changes);
  const plan::Column name = plan::NewColumn("name", TypeKind::kString);
  ExprPtr body = Ref(name);
  for (const ColumnChange& change : changes) {
    if (change.path.size() > 1 || !change.name) continue;
    body = MakeCall("if", {MakeCall("=", {body, plan::StringLiteral(ToLower(change.path[0]))}),
                           plan::StringLiteral(ToLower(*change.name)), body});
  }
  std::vector<plan::NamedExpr> columns;
  for (const plan::Column& column : renamed->output) {
    columns.push_back({column.name, Ref(column), column.hidden});
    if (column.name != kKeepsColumn) continue;
    columns.back().expr = MakeCall(
        "transform", {Ref(column), plan::MakeExpr(plan::Lambda{{name}, body}, body->type)});
  }
  return plan::MakeProject(renamed, columns);
}

/// The files to merge: the smallest, up to the last that is no larger than twice those before it.
/// An event is then rewritten only a logarithmic number of times.
std::vector<delta::DataFile> ChooseForCompaction(std::vector<delta::DataFile> files) {
  constexpr std::int64_t kSmall = 256 << 10;
  constexpr std::int64_t kFull = 64 << 20;
  std::erase_if(files, [](const delta::DataFile& file) { return file.size >= kFull; });
  if (files.size() < kMostFiles) return {};
  std::sort(files.begin(), files.end(),
            [](const auto& a, const auto& b) { return a.size < b.size; });
  std::size_t count = 0;
  std::int64_t smaller = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].size <= std::max(kSmall, 2 * smaller)) count = i + 1;
    smaller += files[i].size;
  }
  files.resize(count < 2 ? 0 : count);
  return files;
}

}  // namespace

EventStore::EventStore(const FlowTarget& target, const ColumnChanges& changes)
    : target_(target),
      store_(target.events),
      history_(ColumnsOf(target.dataset, target.rows.metadata().schema, target.state.cdc.value())) {
  // Only weir reads this part, so its types may widen without a rewrite.
  store_.Reshape({.schema = history_.columns().EventSchema(),
                  .properties = {{delta::kTypeWideningProperty, "true"}}});
  if (changes.empty()) return;
  store_.Migrate([&](const PlanPtr& events) { return RenamedEvents(events, changes); });
}

Appended EventStore::Append(const FlowPlan& flow, const PlanPtr& events, FlowReport& report,
                            const char* is_insert) {
  const PlanPtr keyed = WithKeysAsStored(events, target_.dataset, history_.columns());
  FittedRows fitted =
      FitToTable(AsTaken(keyed, history_.columns(), target_.context.now), target_.dataset,
                 target_.rows.metadata().schema, {}, target_.context, flow.flow->body.location);
  const auto is_action = [&](int action) {
    return MakeCall("=", {ColumnOf(fitted.plan, kActionColumn), plan::IntLiteral(action)});
  };
  ExprPtr is_kept = plan::BoolLiteral(true);
  for (Rule& rule : fitted.rules) {
    rule.condition = MakeCall("if", {is_action(kUpsert), rule.condition, plan::BoolLiteral(true)},
                              rule.condition->location);
    if (rule.action == Rule::Action::kDrop) is_kept = And(is_kept, IsTrue(rule.condition));
  }

  // Counted as the violations of further rules, which no dropped row breaks.
  enum Tally : std::uint8_t { kDeletes, kTruncates, kNullSequences, kInserts };
  const std::size_t first_tally = fitted.rules.size();
  for (const ExprPtr& counted :
       {is_action(kDelete), is_action(kTruncate),
        And(is_kept, IsNullSequence(ColumnOf(fitted.plan, kSequenceColumn))),
        is_insert == nullptr ? plan::BoolLiteral(false)
                             : And(is_kept, ColumnOf(fitted.plan, is_insert))}) {
    fitted.rules.push_back({"", Not(counted)});
  }

  const std::size_t first_count = report.expectations.size();
  CheckedWriter writer(flow, target_, report);
  const engine::WriteResult result = writer.Write(
      {.plan = StoredColumnsFirst(writer.Wanted(fitted.plan), store_.metadata().schema),
       .layout = store_.Layout(),
       .rules = fitted.rules});
  store_.Add(result.files);
  const auto tally = [&](Tally which) { return result.violations[first_tally + which]; };
  if (tally(kNullSequences) > 0) {
    FailOnNullSequence(flow, Scan(store_.added()), tally(kNullSequences));
  }

  const std::int64_t exempt = tally(kDeletes) + tally(kTruncates);
  for (std::size_t i = first_count; i < report.expectations.size(); ++i) {
    report.expectations[i].passed -= exempt;
  }
  truncated_ = truncated_ || tally(kTruncates) > 0;
  target_.state.cdc->has_truncates = target_.state.cdc->has_truncates || truncated_;
  const Appended appended{.upserts = CountRows(result.files) - exempt,
                          .inserts = tally(kInserts),
                          .deletes = tally(kDeletes)};
  report.counts.upserted += appended.upserts;
  report.counts.inserted += appended.inserts;
  report.counts.deleted += appended.deletes;
  return appended;
}

PlanPtr EventStore::RowsBefore(const ExprPtr& sequence) const {
  const ExprPtr limit = plan::MakeCast(sequence, history_.columns().sequence, {});
  const PlanPtr all = Scan(AllFiles());
  const PlanPtr earlier = plan::MakeFilter(all, MakeCall("<", {ColumnOf(all, "seq"), limit}));
  return history_.Rows(history_.BreakTies(WithoutTruncated(earlier, earlier)),
                       target_.state.cdc->kept_columns);
}

void EventStore::Withdraw(const PlanPtr& events) {
  withdrawn_ = history_.ToPositional(events);
  const PlanPtr truncates = InternalQuery(
      fmt::format("SELECT 1 FROM events WHERE act = {}", kTruncate), {{"events", withdrawn_}});
  truncated_ = target_.state.cdc->has_truncates && CountRows(target_.engine(), truncates) > 0;
}

void EventStore::Apply(FlowReport& report) {
  if (withdrawn_) ReviveSuperseded();
  if (store_.added().empty() && !withdrawn_) return;
  const CdcState& state = *target_.state.cdc;
  const PlanPtr fresh = Scan(store_.added());
  const std::vector<delta::DataFile> all = AllFiles();
  const bool has_earlier = all.size() > store_.added().size();

  // A truncate touches every key.
  Scope scope;
  PlanPtr events;
  if (truncated_ || (!has_earlier && target_.rows.KeptFiles().empty())) {
    events = WithoutTies(WithoutTruncated(Scan(all), Scan(all)), fresh, report);
  } else {
    scope.keys = withdrawn_ ? plan::MakeUnion({fresh, withdrawn_}) : fresh;
    scope.ranges = KeyRanges(target_.engine(), history_, scope.keys);
    const PlanPtr earlier = InternalQuery(
        "SELECT * FROM earlier SEMI JOIN keys ON " + history_.SameKey("earlier", "keys"),
        {{"earlier", Scan(EarlierFiles(scope.ranges))}, {"keys", scope.keys}});
    events = Newest(earlier, fresh, report);
    if (events) {
      scope.keys = events;
    } else {
      const PlanPtr known = Materialize(target_.engine(), earlier).plan;
      events =
          WithoutTies(WithoutTruncated(plan::MakeUnion({known, fresh}), Scan(all)), fresh, report);
      if (!withdrawn_ && !state.has_truncates) scope.expected = RowsOf(history_.BreakTies(known));
    }
  }
  const PlanPtr rows = RowsOf(events, /*of_every_key=*/scope.keys == nullptr);
  report.counts.written += Merge(target_.rows, target_.engine(), history_, rows, scope);
  Compact();
}

PlanPtr EventStore::RowsOf(const PlanPtr& events, bool of_every_key) const {
  const std::set<std::string>& kept = target_.state.cdc->kept_columns;
  const PlanPtr rows =
      history_.ToNamed(of_every_key ? history_.RowsOfMany(target_.engine(), events, kept)
                                    : history_.Rows(events, kept));
  return ComputeColumns(rows, target_.dataset, target_.rows.metadata().schema, {}, target_.context)
      .plan;
}

PlanPtr EventStore::Newest(const PlanPtr& earlier, const PlanPtr& fresh, FlowReport& report) const {
  const CdcState& state = *target_.state.cdc;
  if (state.scd_type != 1 || !state.kept_columns.empty() || state.has_truncates || withdrawn_)
    return nullptr;
  const std::string select =
      fmt::format("SELECT {}, seq FROM earlier", Join(history_.keys(), ", "));
  const PlanPtr seen =
      Materialize(target_.engine(), InternalQuery(select, {{"earlier", earlier}})).plan;
  const auto joined = [&](const PlanPtr& events, const char* kind, const char* order) {
    return InternalQuery(
        fmt::format("SELECT * FROM fresh {} JOIN seen ON {} AND seen.seq {} fresh.seq", kind,
                    history_.SameKey("seen", "fresh"), order),
        {{"fresh", events}, {"seen", seen}});
  };
  if (CountRows(target_.engine(), joined(fresh, "SEMI", "<=>")) > 0) return nullptr;
  return joined(WithoutTies(fresh, fresh, report), "ANTI", ">");
}

PlanPtr EventStore::Scan(const std::vector<delta::DataFile>& files) const {
  return history_.ToPositional(store_.Scan(files));
}

std::vector<delta::DataFile> EventStore::EarlierFiles(
    const std::vector<delta::ColumnRange>& ranges) const {
  std::vector<delta::DataFile> files = store_.KeptFiles(ranges);
  std::erase_if(files, IsSuperseded);
  return files;
}

/// The events are copied, since one that is there twice counts once.
void EventStore::ReviveSuperseded() {
  std::vector<delta::DataFile> files = store_.KeptFiles();
  std::erase_if(files, std::not_fn(IsSuperseded));
  if (files.empty()) return;
  const std::string sql = truncated_ ? "SELECT * FROM old"
                                     : "SELECT * FROM old SEMI JOIN withdrawn ON " +
                                           history_.SameKey("old", "withdrawn");
  store_.Append(
      history_.ToNamed(InternalQuery(sql, {{"old", Scan(files)}, {"withdrawn", withdrawn_}})));
}

std::vector<delta::DataFile> EventStore::AllFiles() const {
  std::vector<delta::DataFile> files = EarlierFiles();
  files.insert(files.end(), store_.added().begin(), store_.added().end());
  return files;
}

PlanPtr EventStore::WithoutTruncated(const PlanPtr& events, const PlanPtr& everything) const {
  if (!target_.state.cdc->has_truncates) return events;
  const std::string sql = fmt::format(
      "SELECT * FROM events WHERE act <> {0} AND "
      "coalesce(seq >= (SELECT max(seq) FROM everything WHERE act = {0}), true)",
      kTruncate);
  return InternalQuery(sql, {{"events", events}, {"everything", everything}});
}

void EventStore::FailOnNullSequence(const FlowPlan& flow, const PlanPtr& events,
                                    std::int64_t count) const {
  const PlanPtr example = InternalQuery(
      fmt::format("SELECT {0} FROM events ORDER BY {0} LIMIT 1", Join(history_.keys(), ", ")),
      {{"events", plan::MakeFilter(events, IsNullSequence(ColumnOf(events, "seq")))}});
  const auto* changes = std::get_if<sql::ChangeFlow>(&flow.flow->body.work);
  throw Error(
      codes::kNullSequence,
      changes == nullptr ? flow.flow->body.location : changes->sequence->location,
      {.cause = fmt::format("{} for '{}' cannot be put in order, since the sequence is NULL; "
                            "one has the key {}",
                            Count(count, "event"), target_.dataset.label,
                            history_.ShowKey(Collect(target_.engine(), example).at(0))),
       .remedy = "correct the input, or drop such events with an expectation"});
}

PlanPtr EventStore::WithoutTies(const PlanPtr& events, const PlanPtr& fresh,
                                FlowReport& report) const {
  // Most updates have no repeats, and finding that out is cheaper than sorting by every value.
  const std::string keys = Join(history_.keys(), ", ");
  const Materialized repeated = Materialize(
      target_.engine(),
      InternalQuery(
          fmt::format("SELECT {0}, seq FROM events GROUP BY {0}, seq HAVING count(*) > 1", keys),
          {{"events", events}}));
  if (repeated.rows == 0) return events;

  std::string contents = "act";
  for (std::size_t i = 0; i < history_.values().size(); ++i) {
    contents += fmt::format(", if(act = {}, {}, NULL) AS c{}", kUpsert, history_.Comparable(i), i);
  }
  const std::string sql = fmt::format(
      "SELECT *, count(*) OVER () FROM ("
      "  SELECT {0}, seq FROM ("
      "    SELECT DISTINCT {0}, seq, {1} FROM events"
      "    SEMI JOIN repeated ON {2} AND events.seq <=> repeated.seq"
      "    SEMI JOIN fresh ON {3} AND events.seq <=> fresh.seq"
      "  ) GROUP BY {0}, seq HAVING count(*) > 1"
      ") ORDER BY {0}, seq LIMIT 1",
      keys, contents, history_.SameKey("events", "repeated"), history_.SameKey("events", "fresh"));
  const std::vector<Row> ties = Collect(
      target_.engine(),
      InternalQuery(sql, {{"events", events}, {"repeated", repeated.plan}, {"fresh", fresh}}));
  if (!ties.empty()) {
    const Row& tie = ties.front();
    report.counts.ties += tie.back().AsInt();
    const std::string cause = fmt::format(
        "{} between different events with one key and one sequence, such as {} at {}",
        Count(tie.back().AsInt(), "tie"), history_.ShowKey(tie),
        Printable(FormatValue(tie[history_.keys().size()], history_.columns().sequence)));
    constexpr const char* kRemedy = "add a tie-breaker, as in SEQUENCE BY STRUCT(time, id)";
    if (target_.dataset.properties.fails_on_tie) {
      throw Error(
          codes::kSequenceTie, target_.dataset.location(),
          {.cause = fmt::format("'{}' met {}", target_.dataset.label, cause), .remedy = kRemedy});
    }
    report.notices.push_back(
        {Notice::Level::kWarning, fmt::format("{}; the later file won, or else the greater values. "
                                              "To choose, {}",
                                              cause, kRemedy)});
  }
  return history_.BreakTies(events);
}

/// Requires that `latest` has the last of all earlier events, so that none outlives its delete.
PlanPtr EventStore::WithoutOldTombstones(const PlanPtr& latest) const {
  const std::optional<Micros> lifetime = target_.dataset.properties.tombstone_lifetime;
  if (!lifetime) return latest;
  const std::string sql = fmt::format(
      "SELECT * FROM latest WHERE act <> {} OR taken > {}L OR EXISTS (SELECT 1 FROM fresh WHERE "
      "{})",
      kDelete, target_.context.now - *lifetime, history_.SameKey("latest", "fresh"));
  return InternalQuery(sql, {{"latest", latest}, {"fresh", Scan(store_.added())}});
}

/// An event that loses to another among some of the files loses among all of them.
void EventStore::Compact() {
  const std::vector<delta::DataFile> files = ChooseForCompaction(EarlierFiles());
  if (files.empty()) return;
  const PlanPtr all =
      history_.ToPositional(store_.Scan(files, true),
                            {{"file", delta::kFileIndexColumn}, {"at", delta::kRowIndexColumn}});
  PlanPtr events = history_.BreakTies(all);
  const CdcState& state = *target_.state.cdc;
  if (state.scd_type == 1 && state.kept_columns.empty()) {
    events = history_.Latest(events);
    if (files.size() == EarlierFiles().size()) events = WithoutOldTombstones(events);
  }
  events = Materialize(target_.engine(), events).plan;
  const PlanPtr superseded = InternalQuery(
      "SELECT * FROM earlier ANTI JOIN kept ON earlier.file = kept.file AND earlier.at = kept.at",
      {{"earlier", all}, {"kept", events}});
  store_.Replace(files, history_.ToNamed(events), false);
  store_.Replace({}, history_.ToNamed(superseded), false, {{kSupersededTag, "true"}});
}

}  // namespace weir::flows::cdc
