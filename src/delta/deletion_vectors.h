#pragma once

// Deletion vectors: the rows of a file that no longer count, kept beside it as a bitmap.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "delta/log.h"

namespace weir::delta {

/// Where a vector is stored; nothing for one that is in the log itself.
std::optional<std::string> VectorPath(const std::string& root, const DeletionVector& vector);

/// The positions of the deleted rows of `file`, rising. Throws kCorruptTable or kPathNotFound.
std::vector<std::int64_t> ReadDeletedRows(const Io& io, const std::string& root,
                                          const DataFile& file);

struct RowDeletion {
  DataFile file;                   ///< Live, and named by no other RowDeletion.
  std::vector<std::int64_t> rows;  ///< Values of kRowIndexColumn, in any order.
};

/// Adds to `commit` the removes and adds that delete these rows as well as those already deleted.
/// A file with no rows left is only removed. All vectors go to one durable file, whose path is
/// returned if it was needed. The protocol fixes its name, so `name_prefix` names its folder,
/// directly under `root`.
///
/// Requires kDeletionVectorsProperty. Throws kUnsupported for a file with no count of its rows.
std::optional<std::string> DeleteRows(const Io& io, const std::string& root,
                                      const std::vector<RowDeletion>& deletions,
                                      const std::string& name_prefix, Micros now, Commit& commit);

}  // namespace weir::delta
