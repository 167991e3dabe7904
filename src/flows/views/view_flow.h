#pragma once

#include "flows/flow_target.h"

namespace weir::flows::views {

/// Brings a materialized view up to date, as its plan says. For a recomputation, its parts must
/// have been cleared.
///
/// An incremental refresh evaluates expressions on pairs of old and new rows that no one version of
/// the inputs has, so it may fail where a recomputation would not; see MayRecompute.
void RunViewFlow(const FlowPlan& flow, const FlowTarget& target, FlowReport& report);

/// After `failure`, makes `plan` one that is less likely to fail: an incremental refresh becomes a
/// recomputation, and one by the normal form, which may evaluate more than the query does, becomes
/// one by the query as written. False, with `plan` as it was, if that cannot help.
bool MayRecompute(TablePlan& plan, const Error& failure);

}  // namespace weir::flows::views
