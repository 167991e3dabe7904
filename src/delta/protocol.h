#pragma once

// Which of Delta's features weir reads and writes, and how a protocol says that a table has them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "delta/snapshot.h"

namespace weir::delta {

/// Throw kUnsupported, naming the version, feature or type that weir cannot read in the table at
/// `root`, or kCorruptTable.
void CheckReadable(const Protocol& protocol, const std::string& root);
void CheckReadable(const Metadata& metadata, const std::string& root);

/// Throws kUnsupported, naming a duty of the table's writers that weir cannot carry out.
void CheckWritable(const Snapshot& snapshot);

/// Delta's spelling of a feature that weir writes, given in any case.
std::optional<std::string> FindWritableFeature(std::string_view name);

/// The lowest protocol that has all of `current`, the `asked` features and what `metadata` uses.
Protocol ProtocolFor(const Protocol& current, const Metadata& metadata,
                     std::vector<std::string> asked);

}  // namespace weir::delta
