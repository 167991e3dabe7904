#pragma once

namespace weir {

/// Asks all work in this process to stop. Safe in a signal handler.
void RequestCancel();
bool CancelRequested();

/// Throws kCancelled once a stop was asked for. Long loops call it several times a second.
void ThrowIfCancelled();

}  // namespace weir
