#include "flows/redo.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "flows/cdc/history.h"
#include "flows/quarantine.h"
#include "flows/removal.h"
#include "formats/input.h"
#include "plan/coercion.h"
#include "plan/fingerprint.h"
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

/// Whether a column would differ even if the same rows were written again.
bool IsUnstable(const Field& column, const TablePlan& plan, const pipeline::Dataset& dataset) {
  for (const sql::ColumnDefinition& declared : dataset.definition.columns) {
    if (EqualsIgnoreCase(declared.name.text, column.name) &&
        (declared.identity || declared.default_value)) {
      return true;
    }
  }
  const auto reads_clock = [](const FlowPlan& flow) {
    return !flow.queries.empty() && plan::IsVolatile(flow.queries.front().rows);
  };
  return column.name == cdc::kTakenColumn ||
         ((column.type.IsTimestamp() || column.type.Is(TypeKind::kDate)) &&
          std::ranges::any_of(plan.flows, reads_clock));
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
      if (!input.is_changing || is_followed || (keeps_latest && takes_changes && !is_edit))
        continue;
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
  for (const Input* input : plan.Inputs()) {
    for (const auto& [origin, path] : input->batch.unreadable) unreadable_.insert(origin);
  }
  if (!target.context.force) RequireReadable();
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

void Redoing::RequireReadable() const {
  std::vector<std::string> lost;
  for (const Input* input : plan_.Inputs()) {
    for (const auto& [origin, path] : input->batch.unreadable) {
      if (origins_.contains(origin)) lost.push_back(Printable(path));
    }
  }
  if (lost.empty()) return;
  RefuseRedo(target_.dataset,
             fmt::format("the window has rows of {} since removed or overwritten: {}",
                         Count(std::ssize(lost), "file"), ListNames(lost, 5)),
             "put them back, narrow the window");
}

/// Records that are kept as text cannot be placed in a window, and the flows set them all aside
/// again.
void Redoing::ClearQuarantine() {
  Origins spared = LoadedOnce(plan_);
  spared.insert(unreadable_.begin(), unreadable_.end());
  std::vector<plan::ExprPtr> replayed;
  for (const Input* input : plan_.Inputs()) {
    for (const std::string& path : input->batch.replayed)
      replayed.push_back(plan::StringLiteral(formats::FileUri(path)));
  }
  PartWriter& quarantine = target_.quarantine;
  const auto remove = [&](const PartWriter::Transform& pick) {
    const Materialized removed = RemoveRows(quarantine, pick);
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
    return sources::NotOfOrigins(plan::MakeFilter(rows, is_read_again), spared);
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
  const auto comparable = [&](const PlanPtr& rows) {
    std::vector<plan::NamedExpr> columns = {{"origin", ColumnOf(rows, plan::kOriginColumn)}};
    std::string select = "origin";
    for (const Field& field : store_.metadata().schema) {
      if (IsUnstable(field, plan_, target_.dataset)) continue;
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
