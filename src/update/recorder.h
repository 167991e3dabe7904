#pragma once

#include <set>
#include <vector>

#include "update/update.h"
#include "warehouse/event_log.h"
#include "warehouse/journal.h"

namespace weir::update {

/// Keeps the journal and the event log of one update, and clears up after earlier ones. Requires
/// the pipeline's lock. Not thread-safe.
class Recorder {
 public:
  Recorder(const warehouse::Warehouse& warehouse, warehouse::Author author);

  [[nodiscard]] warehouse::EventWriter& events() { return events_; }

  /// Says durably that `tables` are being updated, so that a killed run leaves them stale, and
  /// removes what earlier updates staged for them. Once it has succeeded, it does nothing.
  void Begin(const std::vector<warehouse::TableName>& tables);

  /// Whether an earlier update of `table` did not finish, and may have left files.
  [[nodiscard]] bool MayHaveLeftovers(const warehouse::TableName& table) const;

  /// `kept`, if given, is unreleased work that stays readable until the next update.
  void Record(const warehouse::TableName& table, const TableReport& report,
              const std::string& reason, const warehouse::StagedTable* kept, Micros time);
  /// Leaves `table` with the outcome that it had before Begin.
  void Pass(const warehouse::TableName& table, const TableReport& report, Micros time);
  /// For an update that failed before it knew its tables.
  void FailAll(const std::string& reason);
  /// Drops the outcomes and the staged files of tables that have left the pipeline.
  void ForgetAllBut(const std::set<warehouse::TableName>& defined);

  void Finish(const UpdateReport& report, Micros time);

 private:
  void RemoveStaged(const warehouse::TableName& table, warehouse::JournalEntry& entry);

  const warehouse::Warehouse& warehouse_;
  warehouse::Author author_;
  warehouse::EventWriter events_;
  warehouse::Journal journal_;
  warehouse::Journal before_;
  bool begun_ = false;
  bool changed_ = false;
};

}  // namespace weir::update
