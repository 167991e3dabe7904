#pragma once

// What a warehouse still has, since maintenance removes old releases and versions.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warehouse/warehouse.h"

namespace weir::warehouse {

/// Of the releases whose records are left, rising.
std::vector<std::int64_t> ReleaseNumbers(const Warehouse& warehouse);
std::optional<Release> ReadRelease(const Warehouse& warehouse, std::int64_t number);

/// Maintenance gives up a version of a table by removing its state file, before all else.
bool HasState(const Warehouse& warehouse, const TableEntry& entry);
/// Throws kUnknownRelease if it has, as Warehouse::Load then does.
void RequireKept(const Warehouse& warehouse, const TableEntry& entry);

/// The state that a file whose name starts with a FilePrefix was computed from; nothing for any
/// other name.
std::optional<std::int64_t> BaseStateOf(std::string_view name);

/// Whether `path` is a symbolic link. Storage follows links, and what removes files must not.
bool IsLink(const std::string& path);

}  // namespace weir::warehouse
