#include "base/cancel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace weir {
namespace {

std::atomic<int> cancel_requests{0};

}  // namespace

void RequestCancel() { ++cancel_requests; }
bool CancelRequested() { return cancel_requests.load(std::memory_order_relaxed) > 0; }

void ThrowIfCancelled() {
  if (CancelRequested()) throw Error(codes::kCancelled, {.cause = "stopped on request"});
}

void Pause(Micros duration) {
  constexpr Micros kSlice = 20 * kMicrosPerMilli;
  ThrowIfCancelled();
  for (; duration > 0; duration -= kSlice) {
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(duration, kSlice)));
    ThrowIfCancelled();
  }
}

ScopedCancel::ScopedCancel() { ++cancel_requests; }
ScopedCancel::~ScopedCancel() { --cancel_requests; }

}  // namespace weir
