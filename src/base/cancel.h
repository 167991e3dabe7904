#pragma once

#include "base/time.h"

namespace weir {

/// Asks all work in this process to stop. Safe in a signal handler.
void RequestCancel();
bool CancelRequested();

/// Throws kCancelled once a stop was asked for. Long loops call it several times a second.
void ThrowIfCancelled();

/// Sleeps, but throws kCancelled as soon as a stop is asked for.
void Pause(Micros duration);

/// A request to stop that is withdrawn when this object goes.
class ScopedCancel {
 public:
  ScopedCancel();
  ~ScopedCancel();
  ScopedCancel(const ScopedCancel&) = delete;
  ScopedCancel& operator=(const ScopedCancel&) = delete;
};

}  // namespace weir
