#pragma once

#include <memory>
#include <vector>

#include "pipeline/graph.h"

namespace weir::pipeline {

/// Gives each of the graph's `datasets` its queries, its kind and its dependencies, and checks its
/// definition. A function that asks about another dataset has that one linked first.
void LinkDatasets(const Graph& graph, const std::vector<std::unique_ptr<Dataset>>& datasets,
                  Previewer* previewer);

}  // namespace weir::pipeline
