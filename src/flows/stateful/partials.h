#pragma once

#include <string>
#include <vector>

#include "flows/stateful/conditions.h"
#include "flows/stateful/lineage.h"

namespace weir::flows::stateful {

/// An Aggregate's groups in a form that takes in more rows. Its columns are the keys; then the
/// arguments of the functions that need their values; then partial results of the others.
class Partials {
 public:
  Partials(plan::PlanPtr aggregate, const Lineage& lineage);

  [[nodiscard]] const Columns& columns() const { return columns_; }
  /// Whether some function needs every row, so that Merge changes nothing.
  [[nodiscard]] bool keeps_rows() const { return keeps_rows_; }

  /// From rows of the aggregate's input. `age`, a BIGINT, orders them for `first` and `last`.
  [[nodiscard]] plan::PlanPtr Lift(const plan::PlanPtr& input, const plan::ExprPtr& age) const;
  /// The same groups in as few rows as may be.
  [[nodiscard]] plan::PlanPtr Merge(const plan::PlanPtr& rows) const;
  /// The aggregate's output, from merged rows.
  [[nodiscard]] plan::PlanPtr Finish(const plan::PlanPtr& rows) const;

 private:
  /// A function that has partial results. Its texts are SQL over the names of columns.
  struct Merged {
    std::size_t index = 0;  ///< Among the aggregate's functions.
    std::vector<std::string> lifts;
    std::vector<std::string> merges;
    std::string result;
  };

  void AddUnmerged(std::size_t index, const Lineage& lineage);
  /// Rows that are kept come back in any order, so each says when it arrived.
  void AddAge();
  void AddMerged(std::size_t index, const Lineage& lineage);
  [[nodiscard]] plan::PlanPtr Grouped(const plan::PlanPtr& rows, std::size_t keys,
                                      std::vector<std::string> Merged::* texts) const;
  [[nodiscard]] plan::PlanPtr LiftUntyped(const plan::PlanPtr& input,
                                          const plan::ExprPtr& age) const;
  [[nodiscard]] plan::PlanPtr FinishMerged(const plan::PlanPtr& rows) const;
  [[nodiscard]] plan::PlanPtr FinishUnmerged(const plan::PlanPtr& rows) const;

  plan::PlanPtr node_;
  const plan::Aggregate& aggregate_;
  bool keeps_rows_ = false;
  bool keeps_age_ = false;
  Columns columns_;
  std::vector<plan::ExprPtr> values_;  ///< Of the columns before the partial results.
  std::vector<Merged> merged_;
  std::vector<plan::ExprPtr> unmerged_;  ///< Over the columns.
  Columns unmerged_output_;
};

}  // namespace weir::flows::stateful
