#pragma once

// What a table's own properties ask of its change before it may be released.

#include <optional>
#include <vector>

#include "flows/report.h"
#include "pipeline/graph.h"
#include "warehouse/publish.h"

namespace weir::update {

/// Throws kExpectationFailed if, over all of a table's `flows`, a rule was broken by a greater
/// share of the rows than its limit.
void RequireFailureRates(const pipeline::Graph& graph, const std::vector<flows::FlowReport>& flows);

/// Throws kConstraintViolated if the dataset's key is enforced, and is repeated or NULL anywhere in
/// `staged`. Of the files that were checked before, it reads those that a new key could be in.
void RequirePrimaryKey(const delta::Io& io, const pipeline::Dataset& dataset,
                       const warehouse::StagedTable& staged);

/// A kFeedLate error if the table `label` has missed `deadline`. `fed_at` is as in TableEntry.
std::optional<Error> FindLateFeed(const std::string& label, const pipeline::Deadline& deadline,
                                  Micros fed_at, const delta::Snapshot& rows, Micros now);

}  // namespace weir::update
