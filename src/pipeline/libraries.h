#pragma once

#include <memory>
#include <vector>

#include "pipeline/project.h"

namespace weir::pipeline {

/// The source files that the project's `libraries` name, each once, in order of path. Throws
/// kInvalidProject for a path that matches nothing, and kUnsupported for Python.
std::vector<std::shared_ptr<const SourceFile>> ReadLibraries(storage::Storage& storage,
                                                             const Project& project);

}  // namespace weir::pipeline
