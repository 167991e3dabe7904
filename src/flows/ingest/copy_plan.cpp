#include "flows/ingest/copy_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "flows/ingest/link.h"
#include "storage/storage.h"

namespace weir::flows::ingest {
namespace {

using connectors::Capture;
using pipeline::Scd;

bool HaveSameColumns(const connectors::SourceTable& a, const connectors::SourceTable& b) {
  return std::ranges::equal(a.columns, b.columns, [](const auto& one, const auto& other) {
    return one.id == other.id && one.name == other.name;
  });
}

bool HasDrift(const Survey& survey, std::string_view change) {
  return std::ranges::count(survey.drift, change, &Drift::change) > 0;
}

std::string InUtc(Micros time) {
  return FormatTimestamp(time - (time % kMicrosPerSecond)) + " UTC";
}

class CopyPlanner {
 public:
  CopyPlanner(const Context& context, const pipeline::Dataset& dataset, warehouse::Tables& tables,
              const Circumstances& circumstances)
      : context_(context),
        dataset_(dataset),
        spec_(*dataset.source),
        ingestion_(context.project.ingestion.value()),
        tables_(tables),
        circumstances_(circumstances),
        origin_(OriginOf(dataset, ingestion_)) {}

  CopyPlan Plan() {
    FindStanding();
    LoadStaged();
    SurveySource();
    JudgeStaged();
    Decide();
    return std::move(plan_);
  }

 private:
  void FindStanding() {
    const warehouse::TableEntry* entry = tables_.release().Find(dataset_.stored_name);
    try {
      plan_.standing = ReadStanding(tables_.warehouse(), entry, context_.link->marks());
    } catch (const Error& error) {
      // A forced full refresh is the way out for a table whose state is damaged.
      if (!error.Is(codes::kCorruptWarehouse) || !circumstances_.is_asked || !context_.force) throw;
      plan_.standing.is_other_table = true;
    }
    if (circumstances_.is_blocked) plan_.standing = {.is_other_table = true};
    const std::optional<CopyState>& state = plan_.standing.state;
    plan_.is_wanted = circumstances_.is_asked || (state && state->wants_refresh);
  }

  Survey SurveyAgainst(const CopyState* earlier, const std::string& lost = "") const {
    const bool is_known = earlier != nullptr && earlier->origin == origin_;
    connectors::SourceTable now =
        context_.link->Describe(spec_.request, is_known ? &earlier->table : nullptr);
    if (now.broken.empty()) now.broken = lost;
    return Compare(dataset_, ingestion_, earlier, std::move(now));
  }

  void SurveySource() {
    const std::optional<CopyState>& state = plan_.standing.state;
    const std::string& lost =
        state && circumstances_.lost.empty() ? state->lost : circumstances_.lost;
    Survey& survey = plan_.survey = SurveyAgainst(state ? &*state : nullptr, lost);
    survey.next.lost = lost;
    if (plan_.standing.is_other_table) {
      survey.need = Need::kRebuild;
      survey.reason = "its rows were not copied from this source";
    }
    plan_.is_in_doubt =
        circumstances_.is_in_doubt || circumstances_.unfit_changes == Digest(survey.next.table);
    if (!plan_.is_in_doubt || survey.need > Need::kBackfill) return;
    survey.need = Need::kBackfill;
    survey.reason = "its latest changes cannot be matched to its columns, so it is compared anew";
    survey.drift.push_back({"unclear", "", survey.reason});
  }

  void LoadStaged() {
    plan_.staged =
        LoadSnapshot(tables_.warehouse().storage(),
                     SnapshotFolder(context_, tables_.warehouse(), dataset_), plan_.standing.base);
    // Only its rows have shown some of its columns, so the connector is reminded of them first.
    if (plan_.staged && IsInferred(plan_.staged->state.table))
      (void)SurveyAgainst(&plan_.staged->state);
  }

  void JudgeStaged() {
    if (!plan_.staged) return;
    plan_.is_wanted = plan_.is_wanted || plan_.staged->state.wants_refresh;
    if (MayGoOn(*plan_.staged)) return;
    plan_.discards_snapshot =
        plan_.staged->Rows() > 0 && plan_.survey.next.table.capture != Capture::kNone;
    plan_.staged.reset();
  }

  /// Whether the rows that it has still hold, once the changes are replayed over them.
  [[nodiscard]] bool MayGoOn(const StagedSnapshot& staged) const {
    const connectors::SourceTable& table = plan_.survey.next.table;
    if (circumstances_.restarts || circumstances_.unfit_snapshot == Digest(table)) return false;
    if (table.capture == Capture::kNone && staged.bookmark.is_done) return false;
    const Survey since = SurveyAgainst(&staged.state);
    const auto is_rewritten = &connectors::SourceColumn::needs_backfill;
    return since.need == Need::kChanges && HaveSameColumns(since.next.table, table) &&
           std::ranges::none_of(since.reading.columns, is_rewritten) &&
           !HasDrift(since, "selected") && !HasDrift(since, "deselected") &&
           !HasDrift(since, "retyped") && !HasDrift(since, "redefined");
  }

  void Decide() {
    const Survey& survey = plan_.survey;
    const Need need = survey.need;
    const Capture capture = survey.next.table.capture;
    if (need == Need::kRebuild && !plan_.staged) plan_.refusal = RefuseRebuild();
    if (need == Need::kRefresh && !plan_.is_wanted) plan_.refusal = RefuseRefresh();
    plan_.takes_snapshot =
        plan_.staged || plan_.is_wanted || need > Need::kChanges || capture == Capture::kNone;
    plan_.is_refresh = need != Need::kFirstLoad && (plan_.is_wanted || need >= Need::kRefresh);
    // A log's backfill may well find that the table was truncated.
    plan_.is_guarded = !plan_.is_wanted && !survey.changes_conditions && !context_.force &&
                       (capture != Capture::kLog || need == Need::kRefresh);

    const bool is_routine = capture == Capture::kNone && need < Need::kRefresh;
    const auto& window = ingestion_.window;
    if (plan_.takes_snapshot && !plan_.staged && !is_routine && !context_.force && window &&
        !window->IsOpen(Now())) {
      plan_.takes_snapshot = false;
      plan_.survey.next.wants_refresh = plan_.is_wanted;
      plan_.waits = fmt::format(
          "its snapshot waits for the full_refresh_window, which opens at {}; --force starts it "
          "now",
          InUtc(window->NextOpening(Now())));
    }
    // Without history, the changes before a snapshot leave no trace.
    const bool keeps_history = capture == Capture::kLog && spec_.scd != Scd::kType1 &&
                               need <= Need::kBackfill && !plan_.is_in_doubt;
    plan_.reads_changes = plan_.takes_snapshot ? keeps_history : need == Need::kChanges;
    // A change in the project may yet be undone.
    const bool is_broken = need == Need::kRefresh && !HasDrift(survey, "redefined");
    plan_.forsakes_position =
        is_broken || (plan_.takes_snapshot && !plan_.refusal && need >= Need::kRefresh);
  }

  [[nodiscard]] std::optional<Error> RefuseRebuild() const {
    const std::optional<CopyState>& state = plan_.standing.state;
    const bool loses = !state || state->scd != Scd::kType1;
    if (!dataset_.properties.reset_allowed) {
      return Error(codes::kWouldLoseData, dataset_.location(),
                   {.cause = fmt::format(
                        "'{}' has pipelines.reset.allowed = false, and cannot keep its rows: {}",
                        dataset_.label, plan_.survey.reason),
                    .remedy = "undo the change, or copy it to another `destination_table`"});
    }
    if (loses ? circumstances_.is_asked && context_.force : plan_.is_wanted) return std::nullopt;
    return Error(
        circumstances_.is_asked ? codes::kWouldLoseData : codes::kNeedsFullRefresh,
        dataset_.location(),
        {.cause = fmt::format("'{}' cannot keep its rows{}: {}", dataset_.label,
                              state && loses ? " and their history" : "", plan_.survey.reason),
         .remedy = fmt::format("undo the change, copy it to another `destination_table`, or "
                               "replace them with `weir run --full-refresh {}{}`",
                               dataset_.label, loses ? " --force" : "")});
  }

  [[nodiscard]] std::optional<Error> RefuseRefresh() const {
    const Micros last = plan_.survey.next.refreshed_at;
    const std::optional<Micros>& interval = spec_.auto_refresh_interval;
    if (interval && (last == 0 || context_.now - last >= *interval)) return std::nullopt;
    return Error(
        plan_.survey.next.lost.empty() ? codes::kNeedsFullRefresh : codes::kPositionLost,
        dataset_.location(),
        {.cause = fmt::format("'{}' needs a new snapshot: {}", dataset_.label, plan_.survey.reason),
         .remedy = fmt::format(
             "`weir run --full-refresh {}` takes one and applies the difference, which keeps the "
             "history; {}",
             dataset_.label,
             interval ? fmt::format("its auto_full_refresh_policy does so from {}",
                                    InUtc(last + *interval))
                      : "an auto_full_refresh_policy does so by itself")});
  }

  const Context& context_;
  const pipeline::Dataset& dataset_;
  const pipeline::IngestedTable& spec_;
  const pipeline::Ingestion& ingestion_;
  warehouse::Tables& tables_;
  const Circumstances& circumstances_;
  const std::string origin_;
  CopyPlan plan_;
};

}  // namespace

CopyPlan PlanCopy(const Context& context, const pipeline::Dataset& dataset,
                  warehouse::Tables& tables, const Circumstances& circumstances) {
  return CopyPlanner(context, dataset, tables, circumstances).Plan();
}

bool IsInferred(const connectors::SourceTable& table) {
  return std::ranges::any_of(table.columns, &connectors::SourceColumn::is_inferred);
}

std::string Digest(const connectors::SourceTable& table) {
  return Sha256Hex(Encode({.table = table}));
}

std::string SnapshotFolder(const Context& context, const warehouse::Warehouse& warehouse,
                           const pipeline::Dataset& dataset) {
  return storage::JoinPath(SnapshotsFolder(warehouse, context.project.name),
                           SnapshotFolderName(dataset.stored_name));
}

}  // namespace weir::flows::ingest
