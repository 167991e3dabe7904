#pragma once

// How a table's columns relate to those in its files, and to those of its other versions.

#include <optional>
#include <string>

#include "base/widening.h"
#include "delta/actions.h"

namespace weir::delta {

/// Keys of a field's metadata.
inline constexpr const char* kColumnIdKey = "delta.columnMapping.id";
inline constexpr const char* kPhysicalNameKey = "delta.columnMapping.physicalName";
inline constexpr const char* kTypeChangesKey = "delta.typeChanges";

/// The name of a type that is not nested, as a Delta schema spells it.
std::string TypeName(const DataType& type);

/// The name that a field of the table has in files, statistics and partition values.
std::string PhysicalName(const Metadata& metadata, const Field& field);

/// A field of the table as its files have it: at every depth, with physical names and field ids.
Field PhysicalField(const Metadata& metadata, const Field& field);

/// A field as a query may have it: without the metadata that belongs to one table's storage, and
/// with nested fields nullable.
Field PortableField(Field field);

bool IsPartitionColumn(const Metadata& metadata, const Field& column);

using weir::IsWidening;

/// Why files written under `before` would be misread under `after`; nothing if they would not.
std::optional<std::string> FindIncompatibleChange(const Metadata& before, const Metadata& after);

}  // namespace weir::delta
