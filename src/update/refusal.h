#pragma once

#include "flows/context.h"
#include "warehouse/tables.h"

namespace weir::update {

/// Whether `error` may refuse a change that a table cannot make while it keeps its rows.
bool RefusesChange(const Error& error);

/// Such an error of `dataset`, with the datasets that depend on what changes, and with the price of
/// a full refresh. `preview` has every table that could be prepared.
Error ExplainRefusal(const Error& error, const pipeline::Dataset& dataset,
                     const flows::Context& context, warehouse::Tables& preview);

}  // namespace weir::update
