#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "plan/inspect.h"
#include "plan/plan.h"

namespace weir::plan::resolve {

/// The columns that one SELECT derives from its input.
///
/// While its clauses are bound, each aggregate, window function and select item is replaced by a
/// reference to a new column, which is defined here. Each step of the plan then computes the
/// columns it is the first to need, so every one is computed once, however often it is named.
class DerivedColumns {
 public:
  enum class Kind : std::uint8_t { kItem, kAggregate, kWindow, kGenerated };

  struct Entry {
    Kind kind = Kind::kItem;
    Column column;
    ExprPtr definition;     ///< For a generated column, its generator's rows.
    std::size_t depth = 1;  ///< The length of the longest chain of derived columns ending here.
    unsigned kinds = 0;     ///< A bit for its own kind, and for that of each column it needs.
    bool computed = false;
  };

  void Add(Kind kind, const Column& column, const ExprPtr& definition);
  /// A reference to the column for an AggregateCall or a WindowCall. Equal calls share one.
  ExprPtr Share(Kind kind, const ExprPtr& call);

  /// Null for a column that is not derived. Valid until the next is added.
  [[nodiscard]] const Entry* Find(ColumnId id) const;
  /// In order of definition, so each needs only earlier ones.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Whether `expr` needs a column of `kind`, directly or through others.
  [[nodiscard]] bool Needs(const ExprPtr& expr, Kind kind) const;

  /// Maps the definitions of the items and windows.
  void Redefine(const std::function<ExprPtr(const ExprPtr&)>& map);

  /// `input`, extended by the items and windows that `exprs` need and that are not yet computed.
  /// Requires: it has the aggregates and generated columns that they need.
  [[nodiscard]] PlanPtr Compute(PlanPtr input, const std::vector<ExprPtr>& exprs);

  ExprNumbering& numbering() { return numbering_; }

 private:
  std::vector<Entry> entries_;
  std::unordered_map<ColumnId, std::size_t> positions_;
  ExprNumbering numbering_;
  std::unordered_map<std::size_t, Column> shared_;  ///< By the call's number.
};

}  // namespace weir::plan::resolve
