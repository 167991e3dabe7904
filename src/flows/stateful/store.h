#pragma once

#include "flows/part_writer.h"
#include "flows/stateful/conditions.h"

namespace weir::flows::stateful {

/// The columns of a part that holds rows of `columns`.
Schema StateSchema(const Columns& columns);

/// Rows that an operator keeps from one update to the next, in a part of its table. All plans have
/// the store's columns first: those that it gives under their ids, and those that it takes by
/// position. A plan that it has given stays valid whatever is done to the store afterwards.
class Store {
 public:
  Store(Columns columns, PartWriter& part);

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] plan::PlanPtr Rows() const;

  /// Removes and gives the rows that `pick` leaves. It must pass on all columns of its argument.
  plan::PlanPtr Take(const PartWriter::Transform& pick);
  void Put(const plan::PlanPtr& rows);
  void Set(const plan::PlanPtr& rows);

 private:
  Columns columns_;
  PartWriter& part_;
};

/// The first columns of `rows` as `columns`, cast where the types differ.
plan::PlanPtr ConvertedTo(const plan::PlanPtr& rows, const Columns& columns);

/// Removes the rows of earlier updates from `part`.
void RemoveAllRows(PartWriter& part);

}  // namespace weir::flows::stateful
