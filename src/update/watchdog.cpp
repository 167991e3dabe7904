#include "update/watchdog.h"

#include <algorithm>
#include <utility>

namespace weir::update {

std::shared_ptr<void> Watchdog::Watch(Micros limit, Error error) {
  // A longer one would overflow the clock.
  constexpr Micros kLongest = 36'500 * kMicrosPerDay;
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::microseconds(std::min(limit, kLongest));
  const std::scoped_lock lock(mutex_);
  const auto watched = limits_.insert(limits_.end(), {end, std::move(error)});
  if (!keeper_.joinable()) {
    keeper_ = std::jthread([this](const std::stop_token& ending) { Keep(ending); });
  }
  return {&*watched, [this, watched](void* /*limit*/) {
            const std::scoped_lock erasing(mutex_);
            limits_.erase(watched);
          }};
}

std::optional<Error> Watchdog::Expired() const {
  const std::scoped_lock lock(mutex_);
  return expired_;
}

Error Watchdog::Explain(const Error& error) const {
  return error.Is(codes::kCancelled) ? Expired().value_or(error) : error;
}

void Watchdog::Keep(const std::stop_token& ending) {
  std::unique_lock lock(mutex_);
  while (!ending.stop_requested() && !CancelRequested()) {
    const auto first = std::ranges::min_element(limits_, {}, &Limit::end);
    if (first != limits_.end() && first->end <= std::chrono::steady_clock::now()) {
      expired_ = first->error;
      stop_.emplace();
    }
    tick_.wait_for(lock, ending, std::chrono::milliseconds(20), [] { return false; });
  }
}

}  // namespace weir::update
