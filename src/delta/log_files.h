#pragma once

// The names of the files in a table's log.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "delta/log.h"

namespace weir::delta {

std::string LogFolder(const std::string& root);
std::string CommitPath(const std::string& root, Version version);
/// `part` counts from 1.
std::string CheckpointPath(const std::string& root, Version version, std::size_t part = 1,
                           std::size_t parts = 1);
std::string HintPath(const std::string& root);
/// The version that `_last_checkpoint` names, which may be stale.
std::optional<Version> HintedCheckpoint(const Io& io, const std::string& root);

struct Checkpoint {
  Version version = kNoVersion;
  std::vector<std::string> paths;  ///< All its parts, but not its sidecars.
};

struct LogListing {
  std::vector<Version> commits;         ///< Rising.
  std::vector<Checkpoint> checkpoints;  ///< The complete ones, by rising version.

  [[nodiscard]] Version Latest() const;
  /// The first of the unbroken run of commits that ends at `version`; version + 1 if there is none.
  [[nodiscard]] Version RunStart(Version version) const;
};

/// The listing is the truth, so `_last_checkpoint`, which may be stale or broken, is not read.
LogListing ListLog(const Io& io, const std::string& root);

}  // namespace weir::delta
