#pragma once

// What calls mean with ANSI mode off. Casts and common types are in plan/coercion.h.

#include <cstddef>
#include <vector>

#include "plan/functions/table.h"

namespace weir::plan::functions {

/// What stands for a resolved Call or AggregateCall: itself, or one that gives NULL or wraps around
/// where it would fail.
ExprPtr LegacyCall(const ExprPtr& call);
ExprPtr LegacyAggregate(const ExprPtr& call);

/// The order in which the arguments at `indexes` are widened to one type. With ANSI mode off text
/// goes first, since it takes in types that have no other in common.
std::vector<std::size_t> TextFirst(const Binding& call, std::vector<std::size_t> indexes);

/// Casts text to the type that it is compared with, and a BOOLEAN to the number that it may equal.
void CoerceLegacyComparison(Binding& call);

}  // namespace weir::plan::functions
