#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/project.h"

namespace weir::pipeline {

/// The source files that the project's `libraries` name, each once, in order of path. Throws
/// kInvalidProject for a path that matches nothing, and kUnsupported for Python.
std::vector<std::shared_ptr<const SourceFile>> ReadLibraries(storage::Storage& storage,
                                                             const Project& project);

/// The absolute paths of these files, and of the source files in these folders. No name is a
/// pattern. Throws kPathNotFound.
std::vector<std::string> SourcesAt(storage::Storage& storage, const Project& project,
                                   const std::vector<std::string>& paths);

/// Throws kUnsupported for Python.
std::shared_ptr<const SourceFile> ReadSource(storage::Storage& storage, const Project& project,
                                             const std::string& path);

/// An absolute path as errors show it.
std::string ShownPath(const Project& project, const std::string& path);

}  // namespace weir::pipeline
