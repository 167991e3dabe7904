#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "plan/plan.h"
#include "plan/resolve/scope.h"

namespace weir::plan::resolve {

struct Relation;

/// The steps of DataFrames that one query has resolved so far. A step that is used twice is here
/// twice, with other columns, so a column's id tells which use is meant.
class Frames {
 public:
  /// Marks the columns of `scope` too.
  void Record(sql::FrameId frame, Scope& scope);
  /// Where `before` is gone, `after` answers for it.
  void Succeed(ColumnId before, ColumnId after) { successors_[before] = after; }

  /// The column of `scope` that `name` means in the step `frame`. Throws kAmbiguousName.
  [[nodiscard]] std::optional<Match> Find(sql::FrameId frame, const sql::Name& name,
                                          const Scope& scope) const;
  /// Why Find found nothing.
  [[nodiscard]] Error Unknown(sql::FrameId frame, const sql::Name& name) const;
  /// Those of `scope` that are all the columns of the step `frame`.
  [[nodiscard]] std::vector<Column> ColumnsOf(sql::FrameId frame, const Scope& scope,
                                              const Location& location) const;

  /// Gives `input`, as hidden columns, what `expr` names and steps below have left out. Without
  /// `any`, only columns that were hidden there too.
  void Reveal(Relation& input, const sql::ExprPtr& expr, bool any) const;

  /// `plan`, the result of a step, merged with the projection that the step before it made where
  /// that loses and repeats nothing. It keeps a long chain of withColumn short.
  PlanPtr Merged(const PlanPtr& plan);

 private:
  [[nodiscard]] const Column* InScope(ColumnId id, const Scope& scope) const;
  void RevealName(Relation& input, const sql::ColumnName& column, const Location& location,
                  bool any) const;

  std::deque<Scope> scopes_;  ///< In the order of resolving.
  std::unordered_map<sql::FrameId, std::vector<const Scope*>> uses_;
  std::unordered_map<ColumnId, ColumnId> successors_;
  std::unordered_set<PlanPtr> projections_;
};

}  // namespace weir::plan::resolve
