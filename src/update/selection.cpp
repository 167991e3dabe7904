#include "update/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace weir::update {
namespace {

using pipeline::Dataset;
using sql::DatasetKind;

const Dataset& Named(const pipeline::Graph& graph, const warehouse::Namespace& defaults,
                     const sql::Name& name) {
  const Dataset& dataset = graph.Get(name, defaults);
  if (!dataset.Is(DatasetKind::kTemporaryView)) return dataset;
  throw Error(codes::kUnknownTable,
              {.cause = fmt::format("'{}' is a temporary view, which holds no rows", dataset.label),
               .remedy = "name the tables that read it"});
}

bool MayReset(const Dataset& dataset) {
  return dataset.properties.reset_allowed || !dataset.Is(DatasetKind::kStreamingTable);
}

void RequireOwnFlows(const Dataset& table, const Location& location) {
  if (!table.source) return;
  throw Error(
      codes::kCannotRepair, location,
      {.cause =
           fmt::format("'{}' is a copy of its source, which gives no change twice", table.label),
       .remedy = fmt::format("`weir run --full-refresh {}` compares it with the source, and "
                             "corrects what differs",
                             table.label)});
}

void ResetCheckpoint(const pipeline::Graph& graph, const warehouse::Namespace& defaults,
                     const std::string& text, Selection& selection) {
  const std::string wanted = Qualify(NameIn(text), defaults).ToString();
  std::vector<std::string> known;
  for (const Dataset* dataset : graph.datasets()) {
    if (!dataset->Is(DatasetKind::kStreamingTable)) continue;
    for (const pipeline::Flow& flow : dataset->flows) {
      known.push_back(flow.name);
      if (flow.name != wanted) continue;
      RequireOwnFlows(*dataset, {});
      selection.chosen[dataset].reset_flows.insert(flow.name);
      return;
    }
  }
  throw Error(codes::kUnknownTable,
              {.cause = fmt::format("no streaming table has a flow '{}'", Printable(wanted)),
               .remedy = DidYouMean(wanted, known, "the flows are " + ListNames(known))});
}

/// A temporary view passes a stream on, whether or not its reader says STREAM again. An ingested
/// table is refreshed by a difference, which its readers follow.
void SpreadFullRefresh(const pipeline::Graph& graph, Selection& selection) {
  std::map<const Dataset*, bool> restarts;
  for (const Dataset* dataset : graph.datasets()) {
    const bool stream_restarts = std::any_of(
        dataset->dependencies.begin(), dataset->dependencies.end(), [&](const auto& input) {
          return restarts[input.dataset] && (input.stream || !input.dataset->HasRows());
        });
    if (stream_restarts && dataset->HasRows() && MayReset(*dataset))
      selection.chosen[dataset].is_full = true;
    const auto chosen = selection.chosen.find(dataset);
    restarts[dataset] = dataset->HasRows() ? chosen != selection.chosen.end() &&
                                                 chosen->second.is_full && !dataset->source
                                           : stream_restarts;
  }
}

std::optional<Dataset> FindInactive(const pipeline::Graph& graph, const pipeline::Project& project,
                                    const sql::Name& name, const warehouse::Release& release) {
  if (graph.Find(name, project.defaults) != nullptr) return std::nullopt;
  const warehouse::TableName plain = Qualify(name, project.defaults);
  const warehouse::TableEntry* entry = release.Find(PrivateName(project.name, plain));
  if (entry == nullptr) entry = release.Find(plain);
  if (entry == nullptr || entry->kind == warehouse::TableKind::kView) return std::nullopt;
  const bool streams = entry->kind == warehouse::TableKind::kStreamingTable;
  return Dataset{.name = plain,
                 .stored_name = entry->name,
                 .label = plain.ShortIn(project.defaults),
                 .definition = {.kind = streams ? DatasetKind::kStreamingTable
                                                : DatasetKind::kMaterializedView},
                 .defaults = project.defaults};
}

const Dataset& RepairedTable(const pipeline::Graph& graph, const pipeline::Project& project,
                             const flows::Repair& repair, const warehouse::Release& release) {
  const sql::Name& name = repair.edit.table;
  const Dataset& table = Named(graph, project.defaults, name);
  if (repair.kind != flows::Repair::Kind::kEdit) RequireOwnFlows(table, name.location);
  const bool edits_rows = repair.kind == flows::Repair::Kind::kEdit && !repair.edit.of_quarantine;
  if (!table.HasRows() || (edits_rows && !table.Is(DatasetKind::kStreamingTable))) {
    throw Error(codes::kCannotRepair, name.location,
                {.cause = fmt::format("'{}' is a view, whose rows are its query's", table.label),
                 .remedy = "change the streaming tables that it reads, and it follows"});
  }
  if (release.Find(table.stored_name) != nullptr) return table;
  throw Error(codes::kCannotRepair, name.location,
              {.cause = fmt::format("the table '{}' has not been built yet", table.label),
               .remedy = "use `weir run`"});
}

/// The published tables that the repair may reach. Which ones read a file shows only later.
Selection SelectForRepair(const pipeline::Graph& graph, const pipeline::Project& project,
                          const flows::Repair& repair, const warehouse::Release& release) {
  Selection selection;
  if (repair.kind == flows::Repair::Kind::kEdit) {
    selection.inactive = FindInactive(graph, project, repair.edit.table, release);
    if (selection.inactive) return selection;
  }
  const bool replays = repair.kind == flows::Repair::Kind::kReplay;
  const Dataset* target = replays ? nullptr : &RepairedTable(graph, project, repair, release);
  std::set<const Dataset*> reached;
  for (const Dataset* dataset : graph.datasets()) {
    const auto is_reached = [&](const auto& input) { return reached.contains(input.dataset); };
    if (!replays && dataset != target && std::ranges::none_of(dataset->dependencies, is_reached))
      continue;
    reached.insert(dataset);
    if (dataset->HasRows() && release.Find(dataset->stored_name) != nullptr)
      selection.chosen[dataset] = {.is_repaired = dataset == target};
  }
  return selection;
}

}  // namespace

Selection Select(const pipeline::Graph& graph, const pipeline::Project& project,
                 const UpdateOptions& options, const warehouse::Release& release) {
  if (options.repair) return SelectForRepair(graph, project, *options.repair, release);
  Selection selection;
  if (options.refresh.empty() && options.full_refresh.empty()) {
    for (const Dataset* dataset : graph.datasets()) {
      selection.chosen[dataset].is_full = options.full_refresh_all && MayReset(*dataset);
    }
  }
  for (const std::string& name : options.refresh) {
    selection.chosen[&Named(graph, project.defaults, NameIn(name))];
  }
  for (const std::string& name : options.full_refresh) {
    const sql::Name table = NameIn(name);
    const Dataset& dataset = Named(graph, project.defaults, table);
    if (!MayReset(dataset) && !dataset.source) {
      throw Error(codes::kWouldLoseData, dataset.location(),
                  {.cause = fmt::format("'{}' has pipelines.reset.allowed = false", dataset.label),
                   .remedy = "remove that property if its rows may really be replaced"});
    }
    selection.chosen[&dataset].is_full = true;
  }
  for (const std::string& flow : options.reset_checkpoints)
    ResetCheckpoint(graph, project.defaults, flow, selection);
  SpreadFullRefresh(graph, selection);
  return selection;
}

sql::Name NameIn(const std::string& text) {
  if (text.find('`') != std::string::npos) return sql::ParseName(text, {});
  return {.parts = Split(Trim(text), '.')};
}

}  // namespace weir::update
