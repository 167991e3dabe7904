#pragma once

#include <functional>
#include <vector>

#include "pipeline/project.h"
#include "python/program.h"

namespace weir::update::support {

/// As python::TryFiles. Each DataFrame that a file asks about is among its statements, as a view.
void TryPython(const pipeline::Project& project, engine::Engine& engine,
               const std::vector<python::File>& files,
               const std::function<void(const python::File&, python::Trial)>& take);

}  // namespace weir::update::support
