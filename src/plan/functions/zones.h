#pragma once

// How calls come to depend on the session's time zone. In UTC these change nothing.

#include <cstddef>

#include "plan/functions/table.h"

namespace weir::plan::functions {

/// Makes an argument that is a TIMESTAMP into what the session's clocks show then.
void ReadClocks(Binding& call, std::size_t index);

/// Gives the call the session's zone as one more argument.
void AddZone(Binding& call);

/// The other kind of timestamp with the same number of microseconds, whatever the zone.
ExprPtr SameMicros(const ExprPtr& time, TypeKind kind, const Location& location);

/// Refuses a RANGE frame over `key` whose literal `distance` is not one length in this zone.
void CheckDistanceInZone(const DataType& key, const Expr& distance, const Location& location);

}  // namespace weir::plan::functions
