#pragma once

// Checkpoints: all of a table's live actions, in Parquet.

#include <string>

#include "delta/log_files.h"

namespace weir::delta {

/// Reads classic, multi-part and V2 checkpoints. Throws kCorruptTable, or the engine's error.
Snapshot ReadCheckpoint(const Io& io, const std::string& root, const Checkpoint& checkpoint);

/// Writes a classic checkpoint, which appears whole or not at all, and then `_last_checkpoint`.
void WriteCheckpoint(const Io& io, const Snapshot& snapshot, Micros now);

/// As WriteCheckpoint, but in place of the classic checkpoint of that version, if there is one in
/// one piece, and without touching `_last_checkpoint`. Returns its files; none if it could not be
/// replaced.
Checkpoint ReplaceCheckpoint(const Io& io, const Snapshot& snapshot, Micros now);

/// Makes `_last_checkpoint` name `checkpoint`, unless it names that version already.
void PointAtCheckpoint(const Io& io, const std::string& root, const Checkpoint& checkpoint);

}  // namespace weir::delta
