#pragma once

#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

/// Renders an expression that is an AggregateCall or a WindowCall.
Sql RenderAggregate(const plan::Expr& expr, RenderContext& context);

}  // namespace weir::engine::duck::functions
