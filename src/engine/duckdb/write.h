#pragma once

#include <string>

#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

/// Engine::Write. Dropped and rejected rows become files in `scratch_folder`.
WriteResult CheckAndWrite(Execution& execution, const WriteRequest& request,
                          const std::string& scratch_folder);

}  // namespace weir::engine::duck
