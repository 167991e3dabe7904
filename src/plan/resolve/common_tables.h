#pragma once

// WITH and WITH RECURSIVE.

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/resolve/relations.h"

namespace weir::plan::resolve {

struct CommonTable {
  std::string name;
  const sql::CommonTable* definition = nullptr;
  PlanPtr plan;  ///< Null while a recursive one is being resolved.
  /// One that reads an enclosing query's columns or levels has no rows of its own to share.
  bool correlated = false;
  /// The Reference nodes made so far. They stay changeable until the WITH is resolved.
  std::vector<std::shared_ptr<Plan>> uses;

  /// Under WITH RECURSIVE: the union whose last input may read the table, and its other inputs.
  const sql::SetOperation* levels = nullptr;
  PlanPtr anchor;
  std::int64_t recursion = 0;
  bool reads_itself = false;
};

/// Each gives null if there is none.
CommonTable* FindCommonTable(const sql::Name& name, const Environment& environment);
CommonTable* FindRecursiveUnion(const sql::SetOperation& operation, const Environment& environment);

Relation Use(CommonTable& table, const Location& location);

/// The table's anchor, and then the levels that `step` makes.
PlanPtr MakeRecursion(const CommonTable& table, const PlanPtr& step, const Location& location);

/// `input`, where a Recursion that directly gives its rows ends once `limit` has all that it needs.
PlanPtr StoppingAt(const PlanPtr& input, const Limit& limit);
/// `input`, for LIMIT ALL.
PlanPtr WithoutRowLimits(const PlanPtr& input);

}  // namespace weir::plan::resolve
