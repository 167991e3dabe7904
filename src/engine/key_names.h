#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace weir::engine {

/// What a profile calls the columns of a plan.
class KeyNames {
 public:
  explicit KeyNames(const plan::PlanPtr& plan);

  /// Each name once. A key that a view's plan computes goes by the columns that it is made of.
  [[nodiscard]] std::vector<std::string> Of(const std::vector<plan::ColumnId>& ids) const;

 private:
  void Add(plan::ColumnId id, std::vector<std::string>& names) const;

  std::map<plan::ColumnId, std::string> names_;
  std::map<plan::ColumnId, std::vector<plan::ColumnId>> made_of_;
};

}  // namespace weir::engine
