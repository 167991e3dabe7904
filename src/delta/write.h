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
/// `shape`. The table keeps its id; a new one is dated commit.time. Reads and writes nothing.
/// Nested fields become nullable, and Delta's own keys in the fields' metadata are ignored.
///
/// Live files stay readable if columns are added or dropped, and if types widen where
/// kTypeWideningProperty is on. After any other change the caller removes or rewrites them all.
///
/// Throws kUnsupported for a type that Delta cannot hold, a `delta.` property that weir cannot
/// honour, or a feature of `current` that weir cannot write; kInvalidOption for a bad value;
/// kInvalidTable for columns that no table can have.
void Reshape(const Snapshot& current, const TableShape& shape, Commit& commit);

/// Throws kAppendOnly if `commit` changes or deletes rows of a table that forbids it.
void CheckAppendOnly(const Snapshot& current, const Commit& commit);

/// For writing the table's columns, in order, and then plan::kOriginColumn if `with_origin`.
engine::FileLayout LayoutFor(const std::string& root, const Metadata& metadata,
                             const std::string& name_prefix, bool with_origin);

/// The `add` for a file written with LayoutFor, with statistics that no reader can be misled by.
DataFile ToDataFile(const std::string& root, const Metadata& metadata,
                    const engine::WrittenFile& file, Micros now);

/// For writing the table's columns, in order, then kChangeTypeColumn, and then plan::kOriginColumn
/// if `with_origin`. The files go to the folder kChangeFolder. A commit that has any must have all
/// its changes in them; one that only appends, or only removes whole files, needs none.
engine::FileLayout ChangeLayoutFor(const std::string& root, const Metadata& metadata,
                                   const std::string& name_prefix, bool with_origin);

/// The `cdc` action for a file written with ChangeLayoutFor.
DataFile ToChangeFile(const std::string& root, const Metadata& metadata,
                      const engine::WrittenFile& file);

/// The `remove` for a live file.
DataFile ToRemoved(const DataFile& file, Micros now);

}  // namespace weir::delta
