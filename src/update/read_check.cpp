#include "update/read_check.h"

#include <fmt/format.h>

namespace weir::update {
namespace {

using pipeline::Dataset;

bool IsOrFollows(const Dataset& reader, const Dataset* input) {
  std::set<const Dataset*> seen = {&reader};
  std::vector<const Dataset*> unvisited = {&reader};
  while (!unvisited.empty() && !seen.contains(input)) {
    const Dataset* dataset = unvisited.back();
    unvisited.pop_back();
    for (const pipeline::Dependency& dependency : dataset->dependencies) {
      if (seen.insert(dependency.dataset).second) unvisited.push_back(dependency.dataset);
    }
  }
  return seen.contains(input);
}

}  // namespace

ReadCheck::ReadCheck(const pipeline::Project& project, const pipeline::Graph& graph,
                     const warehouse::Tables& tables) {
  const auto folder_of = [&](const warehouse::TableName& name) {
    return tables.warehouse().PartFolder(name, warehouse::kRows);
  };
  for (const auto& [name, entry] : tables.release().tables) {
    if (entry.owner == project.name) inactive_[folder_of(name)] = name.ShortIn(project.defaults);
  }
  for (const Dataset* dataset : graph.datasets()) {
    if (dataset->Is(sql::DatasetKind::kTemporaryView)) continue;
    inactive_.erase(folder_of(dataset->stored_name));
    defined_[folder_of(dataset->stored_name)] = dataset;
  }
}

std::vector<Notice> ReadCheck::Check(const Dataset& reader,
                                     const std::set<std::string>& folders) const {
  std::vector<Notice> notices;
  for (const std::string& folder : folders) {
    if (const auto found = inactive_.find(folder); found != inactive_.end()) {
      notices.push_back({Notice::Level::kWarning,
                         fmt::format("{}: it reads '{}', which the pipeline no longer defines or "
                                     "updates",
                                     reader.label, found->second)});
    }
    const auto found = defined_.find(folder);
    if (found == defined_.end() || IsOrFollows(reader, found->second)) continue;
    throw Error(
        codes::kInvalidDefinition, reader.location(),
        {.cause = fmt::format("'{}' reads '{}' by a path, a computed name or a view from "
                              "outside the pipeline, so their order is not known",
                              reader.label, found->second->label),
         .remedy = fmt::format("read it by its name, as in FROM {}", found->second->label)});
  }
  return notices;
}

}  // namespace weir::update
