#pragma once

#include "engine/engine.h"
#include "flows/views/plan_edit.h"

namespace weir::flows::views {

/// How a node's rows changed: as multisets, new = old + added - removed. A row may be in both, even
/// one that the node never had. Each plan has the node's columns, or is null for no rows.
struct Change {
  plan::PlanPtr added;
  plan::PlanPtr removed;

  [[nodiscard]] bool IsEmpty() const { return !added && !removed; }
  [[nodiscard]] Change Map(const std::function<plan::PlanPtr(const plan::PlanPtr&)>& map) const {
    return {added ? map(added) : nullptr, removed ? map(removed) : nullptr};
  }
  /// Both kinds. Requires some.
  [[nodiscard]] plan::PlanPtr Touched() const;
  /// Touched, and then `is_added`, a BOOLEAN.
  [[nodiscard]] plan::PlanPtr Signed(const plan::Column& is_added) const;
};

Change Sum(const std::vector<Change>& changes, const Columns& columns);

/// `rows` computed once, under the same ids; null if there are none.
plan::PlanPtr Computed(engine::Engine& engine, const plan::PlanPtr& rows);

/// The change computed once, with no row in both of its plans.
Change Net(engine::Engine& engine, const Change& change);

}  // namespace weir::flows::views
