#pragma once

// Aggregates whose new value follows exactly from the old one and the rows that came and went.

#include <optional>

#include "flows/views/normal_form.h"

namespace weir::flows::views {

struct Adjustable {
  /// count(*) and then only count, count_if, sum, min and max, with the keys of the original.
  plan::PlanPtr aggregate;
  std::vector<std::size_t> counts;  ///< As Keyed::counts.
  plan::PlanPtr original;           ///< The original's columns, from `aggregate`.
};

/// Nothing if a function is not exact, as a sum of doubles is not, or needs all its values.
std::optional<Adjustable> MakeAdjustable(const plan::PlanPtr& aggregate);

/// Whether Mean can be used for values of `type`.
bool HasExactMean(const DataType& type);
/// What avg gives as `type`, to the last digit, for an exact `sum` of `count` values, of which
/// there are some.
plan::ExprPtr Mean(const plan::ExprPtr& sum, const plan::ExprPtr& count, const DataType& type);

/// Whether the function gives one value for the same rows, in whatever order they come.
bool IsRepeatable(const plan::Expr& aggregate);
/// Whether a query may count on the function to follow the order of its rows.
bool ShowsOrder(const plan::Expr& aggregate);

}  // namespace weir::flows::views
