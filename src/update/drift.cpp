#include "update/drift.h"

#include <algorithm>
#include <set>

#include "base/ids.h"
#include "flows/ingest/copy_flow.h"
#include "flows/ingest/link.h"
#include "update/attempt.h"
#include "update/planner.h"

namespace weir::update {
namespace {

using flows::ingest::CopyPlan;
using flows::ingest::Need;

std::string ActionOn(const CopyPlan& plan) {
  if (plan.IsPutOff()) return "wait";
  if (plan.survey.need == Need::kFirstLoad) return "first load";
  if (plan.survey.need == Need::kChanges) return "follow";
  return plan.survey.need == Need::kBackfill ? "backfill" : "refresh";
}

TableDrift DriftOf(Planner& planner, const Task& task) {
  const pipeline::Dataset& dataset = *task.dataset;
  TableDrift table{.label = dataset.label,
                   .name = dataset.name.ToString(),
                   .source = dataset.source->request.id.ToString(),
                   .action = "fail",
                   .error = task.report.error};
  if (table.error) {
    Attempt([&] {
      table.changes =
          flows::ingest::PlanCopy(planner.context(), dataset, planner.tables(), {}).survey.drift;
    });
    return table;
  }
  const CopyPlan& plan = task.update->plan().flows.front().delivery->plan;
  table.action = ActionOn(plan);
  table.changes = plan.survey.drift;
  if (plan.survey.need == Need::kFirstLoad)
    table.changes.insert(table.changes.begin(), {"new", "", "it has not been copied yet"});
  return table;
}

}  // namespace

DriftReport FindDrift(const Workspace& workspace, Observer& observer) {
  const pipeline::Project& project = workspace.project();
  if (!project.ingestion) {
    throw Error(codes::kInvalidProject,
                {.cause = "the project has no ingestion_definition, so no source can drift",
                 .remedy = "`weir plan` shows how the columns of other tables would change"});
  }
  const UpdateOptions options{.dry_run = true};
  const warehouse::Author author{project.name, NewUuid(), Now()};
  Planner planner(workspace, options, author, observer);
  flows::ingest::Link earlier(project, workspace.warehouse(), nullptr);
  const std::vector<pipeline::IngestedTable> last_listed = ExpandSchemas(
      *project.ingestion, [&](const auto& schema) { return earlier.LastListed(schema); });
  planner.Load();
  (void)planner.Prepare();
  const Downstream downstream(project, *planner.context().graph, planner.tables());

  DriftReport report;
  std::set<std::string> reached;
  for (const Task& task : planner.tasks()) {
    if (!task.dataset->source) {
      const bool is_reached = reached.contains(task.report.name) || !task.dataset->HasRows();
      if (task.report.error && is_reached && !report.tables.empty())
        report.broken.push_back({task.report.label, *task.report.error});
      continue;
    }
    ++report.compared;
    TableDrift table = DriftOf(planner, task);
    if (table.changes.empty() && !table.error) continue;
    table.downstream = downstream.Of(task.dataset->stored_name);
    for (const Dependent& dependent : table.downstream) reached.insert(dependent.name);
    report.tables.push_back(std::move(table));
  }
  const auto& defined = planner.tasks();
  for (const auto& [name, entry] : planner.tables().release().tables) {
    const auto is_it = [&](const Task& task) { return task.dataset->stored_name == name; };
    if (entry.owner != project.name || std::ranges::any_of(defined, is_it)) continue;
    const auto& properties =
        planner.tables().Part(name, warehouse::kRows)->snapshot.metadata.configuration;
    const auto source = properties.find(pipeline::kSourceProperty);
    const auto was_listed = [&](const pipeline::IngestedTable& table) {
      return table.request.id.ToString() == source->second;
    };
    if (source == properties.end() || std::ranges::none_of(last_listed, was_listed)) continue;
    report.tables.push_back({.label = name.ShortIn(project.defaults),
                             .name = name.ToString(),
                             .source = source->second,
                             .changes = {{"gone", "", "the source no longer has it"}},
                             .action = "keep",
                             .downstream = downstream.Of(name)});
  }
  return report;
}

}  // namespace weir::update
