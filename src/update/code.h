#pragma once

#include <memory>

#include "pipeline/graph.h"
#include "update/update.h"

namespace weir::update {

/// Reads the pipeline's files, and runs those in Python. Tells `observer`, if there is one, what it
/// passes over. The graph may outlive the workspace.
std::shared_ptr<const pipeline::Graph> LoadCode(const Workspace& workspace,
                                                Observer* observer = nullptr);

}  // namespace weir::update
