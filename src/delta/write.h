#pragma once

// From what a table should be, and from files that an engine wrote, to actions.

#include <string>
#include <vector>

#include "delta/snapshot.h"
#include "engine/engine.h"

namespace weir::delta {

struct TableShape {
  std::string description;
  Schema schema;
  std::vector<std::string> partition_columns;
  Properties properties;
};

/// Sets the commit's protocol and metadata, where they must change, so that `current` becomes
/// `shape`. The table keeps its id. Reads and writes nothing.
///
/// Throws kUnsupported for a type that Delta cannot hold, a `delta.` property that weir cannot
/// honour, or a feature of `current` that weir cannot write; kInvalidOption for a bad value.
void Reshape(const Snapshot& current, const TableShape& shape, Commit& commit);

/// For writing the table's columns, in order, and then plan::kOriginColumn if `with_origin`.
engine::FileLayout LayoutFor(const std::string& root, const Metadata& metadata,
                             const std::string& name_prefix, bool with_origin);

/// The `add` for a file written with LayoutFor, with statistics that no reader can be misled by.
DataFile ToDataFile(const std::string& root, const Metadata& metadata,
                    const engine::WrittenFile& file, Micros now);

/// The `remove` for a live file.
DataFile ToRemoved(const DataFile& file, Micros now);

}  // namespace weir::delta
