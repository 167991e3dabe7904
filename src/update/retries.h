#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "update/planner.h"

namespace weir::update {

/// Decides and announces the retries of one command, at all three levels. While it lives, those of
/// the workspace's storage are among them. Waits end with kCancelled on a request to stop.
class Retries {
 public:
  /// Keeps references to its arguments. `observer` must take calls from several threads at once.
  Retries(const Workspace& workspace, const UpdateOptions& options, Observer& observer,
          Micros (*clock)());
  ~Retries();
  Retries(const Retries&) = delete;
  Retries& operator=(const Retries&) = delete;

  /// Runs `work` for `task` until it succeeds or is given up, and returns its last failure.
  /// Thread-safe.
  std::optional<Error> RunFlow(const Task& task, const std::function<void()>& work);

  /// Whether a new update is to follow the one that gave `report`. If so, its wait is over.
  bool AwaitUpdate(const UpdateReport& report);
  [[nodiscard]] bool IsRetriedUpdate() const { return updates_retried_ > 0; }

  /// The retries since the last call.
  std::vector<RetryReport> Take();
  std::vector<RetryReport> All();

 private:
  [[nodiscard]] int LimitFor(const Task& task) const;
  [[nodiscard]] bool MayRepeat(const UpdateReport& report) const;
  void Announce(const RetryReport& retry);

  const Workspace& workspace_;
  const UpdateOptions& options_;
  Observer& observer_;
  Micros (*clock_)();
  const bool fails_fast_;
  const pipeline::RetrySettings& settings_;
  storage::RetryingStorage::Policy outer_policy_;
  int updates_retried_ = 0;
  /// A table of this update has waited in vain, so others that meet the fault need not wait again.
  std::atomic<bool> has_outwaited_{false};
  std::mutex mutex_;
  std::vector<RetryReport> all_;
  std::ptrdiff_t taken_ = 0;
};

/// Adds to `report` what `earlier`, the failed update before it, had published.
void CarryOver(const UpdateReport& earlier, UpdateReport& report);

}  // namespace weir::update
