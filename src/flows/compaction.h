#pragma once

// Rewriting a table's files without changing its rows.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "flows/part_writer.h"
#include "pipeline/graph.h"

namespace weir::flows {

/// The tag of a file that clustering wrote; its value names the columns. Compaction would undo the
/// order, so it merges no such file.
inline constexpr const char* kClusteredTag = "weir.clusteredBy";

/// Files of one partition, with the same tags, that are rewritten together.
using FileGroup = std::vector<delta::DataFile>;

/// `files` by partition and tags, leaving kClusteredTag aside.
std::vector<FileGroup> GroupFiles(const std::vector<delta::DataFile>& files);

/// About what the file would take without its deleted rows.
std::int64_t LiveBytes(const delta::DataFile& file);

/// The size that rewritten files aim at.
std::int64_t TargetBytes(const delta::Metadata& table);

/// The value of a property that Delta does not know, whatever the case of its name.
std::optional<std::string> FindProperty(const delta::Metadata& table, std::string_view name);

/// False if `pipelines.autoOptimize.managed` is. Throws kInvalidOption.
bool IsManaged(const delta::Metadata& table);

enum class Effort : std::uint8_t {
  /// Ten files with about as many rows are merged, so each rewrite moves a row to a file of the
  /// next order of magnitude. A file is purged once a third of its rows are deleted.
  kTiered,
  kPurge,  ///< Only files with deleted rows, but all of those.
  kFull,   ///< Those, and all small files.
};

/// Each group is to become one file.
std::vector<FileGroup> PlanCompaction(const std::vector<delta::DataFile>& files,
                                      std::int64_t target_bytes, Effort effort);

void Compact(PartWriter& part, const std::vector<FileGroup>& groups);

/// Compacts a table's rows or quarantine with Effort::kTiered, in the commit that an update is
/// making anyway, unless the table's properties forbid it.
void CompactIfDue(const pipeline::Dataset& dataset, PartWriter& part);

}  // namespace weir::flows
