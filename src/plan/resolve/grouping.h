#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "plan/resolve/derived.h"
#include "plan/resolve/scope.h"

namespace weir::plan::resolve {

/// The keys of one GROUP BY, and the step from expressions over rows to expressions over groups.
class Grouping {
 public:
  /// `sets` are positions in `keys`, which may repeat one another.
  Grouping(const std::vector<ExprPtr>& keys, const std::vector<std::vector<std::size_t>>& sets,
           const Scope& input, DerivedColumns& derived);

  /// Whether the column is itself a key.
  [[nodiscard]] bool IsKey(ColumnId id) const;
  /// Whether a key is computed from the column.
  [[nodiscard]] bool FeedsKey(ColumnId id) const;
  /// Whether `expr` has one value for each group.
  [[nodiscard]] bool Determines(const ExprPtr& expr) const;

  /// `expr` in terms of the keys. Throws kUngroupedColumn.
  [[nodiscard]] ExprPtr OverGroups(const ExprPtr& expr) const;

  /// The Aggregate of the keys and of all the derived aggregates.
  [[nodiscard]] PlanPtr Apply(const PlanPtr& input) const;

 private:
  [[nodiscard]] ExprPtr ReplaceKeys(const ExprPtr& expr) const;
  [[nodiscard]] const Column* FirstUngrouped(const ExprPtr& expr) const;
  [[nodiscard]] ExprPtr WithKeyPositions(const ExprPtr& grouping) const;

  const Scope& input_;
  DerivedColumns& derived_;
  std::vector<ExprPtr> keys_;
  std::vector<Column> columns_;
  std::vector<std::vector<std::size_t>> sets_;
  std::unordered_map<std::size_t, std::size_t> positions_;  ///< By the key's number.
};

}  // namespace weir::plan::resolve
