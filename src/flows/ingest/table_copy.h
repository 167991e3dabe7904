#pragma once

// One ingested table's way through an update:
//
//   Plan ─> Copy, until the snapshot is done ─> Followers, Deliver ─> (release) ─> Settle
//
// After a failure that Recover takes, it starts again at Plan.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "flows/ingest/copy_flow.h"

namespace weir::flows::ingest {

class TableCopy {
 public:
  /// Keeps references to its arguments. The context has a link.
  TableCopy(const Context& context, const warehouse::Warehouse& warehouse,
            const pipeline::Dataset& dataset, Throttle& throttle, Circumstances circumstances);

  /// Describes the table, and gives a forecast of its delivery.
  std::shared_ptr<const Delivery> Plan(warehouse::Tables& tables);
  [[nodiscard]] const CopyPlan& plan() const { return plan_; }

  [[nodiscard]] bool IsCopying() const;
  /// Begins the snapshot or goes on with it, up to about `until`.
  void Copy(Micros until, const std::function<void(std::int64_t rows)>& report);

  /// Its readers of changes, which hold about `bytes` each in memory. They are valid until the next
  /// call.
  std::vector<connectors::Follower> Followers(std::size_t bytes);
  /// From `followers`, once they have been read, and the table as it is in `tables`.
  std::shared_ptr<const Delivery> Deliver(std::span<const connectors::Follower> followers,
                                          warehouse::Tables& tables);
  /// Notes in the marks what the table's state has not recorded, if it was not `released`.
  void Settle(const Delivery& delivery, bool released);
  /// Unless it has just settled: notes in the marks that its position is lost, or that a refresh
  /// was asked for.
  void RememberNeeds();

  /// Whether planning again may get past `error`, which one of the calls above threw.
  bool Recover(const Error& error);
  /// Else: throws the snapshot away if its rows are at fault, since the source may be corrected.
  void GiveUp(const Error& error);

 private:
  [[nodiscard]] connectors::Connector& connector() const;
  [[nodiscard]] CopyPace Pace() const;
  /// Without the columns that the source has lost.
  [[nodiscard]] connectors::Reading PresentReading() const;
  void BeginSnapshot();
  void Scan(Fetched& fetched, CopyState& next) const;
  [[nodiscard]] Spool::Files LookUp(const std::vector<std::vector<std::string>>& keys) const;

  const Context& context_;
  const warehouse::Warehouse& warehouse_;
  const pipeline::Dataset& dataset_;
  Throttle& throttle_;
  Circumstances circumstances_;
  CopyPlan plan_;

  connectors::Reading replay_reading_;
  std::unique_ptr<Spool> changes_;
  std::unique_ptr<Spool> replay_;
  Micros read_at_ = 0;
  bool is_snapshot_at_fault_ = false;
  bool has_scanned_ = false;
  int recoveries_ = 0;
  std::string last_unfit_;
};

}  // namespace weir::flows::ingest
