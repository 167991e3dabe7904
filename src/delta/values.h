#pragma once

// Values as the log spells them, in partition values and statistics.

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "delta/actions.h"

namespace weir::delta {

/// Reads a value that is not nested; nothing if `text` is not exactly one of `type`. A timestamp
/// may be a date alone, and is in UTC unless it has an offset.
std::optional<Value> ParseValue(std::string_view text, const DataType& type);

/// Nothing for NULL, and for the empty string, which Delta reads as NULL.
/// Throws kUnsupported for a value that would not read back as itself.
std::optional<std::string> FormatPartitionValue(const Value& value, const Field& column);

/// The value that all rows of `file` have in a partition column, given by its PhysicalField.
/// Throws kCorruptTable.
Value PartitionValue(const std::string& root, const DataFile& file, const Field& stored);

/// Whether a date or a timestamp has a year from 1 to 9999: readers do not agree on others.
bool HasPlainYear(const Value& value, const DataType& type);

bool IsUtf8(std::string_view text);

}  // namespace weir::delta
