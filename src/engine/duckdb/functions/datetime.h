#pragma once

// What the functions on dates, timestamps and intervals share.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

/// The zone that the argument at `index` names, which a call has only outside UTC.
std::optional<TimeZone> ZoneArgument(const Rendering& call, std::size_t index);

/// Whether the call's name starts with `try_`.
bool IsTry(const Rendering& call);

/// Runs a kernel that gives NULL where it has no result, and fails there with `fault`, followed by
/// the values of the operands. A call that IsTry keeps the NULL.
std::string OrFail(Rendering& call, Kernel kernel, const std::vector<Sql>& operands, ErrorCode code,
                   Explanation fault);
std::string OrOverflow(Rendering& call, Kernel kernel, const std::vector<Sql>& operands);
Renderer OrOverflow(Kernel kernel);

/// Adds `times` the second argument to the first, in the units that `type` counts.
Kernel Adding(const DataType& type, std::int64_t times);
/// The same in months, for a date or a timestamp.
Kernel AddingMonths(const DataType& type, std::int64_t times);

/// `extract` of a field, given by its first spelling, from an interval of any kind.
std::string RenderIntervalField(Rendering& call, const std::string& field);

}  // namespace weir::engine::duck::functions
