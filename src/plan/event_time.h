#pragma once

// Event time in a plan. It needs no nodes of its own: these calls, each a whole expression of
// its node, compute what a batch needs and show a streaming flow what is meant.

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace weir::plan {

/// (time, delay): the time itself. The delay is a BIGINT literal, in milliseconds.
inline constexpr const char* kWatermarkCall = "watermark-of";
/// (time): whether it is not NULL. It is the whole condition of a Filter below a time window.
inline constexpr const char* kHasTimeCall = "has-time";
/// (time, start, end): the struct of start and end, for one window that holds the time.
inline constexpr const char* kTimeWindowCall = "time-window";
/// As kTimeWindowCall, for the session of one row.
inline constexpr const char* kSessionCall = "session-of-row";
/// (session of the row, start, end): likewise, for the whole session that the row is in.
inline constexpr const char* kMergedSessionCall = "session-of-group";

/// Null unless `expr` is a call of `name`.
const Call* AsCallOf(const Expr& expr, std::string_view name);

/// The columns of `rows`, and then the whole session of each: the `session`s of rows with equal
/// `keys` that overlap or touch are one.
PlanPtr MergeSessions(const PlanPtr& rows, const std::vector<ExprPtr>& keys,
                      const ExprPtr& session);

/// What MergeSessions was given.
struct SessionRows {
  PlanPtr rows;
  ExprPtr session;
};

/// Nothing unless MergeSessions made `plan`.
std::optional<SessionRows> UnmergeSessions(const PlanPtr& plan);

}  // namespace weir::plan
