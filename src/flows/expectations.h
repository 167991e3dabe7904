#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "flows/context.h"
#include "flows/report.h"

namespace weir::flows {

/// The dataset's expectations, in order, over `columns`.
std::vector<engine::Rule> ResolveExpectations(const pipeline::Dataset& dataset,
                                              const std::vector<plan::Column>& columns,
                                              const Context& context);

/// Adds what a write counted to `report`, and throws if a row broke a rule that fails the update.
/// The request's rules, if any, are the dataset's expectations and then any constraints of its
/// columns.
void AccountFor(const pipeline::Dataset& dataset, const engine::WriteRequest& request,
                const engine::WriteResult& result, FlowReport& report);

/// Each rule's counts over all of `flows`.
std::vector<warehouse::RuleCount> SumRules(const std::vector<FlowReport>& flows);

/// `id = 8, name = "a"`, for a message.
std::string ShowRow(const Row& row, const std::vector<plan::Column>& columns);

}  // namespace weir::flows
