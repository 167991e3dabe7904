#pragma once

#include "base/options.h"
#include "engine/duckdb/functions/table.h"
#include "plan/functions/text_arguments.h"

namespace weir::engine::duck::functions {

/// The options that are the last argument of a function on JSON, CSV or XML text.
inline Options TextOptionsOf(const Rendering& call) {
  return plan::functions::OptionsIn(call.Constant(call.size() - 1).value_or(Value{}),
                                    call.expr().location);
}

}  // namespace weir::engine::duck::functions
