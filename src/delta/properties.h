#pragma once

// The table properties whose names start with `delta.`.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "delta/actions.h"

namespace weir::delta {

inline constexpr const char* kAppendOnlyProperty = "delta.appendOnly";
inline constexpr const char* kChangeFeedProperty = "delta.enableChangeDataFeed";
inline constexpr const char* kDeletionVectorsProperty = "delta.enableDeletionVectors";
inline constexpr const char* kTypeWideningProperty = "delta.enableTypeWidening";
inline constexpr const char* kColumnMappingProperty = "delta.columnMapping.mode";
inline constexpr const char* kMaxColumnIdProperty = "delta.columnMapping.maxColumnId";
inline constexpr const char* kCheckpointIntervalProperty = "delta.checkpointInterval";
inline constexpr const char* kIndexedColumnsProperty = "delta.dataSkippingNumIndexedCols";
inline constexpr const char* kStatisticsColumnsProperty = "delta.dataSkippingStatsColumns";

/// Whether a boolean property is set to true.
bool IsEnabled(const Metadata& metadata, const char* property);
std::int64_t IntegerProperty(const Metadata& metadata, const char* property,
                             std::int64_t otherwise);

enum class ColumnMapping : std::uint8_t { kNone, kName, kId };
ColumnMapping MappingOf(const Metadata& metadata);

/// How long a removed file must stay, for readers of older versions.
Micros DeletedFileRetention(const Metadata& metadata);
/// How long a commit stays in the log; nothing if for ever.
std::optional<Micros> LogRetention(const Metadata& metadata);

/// In bytes, if the table sets one.
std::optional<std::int64_t> TargetFileSize(const Metadata& metadata);
/// True unless `delta.autoOptimize.autoCompact`, or else `delta.autoOptimize`, is false.
bool AllowsAutoCompaction(const Metadata& metadata);

struct CheckedProperties {
  Properties configuration;           ///< What the table stores, in Delta's own spelling.
  std::vector<std::string> features;  ///< Asked for with `delta.feature.<name>`.
};

/// Throws kUnsupported for a `delta.` property that weir cannot honour, and kInvalidOption for a
/// bad value. Other properties are kept as they are.
CheckedProperties CheckProperties(const Properties& properties);

}  // namespace weir::delta
