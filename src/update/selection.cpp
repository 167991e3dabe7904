#include "update/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace weir::update {
namespace {

using pipeline::Dataset;

/// On a command line, where backticks mean something else, a name such as my-table needs none.
sql::Name NameIn(const std::string& text) {
  if (text.find('`') != std::string::npos) return sql::ParseName(text, {});
  return {.parts = Split(Trim(text), '.')};
}

const Dataset& Named(const pipeline::Graph& graph, const warehouse::Namespace& defaults,
                     const std::string& text) {
  const Dataset& dataset = graph.Get(NameIn(text), defaults);
  if (!dataset.Is(sql::DatasetKind::kTemporaryView)) return dataset;
  throw Error(codes::kUnknownTable,
              {.cause = fmt::format("'{}' is a temporary view, which holds no rows", dataset.label),
               .remedy = "refresh the tables that read it"});
}

bool MayReset(const Dataset& dataset) {
  return dataset.properties.reset_allowed || !dataset.Is(sql::DatasetKind::kStreamingTable);
}

}  // namespace

std::map<const Dataset*, Refresh> Select(const pipeline::Graph& graph,
                                         const warehouse::Namespace& defaults,
                                         const UpdateOptions& options) {
  std::map<const Dataset*, Refresh> chosen;
  const bool is_selective = !options.refresh.empty() || !options.full_refresh.empty();
  for (const Dataset* dataset : graph.datasets()) {
    chosen[dataset] = is_selective ? Refresh::kNone : Refresh::kNormal;
    if (options.full_refresh_all && MayReset(*dataset)) chosen[dataset] = Refresh::kFull;
  }
  for (const std::string& name : options.refresh) {
    chosen[&Named(graph, defaults, name)] = Refresh::kNormal;
  }
  for (const std::string& name : options.full_refresh) {
    const Dataset& dataset = Named(graph, defaults, name);
    if (!MayReset(dataset)) {
      throw Error(codes::kWouldLoseData, dataset.location(),
                  {.cause = fmt::format("'{}' has pipelines.reset.allowed = false", dataset.label),
                   .remedy = "remove that property if its rows may really be replaced"});
    }
    chosen[&dataset] = Refresh::kFull;
  }

  // A temporary view passes a stream on, whether or not its reader says STREAM again.
  std::map<const Dataset*, bool> restarts;
  for (const Dataset* dataset : graph.datasets()) {
    const bool stream_restarts = std::any_of(
        dataset->dependencies.begin(), dataset->dependencies.end(), [&](const auto& input) {
          return restarts[input.dataset] && (input.stream || !input.dataset->HasRows());
        });
    if (stream_restarts && dataset->HasRows() && MayReset(*dataset))
      chosen[dataset] = Refresh::kFull;
    restarts[dataset] = dataset->HasRows() ? chosen[dataset] == Refresh::kFull : stream_restarts;
  }
  return chosen;
}

}  // namespace weir::update
