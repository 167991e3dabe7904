#include "base/cancel.h"

#include <atomic>

#include "base/error.h"

namespace weir {
namespace {

std::atomic<bool> cancel_requested{false};

}  // namespace

void RequestCancel() { cancel_requested.store(true); }
bool CancelRequested() { return cancel_requested.load(std::memory_order_relaxed); }

void ThrowIfCancelled() {
  if (CancelRequested()) throw Error(codes::kCancelled, {.cause = "stopped on request"});
}

}  // namespace weir
