#include "flows/table_update.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "flows/append_flow.h"
#include "flows/part_writer.h"
#include "flows/quarantine.h"
#include "flows/streaming.h"

namespace weir::flows {
namespace {

using sql::DatasetKind;
using warehouse::kQuarantine;
using warehouse::kRows;
using warehouse::StagedTable;

warehouse::ViewDefinition ViewDefinitionOf(const pipeline::Dataset& view) {
  warehouse::ViewDefinition definition{
      .query = std::get<sql::QueryFlow>(view.flows.at(0).body.work).text,
      .defaults = view.defaults};
  for (const sql::ColumnDefinition& column : view.definition.columns) {
    definition.columns.push_back(column.name.text);
  }
  return definition;
}

}  // namespace

TableUpdate::TableUpdate(const Context& context, const pipeline::Dataset& dataset,
                         bool full_refresh)
    : context_(context), dataset_(dataset), from_scratch_(full_refresh) {}

void TableUpdate::Prepare(warehouse::Tables& tables, warehouse::Tables& preview) {
  if (!dataset_.Is(DatasetKind::kTemporaryView)) Claim(tables);
  if (!dataset_.HasRows()) {
    Progress none;
    const plan::PlanPtr view = Inputs(context_, preview, none).ResolveView(dataset_);
    schema_ = VisibleSchema(*view);
    if (dataset_.Is(DatasetKind::kTemporaryView) || !IsStreaming(view)) return;
    throw Error(codes::kInvalidDefinition, dataset_.location(),
                {.cause = fmt::format("the published view '{}' reads a stream", dataset_.label),
                 .remedy = "remove STREAM, or make it a TEMPORARY VIEW"});
  }

  TakeInOutsideCommits(tables);
  if (base_ && !from_scratch_) state_ = ReadState(tables.warehouse(), *base_);
  if (base_ && from_scratch_ && !context_.force &&
      base_->kind == warehouse::TableKind::kStreamingTable) {
    former_state_ = ReadState(tables.warehouse(), *base_);
  }
  if (changed_outside_ && dataset_.Is(DatasetKind::kMaterializedView)) state_ = {};
  planner_ = std::make_unique<TablePlanner>(context_, dataset_, state_,
                                            from_scratch_ ? &former_state_ : nullptr);
  const TablePlan plan = planner_->Plan(preview);
  Describe(plan);

  PartWriter rows = Begin(preview, kRows);
  PartWriter quarantine = Begin(preview, kQuarantine);
  Reshape(plan, rows, quarantine);
  for (const auto& [part, writer] : {std::pair{kRows, &rows}, {kQuarantine, &quarantine}}) {
    if (!writer->HasChanges()) continue;
    preview.Stage(dataset_.stored_name, part, writer->Finish(Operation(rows), 0));
  }
}

std::optional<StagedTable> TableUpdate::Run(warehouse::Tables& tables,
                                            const std::function<void()>& before_change) {
  if (dataset_.Is(DatasetKind::kTemporaryView)) return std::nullopt;
  if (dataset_.Is(DatasetKind::kView)) return StageView();

  const TablePlan plan = planner_->Plan(tables);
  Describe(plan);
  PartWriter rows = Begin(tables, kRows);
  PartWriter quarantine = Begin(tables, kQuarantine);
  Reshape(plan, rows, quarantine);
  TableState next = state_;
  for (const FlowPlan& flow : plan.flows) next.flows[flow.flow->name] = flow.next;

  const bool has_work = std::any_of(plan.flows.begin(), plan.flows.end(),
                                    [](const FlowPlan& flow) { return flow.has_work; });
  if (!has_work && !rows.HasChanges() && next == state_ && !changed_outside_ && !from_scratch_ &&
      base_ && base_->owner == context_.project.name) {
    return std::nullopt;
  }

  before_change();
  rows.RewriteWidened();
  quarantine.RewriteWidened();
  StagedTable staged = NewEntry();
  const FlowTarget target{context_, dataset_, tables, *planner_, rows, quarantine, next, progress_};
  for (std::size_t i = 0; i < plan.flows.size(); ++i) {
    const FlowPlan& flow = plan.flows[i];
    if (flow.has_work) RunAppendFlow(flow, target, reports_[i]);
    for (const Input& input : flow.inputs) {
      if (!flow.next.positions.contains(input.key)) continue;
      staged.state_files.insert(input.batch.new_attachments.begin(),
                                input.batch.new_attachments.end());
    }
  }

  staged.state_files[warehouse::StateFileName(staged.entry.state)] = EncodeState(next);
  for (const auto& [part, writer] : {std::pair{kRows, &rows}, {kQuarantine, &quarantine}}) {
    if (writer != &rows && !writer->HasChanges()) {
      if (!writer->Exists()) staged.entry.parts.erase(part);
      continue;
    }
    const warehouse::ViewPtr view = writer->Finish(Operation(rows), staged.entry.state);
    staged.parts[part] = view;
    staged.entry.parts[part] = {view->snapshot.version, view->unlogged.back().id};
    tables.Stage(dataset_.stored_name, part, view);
  }
  return staged;
}

void TableUpdate::Claim(warehouse::Tables& tables) {
  const std::string& pipeline = context_.project.name;
  const warehouse::TableEntry* entry = tables.release().Find(dataset_.stored_name);
  if (entry == nullptr) {
    const warehouse::ViewPtr stranger = tables.Part(dataset_.stored_name, kRows);
    if (!stranger->snapshot.Exists()) return;
    throw Error(codes::kNotOwner, dataset_.location(),
                {.cause = fmt::format("{} holds a Delta table that no pipeline of this warehouse "
                                      "released",
                                      stranger->snapshot.root),
                 .remedy = "give this table another name, or move that one away"});
  }
  base_ = *entry;
  if (entry->owner != pipeline && dataset_.properties.claimed_owner != pipeline) {
    throw Error(codes::kNotOwner, dataset_.location(),
                {.cause = fmt::format("'{}' belongs to the pipeline '{}'", dataset_.label,
                                      Printable(entry->owner)),
                 .remedy = fmt::format("give it another name, or take it over with the table "
                                       "property pipelines.pipelineId = '{}'",
                                       pipeline)});
  }
  if (entry->kind == KindOf(dataset_)) return;
  if (entry->kind == warehouse::TableKind::kStreamingTable && !from_scratch_) {
    throw NeedsFullRefresh(dataset_, dataset_.location(),
                           "it becomes a " + KindName(KindOf(dataset_)));
  }
  // A view can always be computed again, so nothing is lost.
  from_scratch_ = true;
}

void TableUpdate::TakeInOutsideCommits(warehouse::Tables& tables) {
  if (!base_) return;
  const delta::Io& io = tables.warehouse().io();
  for (const auto& [part, released] : base_->parts) {
    const std::string folder = tables.warehouse().PartFolder(base_->name, part);
    const delta::Version logged = delta::LatestVersion(io, folder);
    // A full refresh starts from whatever the log has, so that it can mend any table.
    if (logged <= released.version && !from_scratch_) continue;
    changed_outside_ = true;
    tables.Stage(base_->name, part,
                 std::make_shared<delta::TableView>(delta::LoadSnapshot(io, folder, logged)));
  }
}

void TableUpdate::Describe(const TablePlan& plan) {
  schema_ = plan.shape.schema;
  reports_.clear();
  for (const FlowPlan& flow : plan.flows) {
    FlowReport& report = reports_.emplace_back(FlowReport{
        .name = flow.flow->name,
        .type = dataset_.Is(DatasetKind::kMaterializedView) ? "MATERIALIZED_VIEW" : "APPEND",
        .once = flow.flow->body.once,
        .reason = flow.reason,
        .schema = flow.next.schema});
    for (const Input& input : flow.inputs) {
      report.inputs.push_back(input.label);
      report.notices.insert(report.notices.end(), input.batch.notices.begin(),
                            input.batch.notices.end());
    }
  }
}

PartWriter TableUpdate::Begin(warehouse::Tables& tables, const char* part) const {
  return {tables.warehouse().io(), tables.Part(dataset_.stored_name, part),
          FilePrefix(base_, context_.update_id), context_.now};
}

void TableUpdate::Reshape(const TablePlan& plan, PartWriter& rows, PartWriter& quarantine) const {
  if (plan.replaces_rows) {
    rows.Clear();
    quarantine.Clear();
  }
  try {
    rows.Reshape(plan.shape);
  } catch (const Error& error) {
    throw error.OrAt(dataset_.location());
  }
  if (quarantine.Exists()) quarantine.Reshape({.schema = QuarantineSchema(plan.shape.schema)});
}

StagedTable TableUpdate::NewEntry() const {
  StagedTable staged{.base = base_, .entry = base_.value_or(warehouse::TableEntry{})};
  staged.entry.name = dataset_.stored_name;
  staged.entry.kind = KindOf(dataset_);
  staged.entry.owner = context_.project.name;
  staged.entry.view = {};
  // From the clock, so that an update never meets the state file of one that was killed.
  staged.entry.state = std::max(staged.entry.state + 1, context_.now);
  return staged;
}

std::optional<StagedTable> TableUpdate::StageView() const {
  StagedTable staged = NewEntry();
  staged.entry.view = ViewDefinitionOf(dataset_);
  if (base_ && base_->view == staged.entry.view && base_->owner == staged.entry.owner) {
    return std::nullopt;
  }
  return staged;
}

std::string TableUpdate::Operation(const PartWriter& rows) const {
  if (!rows.base().Exists()) return "CREATE TABLE AS SELECT";
  if (from_scratch_) return std::string(delta::kFullRefreshOperation);
  return dataset_.Is(DatasetKind::kMaterializedView) ? "WRITE" : "STREAMING UPDATE";
}

warehouse::TableKind KindOf(const pipeline::Dataset& dataset) {
  using enum warehouse::TableKind;
  if (dataset.Is(DatasetKind::kStreamingTable)) return kStreamingTable;
  return dataset.Is(DatasetKind::kMaterializedView) ? kMaterializedView : kView;
}

}  // namespace weir::flows
