#pragma once

#include "flows/flow_target.h"

namespace weir::flows::cdc {

/// After an edit of a CDC target's rows, makes its events say what the rows now say, so that the
/// old values are neither kept nor derived again.
///
/// `edited` are the rows as they were. `pick` leaves those of some events that the statement's
/// condition holds for: they count too, though they may show in no row. With `erases`, a key that
/// the condition picked and that has no row left loses all its events.
void ConformEvents(const FlowTarget& target, const plan::PlanPtr& edited, bool erases,
                   const PartWriter::Transform& pick);

}  // namespace weir::flows::cdc
