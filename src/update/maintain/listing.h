#pragma once

// The files that clean-up may consider. No link is among them, and none is followed.

#include <map>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "warehouse/warehouse.h"

namespace weir::update::maintain {

using Files = std::vector<storage::FileInfo>;

struct PartFiles {
  Files data;    ///< Named as Delta's writers name their files, and where they put them.
  Files others;  ///< The table's only if its log says so.
  std::vector<std::string> folders;  ///< Of partitions, changes and vectors; the inner ones first.
  Files log;
};

struct TableFiles {
  std::map<std::string, PartFiles> parts;
  Files state;
};

/// The files directly in `folder`, by name.
Files ListPlainFiles(storage::Storage& storage, const std::string& folder);

TableFiles ListTableFiles(const warehouse::Warehouse& warehouse, const warehouse::TableName& table);

/// Whether it is what a write to storage leaves when it is killed.
bool IsTemporary(const storage::FileInfo& file);

}  // namespace weir::update::maintain
