#pragma once

// Every event that a CDC target has taken is kept in a part of the table, since the visible rows
// do not show sequences, deletes, or events that changed nothing. An update appends its events,
// and derives the rows of the keys that they touch from all events of those keys.
// Events that later ones supersede are set aside in tagged files, which only a repair reads.

#include <cstdint>
#include <vector>

#include "engine/engine.h"
#include "flows/cdc/history.h"
#include "flows/flow_target.h"

namespace weir::flows::cdc {

/// The events of one write that the expectations let through.
struct Appended {
  std::int64_t upserts = 0;
  std::int64_t inserts = 0;  ///< Those of the upserts that are known to be of new keys.
  std::int64_t deletes = 0;
};

class EventStore {
 public:
  /// Requires that the target has its shape, and a CdcState. Makes `changes` in the events.
  EventStore(const FlowTarget& target, const ColumnChanges& changes);

  [[nodiscard]] const History& history() const { return history_; }

  /// Checks and keeps events in the form of AsEvents. Where `is_insert` is given, it names their
  /// hidden column that marks new keys. Throws kNullSequence.
  Appended Append(const FlowPlan& flow, const plan::PlanPtr& events, FlowReport& report,
                  const char* is_insert = nullptr);

  /// The target's rows, by positional names, had it taken only the events before `sequence`.
  [[nodiscard]] plan::PlanPtr RowsBefore(const plan::ExprPtr& sequence) const;

  /// Notes that these events were taken out of the store, so that Apply undoes them.
  void Withdraw(const plan::PlanPtr& events);

  /// Brings the target's rows up to date with what was appended, and says so in `report`.
  void Apply(FlowReport& report);

 private:
  [[nodiscard]] plan::PlanPtr Scan(const std::vector<delta::DataFile>& files) const;
  /// The kept files but for those of superseded events.
  [[nodiscard]] std::vector<delta::DataFile> EarlierFiles(
      const std::vector<delta::ColumnRange>& ranges = {}) const;
  [[nodiscard]] std::vector<delta::DataFile> AllFiles() const;
  void ReviveSuperseded();
  /// The target's rows, as Arrange gives them, for all events of their keys, without ties.
  [[nodiscard]] plan::PlanPtr RowsOf(const plan::PlanPtr& events, bool of_every_key = false) const;
  /// Those of the `fresh` events that come after all `earlier` ones of their key, without ties.
  /// That reads no earlier values; it is null unless they cannot matter, as in a plain type 1
  /// target.
  [[nodiscard]] plan::PlanPtr Newest(const plan::PlanPtr& earlier, const plan::PlanPtr& fresh,
                                     FlowReport& report) const;
  /// `events` without the truncates of `everything`, and without what those void.
  [[nodiscard]] plan::PlanPtr WithoutTruncated(const plan::PlanPtr& events,
                                               const plan::PlanPtr& everything) const;
  [[noreturn]] void FailOnNullSequence(const FlowPlan& flow, const plan::PlanPtr& events,
                                       std::int64_t count) const;
  /// `events` without those that lose a tie. Reports the ties that `fresh` events are in.
  [[nodiscard]] plan::PlanPtr WithoutTies(const plan::PlanPtr& events, const plan::PlanPtr& fresh,
                                          FlowReport& report) const;
  [[nodiscard]] plan::PlanPtr WithoutOldTombstones(const plan::PlanPtr& latest) const;
  void Compact();

  const FlowTarget& target_;
  PartWriter& store_;
  History history_;
  plan::PlanPtr withdrawn_;  ///< By positional names; null if there are none.
  bool truncated_ = false;   ///< In this update.
};

}  // namespace weir::flows::cdc
