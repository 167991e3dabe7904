#include "update/downstream.h"

#include <fmt/format.h>

#include "base/text.h"
#include "flows/state.h"
#include "sql/parser.h"
#include "sql/references.h"
#include "update/attempt.h"

namespace weir::update {
namespace {

using TableNames = std::set<warehouse::TableName>;

TableNames InputsOfView(const warehouse::ViewDefinition& view) {
  TableNames inputs;
  for (const auto& reference : sql::FindReferences(sql::ParseQuery(view.query, {}))) {
    if (!pipeline::IsPathName(reference.name))
      inputs.insert(Qualify(reference.name, view.defaults));
  }
  return inputs;
}

/// An input's key has the table's name, unless it is read by a path, which is relative to a project
/// that is not at hand. Then its position has the table's id.
bool IsPositionIn(const warehouse::TableEntry& table, const std::string& key,
                  const sources::Position& position, warehouse::Tables& tables) {
  const auto has = [](const std::string& text, const std::string& part) {
    return !part.empty() && text.find(part) != std::string::npos;
  };
  const std::string name = table.name.ToString();
  if (has(key, fmt::format(" {} #", name)) || has(key, fmt::format(" quarantine({}) #", name)))
    return true;
  return has(key, " delta.`") &&
         has(position.json, tables.Part(table.name, warehouse::kRows)->snapshot.metadata.id);
}

TableNames InputsOfTable(const warehouse::TableEntry& reader, warehouse::Tables& tables) {
  TableNames inputs;
  for (const auto& [flow, state] : flows::ReadState(tables.warehouse(), reader).flows) {
    if (state.finished) continue;
    for (const auto& [key, position] : state.positions) {
      for (const auto& [name, entry] : tables.release().tables) {
        if (IsPositionIn(entry, key, position, tables)) inputs.insert(name);
      }
    }
  }
  return inputs;
}

}  // namespace

Downstream::Downstream(const pipeline::Project& project, const pipeline::Graph& graph,
                       warehouse::Tables& tables) {
  // A temporary view stands for what it reads.
  std::map<const pipeline::Dataset*, TableNames> stands_for;
  for (const pipeline::Dataset* dataset : graph.datasets()) {
    TableNames inputs;
    for (const pipeline::Dependency& input : dataset->dependencies)
      inputs.insert(stands_for[input.dataset].begin(), stands_for[input.dataset].end());
    if (dataset->Is(sql::DatasetKind::kTemporaryView)) {
      stands_for[dataset] = std::move(inputs);
      continue;
    }
    stands_for[dataset] = {dataset->stored_name};
    readers_.push_back(
        {dataset->stored_name, {dataset->label, dataset->name.ToString(), project.name}});
    for (const warehouse::TableName& input : inputs) read_by_[input].insert(dataset->stored_name);
  }

  for (const auto& [name, entry] : tables.release().tables) {
    if (entry.owner == project.name) continue;
    readers_.push_back({name, {name.ShortIn(project.defaults), name.ToString(), entry.owner}});
    const auto error = Attempt([&] {
      const bool is_view = entry.kind == warehouse::TableKind::kView;
      for (const auto& input : is_view ? InputsOfView(entry.view) : InputsOfTable(entry, tables))
        read_by_[input].insert(name);
    });
    if (!error) continue;
    notices_.push_back(
        {Notice::Level::kWarning, fmt::format("it is not known what '{}' reads: {}",
                                              readers_.back().shown.label, error->cause())});
  }
}

std::vector<Dependent> Downstream::Of(const warehouse::TableName& table) const {
  TableNames reached;
  std::vector<warehouse::TableName> unvisited = {table};
  while (!unvisited.empty()) {
    const auto found = read_by_.find(unvisited.back());
    unvisited.pop_back();
    if (found == read_by_.end()) continue;
    for (const warehouse::TableName& reader : found->second) {
      if (reader != table && reached.insert(reader).second) unvisited.push_back(reader);
    }
  }
  std::vector<Dependent> dependents;
  for (const Reader& reader : readers_) {
    if (reached.erase(reader.name) > 0) dependents.push_back(reader.shown);
  }
  return dependents;
}

std::string ListDependents(const std::vector<Dependent>& dependents, const std::string& own) {
  std::vector<std::string> labels;
  labels.reserve(dependents.size());
  for (const Dependent& each : dependents) {
    labels.push_back(each.pipeline == own
                         ? each.label
                         : fmt::format("{} (pipeline {})", each.label, Printable(each.pipeline)));
  }
  return ListNames(labels);
}

}  // namespace weir::update
