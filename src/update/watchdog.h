#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "base/cancel.h"
#include "base/error.h"

namespace weir::update {

/// Keeps time limits. When one passes, all work in the process is asked to stop, for as long as
/// this object lives. Thread-safe.
class Watchdog {
 public:
  /// The limit holds until the result is destroyed, which must be before this is.
  [[nodiscard]] std::shared_ptr<void> Watch(Micros limit, Error error);

  /// The error of the limit that passed, if one did.
  [[nodiscard]] std::optional<Error> Expired() const;
  /// `error`, unless it is the stop that a limit asked for; then that limit's.
  [[nodiscard]] Error Explain(const Error& error) const;

 private:
  struct Limit {
    std::chrono::steady_clock::time_point end;
    Error error;
  };

  void Keep(const std::stop_token& ending);

  mutable std::mutex mutex_;
  std::condition_variable_any tick_;
  std::list<Limit> limits_;
  std::optional<Error> expired_;
  std::optional<ScopedCancel> stop_;
  std::jthread keeper_;  ///< Last, so that it ends first.
};

}  // namespace weir::update
