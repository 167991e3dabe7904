#pragma once

// The rows that a table did not take, each with the reason in a `_quarantine` column.

#include <cstdint>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace weir::flows {

inline constexpr const char* kQuarantineDetailsColumn = "_quarantine";
inline constexpr const char* kRescuedTextColumn = "_weir_rescued";

/// The table's columns, and then `_quarantine`.
Schema QuarantineSchema(const Schema& table);

/// The names of the rescued-data columns of the files that `plan` reads; "" for a scan with none.
std::vector<std::string> RescuedColumns(const plan::PlanPtr& plan);

/// Whether a table of `schema` has a place for all that the plan's scans rescue.
bool HoldsRescued(const plan::PlanPtr& plan, const Schema& schema);

/// Who set rows aside, and when.
struct QuarantineStamp {
  std::string dataset;
  std::string flow;
  std::string update_id;
  Micros time = 0;
};

// Each of these gives rows for Arrange to bring into QuarantineSchema.

/// From WriteResult::dropped, when `written` was the table's own plan.
plan::PlanPtr QuarantineDropped(const plan::PlanPtr& dropped, const plan::Plan& written,
                                const QuarantineStamp& stamp);
/// From WriteResult::dropped, of a view with other columns than the table's: each is kept as JSON.
plan::PlanPtr QuarantineDroppedAsText(const plan::PlanPtr& dropped, const plan::Plan& written,
                                      const QuarantineStamp& stamp);
/// From rows in the middle of a query, each kept as JSON.
plan::PlanPtr QuarantineAsText(const plan::PlanPtr& rows, const char* reason,
                               const QuarantineStamp& stamp);
/// From rows of the table that have, in kRescuedTextColumn, the values that did not fit it.
plan::PlanPtr QuarantineRescued(const plan::PlanPtr& rows, const QuarantineStamp& stamp);
/// From WriteResult::rejected, which reading `written` gave. Each gets its file's origin, unless
/// `origin` is not 0.
plan::PlanPtr QuarantineRejected(const plan::PlanPtr& rejected, const plan::PlanPtr& written,
                                 std::int64_t origin, const QuarantineStamp& stamp);

/// A field of `_quarantine`, in rows of a quarantine.
plan::ExprPtr QuarantineDetail(const plan::PlanPtr& rows, const char* field);

}  // namespace weir::flows
