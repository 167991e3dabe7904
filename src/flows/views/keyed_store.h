#pragma once

#include <functional>
#include <vector>

#include "flows/part_writer.h"
#include "flows/views/change.h"
#include "flows/views/normal_form.h"

namespace weir::flows::views {

/// Whether a Delta table can hold the node's columns.
bool IsStorable(const Keyed& keyed);

/// The rows of a keyed node, in a part of its view.
class KeyedStore {
 public:
  /// Gives the present rows of the node's inputs.
  using InputRows = std::function<std::vector<plan::PlanPtr>()>;

  KeyedStore(const Keyed& keyed, PartWriter& part, InputRows inputs);

  /// Computes all rows. Requires that the part has none.
  void Fill();
  /// Brings the rows up to date with a change of each input, and gives their own.
  Change Update(const std::vector<Change>& changes);

  [[nodiscard]] plan::PlanPtr Now() const;
  [[nodiscard]] plan::PlanPtr Before() const;

 private:
  void Reshape();
  Change Adjust(const Change& change);
  /// The node's rows with one of `keys`, which begins with those columns, from its inputs.
  [[nodiscard]] plan::PlanPtr Recompute(const plan::PlanPtr& keys) const;
  /// Removes and gives the rows with one of `keys`, which begins with those columns.
  plan::PlanPtr Take(const plan::PlanPtr& keys);
  plan::PlanPtr Put(const plan::PlanPtr& rows);

  const Keyed& keyed_;
  PartWriter& part_;
  engine::Engine& engine_;
  InputRows inputs_;
};

}  // namespace weir::flows::views
