#pragma once

// From a key's events to its rows. The result depends only on which events there are.
//
// Plans here name their columns by position: keys k0, k1, ..., values v0, v1, ..., and for events
// seq, act, taken, keeps and origin.

#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "flows/cdc/target.h"

namespace weir::flows::cdc {

class History {
 public:
  using Renames = std::vector<std::pair<std::string, std::string>>;  ///< Positional, and real.

  explicit History(Columns columns);

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }

  /// Gives positional names to those of the keys, values and event columns that `plan` has.
  [[nodiscard]] plan::PlanPtr ToPositional(const plan::PlanPtr& plan,
                                           const Renames& more = {}) const;
  /// The reverse, with the origin hidden. `start_at` and `end_at` get the names of SCD type 2.
  [[nodiscard]] plan::PlanPtr ToNamed(const plan::PlanPtr& plan, const Renames& more = {}) const;

  /// SQL: the keys of the relations `a` and `b` are equal, NULL being equal to NULL.
  [[nodiscard]] std::string SameKey(std::string_view a, std::string_view b) const;
  /// SQL: the values of the relations `a` and `b` at `positions` are equal.
  [[nodiscard]] std::string SameValues(const std::vector<std::size_t>& positions,
                                       std::string_view a, std::string_view b) const;
  /// SQL: a value in a form that can be compared and sorted.
  [[nodiscard]] std::string Comparable(std::size_t value, std::string_view relation = "") const;
  /// For a message: the key in the first columns of `row`.
  [[nodiscard]] std::string ShowKey(const Row& row) const;

  /// Of the events that have one key and one sequence, the one that counts: the latest to arrive,
  /// then a delete, then the one with the greatest values.
  [[nodiscard]] plan::PlanPtr BreakTies(const plan::PlanPtr& events) const;
  /// Of events without ties, the last of each key.
  [[nodiscard]] plan::PlanPtr Latest(const plan::PlanPtr& events) const;

  /// The target's rows, for all events of their keys, without ties or truncates. NULLs in
  /// `kept_columns` are filled from earlier events, where the event asks for it.
  [[nodiscard]] plan::PlanPtr Rows(const plan::PlanPtr& events,
                                   const std::set<std::string>& kept_columns) const;
  /// The same, for many events: it first looks for a way to sort them less often.
  [[nodiscard]] plan::PlanPtr RowsOfMany(engine::Engine& engine, const plan::PlanPtr& events,
                                         const std::set<std::string>& kept_columns) const;

 private:
  /// SQL: each value whose change opens a version, as Comparable gives it.
  [[nodiscard]] std::vector<std::string> Tracked() const;
  [[nodiscard]] plan::PlanPtr FillNulls(const plan::PlanPtr& events,
                                        const std::set<std::string>& kept_columns) const;
  [[nodiscard]] plan::PlanPtr Versions(const plan::PlanPtr& events) const;
  [[nodiscard]] plan::PlanPtr VersionForEach(const plan::PlanPtr& events) const;

  Columns columns_;
  std::vector<std::string> keys_;
  std::vector<std::string> values_;
  Renames names_;
};

/// SQL for `expr` of `type` in a form that can be compared: a map cannot be.
std::string Comparable(const std::string& expr, const DataType& type);

}  // namespace weir::flows::cdc
