#include "delta/write.h"

#include <fmt/format.h>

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

/// What an `add` and a `cdc` action have in common.
DataFile Describe(const std::string& root, const Metadata& metadata,
                  const engine::WrittenFile& file) {
  const std::string folder = root.ends_with('/') ? root : root + "/";
  Require(file.path.starts_with(folder), "a table's files are written in its folder");
  DataFile action{.path = PercentEncode(file.path.substr(folder.size()), "/="), .size = file.size};
  std::size_t next = 0;
  for (const Field& column : metadata.schema) {
    if (!IsPartitionColumn(metadata, column)) continue;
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
  engine::FileLayout layout{.folder = root, .name_prefix = name_prefix};
  for (const Field& column : metadata.schema) {
    if (IsPartitionColumn(metadata, column))
      layout.partition_columns.push_back(layout.schema.size());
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
