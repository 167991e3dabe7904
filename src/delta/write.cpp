#include "delta/write.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <iterator>

#include "base/text.h"
#include "delta/change_feed.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/statistics.h"
#include "delta/values.h"
#include "storage/storage.h"

namespace weir::delta {
namespace {

void AddOrigin(engine::FileLayout& layout) {
  layout.schema.push_back({.name = plan::kOriginColumn, .type = TypeKind::kLong});
}

/// Their positions in the schema, in the order of the table's partitioning.
std::vector<std::size_t> PartitionColumns(const Metadata& metadata) {
  std::vector<std::size_t> columns;
  for (const std::string& name : metadata.partition_columns) {
    if (const auto column = FindField(metadata.schema, name)) columns.push_back(*column);
  }
  return columns;
}

/// Escapes no more than Spark does, since Polars does not decode a column's name.
std::string EscapeForFolder(const std::string& text) {
  std::string keep = " !$&()+,;<>@`|}";
  std::copy_if(text.begin(), text.end(), std::back_inserter(keep),
               [](char c) { return static_cast<unsigned char>(c) > SCHAR_MAX; });
  return PercentEncode(text, keep);
}

/// `a=1/b=x`. The protocol has readers take partition values from the log, but Polars takes them
/// from such folders, and reads NULL where there are none.
std::string PartitionFolder(const Metadata& metadata, const Row& values) {
  constexpr std::size_t kLongestName = 255;
  std::vector<std::string> names;
  for (const std::size_t index : PartitionColumns(metadata)) {
    const Field& column = metadata.schema[index];
    const auto value = FormatPartitionValue(values.at(names.size()), column);
    names.push_back(EscapeForFolder(PhysicalName(metadata, column)) + "=" +
                    (value ? EscapeForFolder(*value) : "__HIVE_DEFAULT_PARTITION__"));
    if (names.back().size() <= kLongestName) continue;
    throw Error(codes::kLimitExceeded,
                {.cause = fmt::format("a value of partition column '{}' makes a folder name of "
                                      "over {} bytes",
                                      Printable(column.name), kLongestName),
                 .remedy = "partition by a column with shorter values"});
  }
  return Join(names, "/");
}

/// What an `add` and a `cdc` action have in common.
DataFile Describe(const std::string& root, const Metadata& metadata,
                  const engine::WrittenFile& file) {
  const std::string folder = root.ends_with('/') ? root : root + "/";
  Require(file.path.starts_with(folder), "a table's files are written in its folder");
  DataFile action{.path = PercentEncode(file.path.substr(folder.size()), "/="), .size = file.size};
  std::size_t next = 0;
  for (const std::size_t index : PartitionColumns(metadata)) {
    const Field& column = metadata.schema[index];
    action.partition_values[PhysicalName(metadata, column)] =
        FormatPartitionValue(file.partition_values.at(next++), column);
  }
  return action;
}

}  // namespace

void CheckAppendOnly(const Snapshot& current, const Commit& commit) {
  const Metadata& metadata = commit.metadata ? *commit.metadata : current.metadata;
  if (!IsEnabled(metadata, kAppendOnlyProperty) || !RemovesRows(commit)) return;
  throw Error(codes::kAppendOnly,
              {.cause = "this update would change or delete rows of an append-only table",
               .remedy = fmt::format("remove the table property '{}'", kAppendOnlyProperty)});
}

engine::FileLayout LayoutFor(const std::string& root, const Metadata& metadata,
                             const std::string& name_prefix, bool with_origin) {
  engine::FileLayout layout{
      .folder = root, .name_prefix = name_prefix, .partition_columns = PartitionColumns(metadata)};
  if (!layout.partition_columns.empty()) {
    layout.subfolder = [metadata](const Row& values) { return PartitionFolder(metadata, values); };
  }
  for (const Field& column : metadata.schema) {
    layout.schema.push_back(PhysicalField(metadata, column));
    layout.schema.back().nullable = column.nullable;
  }
  if (with_origin) AddOrigin(layout);
  return layout;
}

DataFile ToDataFile(const std::string& root, const Metadata& metadata,
                    const engine::WrittenFile& file, Micros now) {
  DataFile added = Describe(root, metadata, file);
  added.time = now;
  added.statistics = SerializeStatistics(metadata, file);
  return added;
}

engine::FileLayout ChangeLayoutFor(const std::string& root, const Metadata& metadata,
                                   const std::string& name_prefix, bool with_origin) {
  engine::FileLayout layout = LayoutFor(storage::JoinPath(root, kChangeFolder), metadata,
                                        name_prefix, /*with_origin=*/false);
  layout.schema.push_back({.name = kChangeTypeColumn, .type = TypeKind::kString});
  if (with_origin) AddOrigin(layout);
  return layout;
}

DataFile ToChangeFile(const std::string& root, const Metadata& metadata,
                      const engine::WrittenFile& file) {
  DataFile action = Describe(root, metadata, file);
  action.data_change = false;
  return action;
}

DataFile ToRemoved(const DataFile& file, Micros now) {
  return {.path = file.path,
          .partition_values = file.partition_values,
          .size = file.size,
          .time = now,
          .deletion_vector = file.deletion_vector};
}

}  // namespace weir::delta
