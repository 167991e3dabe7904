#pragma once

// What it means for a plan to read a stream.

#include <string>
#include <string_view>
#include <unordered_set>

#include "plan/plan.h"

namespace weir::flows {

using Streams = std::unordered_set<const plan::Plan*>;

/// The nodes that have a streaming scan at or below them, subqueries aside.
Streams FindStreams(const plan::PlanPtr& root);

bool IsStreaming(const plan::PlanPtr& plan);

/// Whether the node's rows depend on those of earlier updates.
bool KeepsState(const plan::Plan& node, const Streams& streams);
/// Whether those of any node of `plan` do.
bool KeepsState(const plan::PlanPtr& plan);

/// Throws kUnsupported.
[[noreturn]] void RefuseOnStream(const Location& location, std::string_view what,
                                 std::string remedy);

/// Refuses a node that has one of `streams` as a subquery.
void RequireStaticSubqueries(const plan::Plan& node, const Streams& streams);

/// Refuses a node that keeps no state, and whose rows would depend on how `streams` are cut into
/// updates.
void RequireRowByRow(const plan::Plan& node, const Streams& streams);

/// Refuses a join of two streams of a kind that no watermark allows. Any other node passes.
void RequireJoinableStreams(const plan::Plan& node);

Error ViewReadsStream(std::string_view view, const Location& location);

/// The plan's columns and then, hidden, plan::kOriginColumn: the origin of the input row that each
/// row was made from, or NULL. Of a join, the streaming side counts, or else the left one.
/// The rows of a plan that keeps state have none.
plan::PlanPtr WithOrigin(const plan::PlanPtr& plan);

}  // namespace weir::flows
