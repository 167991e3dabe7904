#include "flows/redo.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "flows/cdc/history.h"
#include "flows/columns.h"
#include "flows/quarantine.h"
#include "flows/removal.h"
#include "flows/streaming.h"
#include "flows/unstable_columns.h"
#include "formats/input.h"
#include "plan/coercion.h"
#include "plan/functions.h"
#include "plan/inspect.h"
#include "plan/resolver.h"

namespace weir::flows {
namespace {

using plan::MakeCall;
using plan::PlanPtr;
using sources::Origins;

Origins LoadedOnce(const TablePlan& plan) {
  Origins origins;
  for (const auto& [name, flow] : plan.next.flows) {
    if (flow.origin != 0) origins.insert(flow.origin);
  }
  return origins;
}

[[noreturn]] void RefuseRedo(const pipeline::Dataset& dataset, const std::string& reason,
                             const std::string& way_out) {
  throw Error(codes::kWouldLoseData, dataset.location(),
              {.cause = fmt::format("'{}' cannot be repaired safely: {}", dataset.label, reason),
               .remedy = way_out + ", or add --force to go on all the same"});
}

/// Whether a flow that does not run may have written rows that `redo` takes out. The origins of
/// landed files belong to the one stream that read them.
bool MayShareRows(const FlowState& flow, const Redo& redo) {
  if (flow.origin != 0) return false;
  const auto reads_files = [](const auto& input) {
    return input.first.starts_with("stream files");
  };
  return redo.window || flow.positions.empty() || !std::ranges::all_of(flow.positions, reads_files);
}

/// In lower case, the columns that would differ even if the same rows were written again.
std::set<std::string> UnstableNames(const TablePlan& plan, const FlowTarget& target) {
  std::set<std::string> names = {cdc::kTakenColumn};
  for (const FlowPlan& flow : plan.flows) {
    if (flow.queries.empty()) continue;
    const PlanPtr rows = ComputeColumns(flow.queries.front().rows, target.dataset,
                                        plan.shape.schema, {}, target.context)
                             .plan;
    const std::set<plan::ColumnId> unstable = UnstableColumns(rows);
    for (const plan::Column& column : rows->output) {
      if (unstable.contains(column.id)) names.insert(ToLower(column.name));
    }
  }
  return names;
}

/// A backfill by a column such as `current_timestamp()` deletes other rows than it writes.
void RequireStableWindow(const PlanPtr& rows, const plan::ExprPtr& condition,
                         const pipeline::Dataset& dataset) {
  const std::set<plan::ColumnId> unstable = UnstableColumns(rows);
  const std::vector<plan::ColumnId> used = plan::FreeColumns(condition);
  for (const plan::Column& column : rows->output) {
    if (!unstable.contains(column.id) || std::ranges::count(used, column.id) == 0) continue;
    RefuseRedo(dataset,
               fmt::format("'{}' gets a new value whenever a row is written, so the window would "
                           "lose or repeat rows",
                           Printable(column.name)),
               "choose the rows by a column that comes from the input");
  }
}

/// The files that some of `rows` came from, and that the streams of a backfill no longer give.
Origins Unreadable(const PlanPtr& rows, const TablePlan& plan, engine::Engine& engine) {
  const auto is_stream = [](const Input* input) { return input->stream; };
  if (!plan.redo.window || plan.redo.rebuilds || std::ranges::none_of(plan.Inputs(), is_stream))
    return {};
  Origins origins = sources::OriginsOf(engine, rows);
  origins.erase(origins.begin(), origins.lower_bound(sources::kFirstFileOrigin));
  for (const Input* input : plan.Inputs()) {
    if (!input->stream || origins.empty()) continue;
    const PlanPtr& given = input->batch.plan;
    if (const auto* scan = given->As<plan::FileScan>()) {
      for (const plan::LandedFile& file : scan->files) origins.erase(file.origin);
    } else {
      for (const std::int64_t origin : sources::OriginsOf(engine, given)) origins.erase(origin);
    }
  }
  return origins;
}

/// The paths of those of `origins` that a file stream knows to be gone; of all, for null.
std::vector<std::string> GoneFiles(const TablePlan& plan, const Origins* origins = nullptr) {
  std::set<std::string> paths;
  for (const Input* input : plan.Inputs()) {
    for (const auto& [origin, path] : input->batch.unreadable) {
      if (origins == nullptr || origins->contains(origin)) paths.insert(Printable(path));
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

PlanPtr InWindow(const PlanPtr& rows, const sql::ExprPtr& window, const pipeline::Dataset& dataset,
                 const Context& context) {
  std::vector<plan::Column> columns = rows->output;
  std::erase_if(columns, [](const plan::Column& column) { return column.hidden; });
  const plan::ExprPtr condition =
      plan::AsCondition(plan::ResolveRowExpression(window, columns, dataset.name.Parts(),
                                                   context.SessionIn(dataset.defaults)),
                        "WHERE");
  plan::ForEachExpr(condition, [&](const plan::Expr& expr) {
    const auto* call = expr.As<plan::Call>();
    if (call == nullptr || !plan::IsVolatileFunction(call->name) || plan::ReadsClock(call->name))
      return;
    throw Error(codes::kInvalidQuery, expr.location,
                {.cause = "a random condition would delete other rows than it inserts",
                 .remedy = "use only columns, constants and the clock"});
  });
  if (!context.force && IsStreaming(rows)) RequireStableWindow(rows, condition, dataset);
  return plan::MakeFilter(rows, condition);
}

PlanPtr RowsToRedo(const PlanPtr& rows, const TablePlan& plan, const pipeline::Dataset& dataset,
                   const Context& context) {
  if (!plan.redo.window) return sources::OfOrigins(rows, plan.redo.origins);
  return sources::NotOfOrigins(InWindow(rows, plan.redo.window, dataset, context),
                               LoadedOnce(plan));
}

void RequireRedoable(const TablePlan& plan, const pipeline::Dataset& dataset,
                     const TableState& state, warehouse::Tables& tables) {
  const std::string rebuild = fmt::format("rebuild it with --full-refresh {}", dataset.label);
  const bool replaces =
      std::ranges::any_of(plan.flows, [](const FlowPlan& flow) { return flow.stamp > 0; });
  for (const auto& [name, flow] : state.flows) {
    const auto runs = [&](const FlowPlan& each) {
      return each.flow->name == name && !each.queries.empty();
    };
    if (replaces || std::ranges::any_of(plan.flows, runs) || !MayShareRows(flow, plan.redo))
      continue;
    RefuseRedo(
        dataset,
        fmt::format("the flow '{}' no longer runs, and its rows may be among those replaced", name),
        rebuild);
  }
  if (const auto gone = GoneFiles(plan); !plan.redo.window && !gone.empty()) {
    RefuseRedo(dataset,
               fmt::format("it has rows of {} no longer in the folder: {}",
                           Count(std::ssize(gone), "file"), ListNames(gone, 5)),
               "name the files to replay or withdraw");
  }
  const auto is_feed = [](const Input* input) { return input->batch.is_change_feed; };
  const auto first = plan.redo.origins.lower_bound(1);
  if (first != plan.redo.origins.end() && *first < sources::kFirstFileOrigin &&
      std::ranges::any_of(plan.Inputs(), is_feed)) {
    RefuseRedo(dataset, "rows from its change feed may be among those replaced", rebuild);
  }
  // Compaction began at the eighth file.
  constexpr delta::Version kFirstCompaction = 7;
  if (state.cdc && !state.cdc->keeps_superseded &&
      tables.Part(dataset.stored_name, warehouse::kEvents)->snapshot.version > kFirstCompaction) {
    RefuseRedo(dataset, "an earlier weir may have discarded events that would count again",
               rebuild);
  }
}

void RequireReadable(const PlanPtr& rows, const TablePlan& plan, const pipeline::Dataset& dataset,
                     engine::Engine& engine) {
  const Origins lost = Unreadable(rows, plan, engine);
  if (lost.empty()) return;
  const std::vector<std::string> gone = GoneFiles(plan, &lost);
  if (gone.empty()) {
    RefuseRedo(dataset, "the window has rows that its sources no longer have", "narrow the window");
  }
  RefuseRedo(dataset,
             fmt::format("the window has rows of {} since removed or overwritten: {}",
                         Count(std::ssize(gone), "file"), ListNames(gone, 5)),
             "put them back, narrow the window");
}

void WarnOfUnreachedRows(TablePlan& plan, const pipeline::Dataset& dataset, const Repair& repair) {
  if (!dataset.Is(sql::DatasetKind::kStreamingTable)) return;
  const bool is_edit = repair.kind == Repair::Kind::kEdit;
  const bool keeps_latest = plan.next.cdc && plan.next.cdc->scd_type == 1;
  for (FlowPlan& flow : plan.flows) {
    if (flow.queries.empty()) continue;
    const bool compares = std::holds_alternative<sql::SnapshotFlow>(flow.flow->body.work);
    for (const Input& input : flow.queries.back().inputs) {
      const bool is_followed = input.stream && !input.batch.is_change_feed && !input.batch.skips;
      const bool takes_changes = compares || input.batch.is_change_feed;
      const bool is_changing = input.is_changing || !input.batch.replayed.empty();
      if (!is_changing || is_followed || (keeps_latest && takes_changes && !is_edit)) continue;
      flow.notices.push_back(
          {Notice::Level::kWarning,
           fmt::format("it keeps what it made of '{}' earlier; to change that too, use {}",
                       input.label,
                       is_edit || takes_changes ? "DELETE or UPDATE on it" : "`weir backfill`")});
    }
  }
}

Redoing::Redoing(const TablePlan& plan, const FlowTarget& target)
    : plan_(plan), target_(target), store_(target.state.cdc ? target.events : target.rows) {
  removed_ = RemoveRows(store_, [&](const PlanPtr& rows) {
    return RowsToRedo(rows, plan, target.dataset, target.context);
  });
  origins_ =
      plan.redo.window ? sources::OriginsOf(target.engine(), removed_.plan) : plan.redo.origins;
  if (target.quarantine.base().Exists()) ClearQuarantine();
}

void Redoing::Finish() {
  GuardEdits();
  if (target_.state.cdc) return;
  Origins changed = origins_;
  // The new rows of a REPLACE WHERE flow are no more to be had without the old than these are.
  for (const FlowPlan& flow : plan_.flows) {
    if (flow.stamp > 0 && removed_.rows > 0) changed.insert(flow.stamp);
  }
  target_.rows.MarkRepair(changed, plan_.redo.binding);
  WriteRepairFeed(target_.rows, removed_, false);
}

/// Records that are kept as text cannot be placed in a window, and the flows set them all aside
/// again. What they cannot read again stays.
void Redoing::ClearQuarantine() {
  PartWriter& quarantine = target_.quarantine;
  Origins spared = Unreadable(quarantine.Scan(quarantine.KeptFiles()), plan_, target_.engine());
  spared.merge(LoadedOnce(plan_));
  std::vector<plan::ExprPtr> replayed;
  for (const Input* input : plan_.Inputs()) {
    for (const std::string& path : input->batch.replayed)
      replayed.push_back(plan::StringLiteral(formats::FileUri(path)));
  }
  const auto remove = [&](const PartWriter::Transform& pick) {
    const Materialized removed = RemoveRows(
        quarantine, [&](const PlanPtr& rows) { return sources::NotOfOrigins(pick(rows), spared); });
    if (removed.rows > 0)
      quarantine.MarkRepair(sources::OriginsOf(target_.engine(), removed.plan), plan_.redo.binding);
  };
  remove([&](const PlanPtr& rows) {
    // An earlier weir gave no origin to what it set aside while reading a file.
    const PlanPtr placed = plan::MakeFilter(
        rows, plan_.redo.window
                  ? MakeCall("isnull", {QuarantineDetail(rows, "text")})
                  : MakeCall("or", {MakeCall("isnull", {QuarantineDetail(rows, "file")}),
                                    MakeCall("isnotnull", {ColumnOf(rows, plan::kOriginColumn)})}));
    return RowsToRedo(placed, plan_, target_.dataset, target_.context);
  });
  if (!plan_.redo.window && replayed.empty()) return;
  remove([&](const PlanPtr& rows) {
    replayed.insert(replayed.begin(), QuarantineDetail(rows, "file"));
    const plan::ExprPtr is_read_again =
        plan_.redo.window ? MakeCall("isnotnull", {QuarantineDetail(rows, "text")})
                          : MakeCall("in", replayed);
    return plan::MakeFilter(rows, is_read_again);
  });
}

/// Where rows were edited, the flows may take some away, but give none that were not there.
void Redoing::GuardEdits() {
  Origins& edited = target_.state.edited;
  if (edited.empty()) return;
  if (target_.context.force) {
    for (const std::int64_t origin : plan_.redo.origins) edited.erase(origin);
    return;
  }
  const std::set<std::string> unstable = UnstableNames(plan_, target_);
  const auto comparable = [&](const PlanPtr& rows) {
    std::vector<plan::NamedExpr> columns = {{"origin", ColumnOf(rows, plan::kOriginColumn)}};
    std::string select = "origin";
    for (const Field& field : store_.metadata().schema) {
      if (unstable.contains(ToLower(field.name))) continue;
      columns.push_back({fmt::format("c{}", columns.size()), ColumnOf(rows, field.name)});
      select += ", " + cdc::Comparable(columns.back().name, field.type);
    }
    return InternalQuery(fmt::format("SELECT {} FROM t", select),
                         {{"t", plan::MakeProject(rows, columns)}});
  };
  // New rows of a source that has no origins cannot be told from returning ones.
  Origins guarded = edited;
  if (!plan_.redo.window && !origins_.contains(0)) guarded.erase(0);
  const PlanPtr returning =
      InternalQuery("SELECT * FROM new EXCEPT ALL SELECT * FROM old",
                    {{"new", comparable(sources::OfOrigins(store_.Scan(store_.added()), guarded))},
                     {"old", comparable(removed_.plan)}});
  if (const std::int64_t rows = CountRows(target_.engine(), returning); rows > 0) {
    RefuseRedo(target_.dataset,
               fmt::format("it would write {} that may undo an earlier DELETE or UPDATE of it",
                           Count(rows, "row")),
               "make that change in its sources too");
  }
}

}  // namespace weir::flows
