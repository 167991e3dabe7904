#pragma once

#include <vector>

#include "pipeline/graph.h"

namespace weir::pipeline {

/// Parses the project's SQL files, and runs its Python files if it has any. Adds to `notices` what
/// it passes over.
Graph LoadGraph(storage::Storage& storage, const Project& project, Previewer& previewer,
                const TableLister& list_tables, std::vector<Notice>& notices);

/// What Python sees of the project.
python::Setup PythonSetup(const Project& project);

}  // namespace weir::pipeline
