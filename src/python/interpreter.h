#pragma once

#include <string>
#include <vector>

#include "python/setup.h"

namespace weir::python {

/// The program and the arguments that start launch.py in `role`. The interpreter is the first of:
/// $WEIR_PYTHON; the project's; that of $VIRTUAL_ENV or of the project's .venv, if it has PySpark;
/// and weir's own, which then sees the packages of those environments too. Throws
/// kPythonUnavailable.
std::vector<std::string> LaunchCommand(const Setup& setup, const std::string& role);

}  // namespace weir::python
