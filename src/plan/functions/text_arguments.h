#pragma once

// The schemas and options that the functions on JSON, CSV and XML text take.

#include <cstddef>

#include "base/options.h"
#include "formats/text_values.h"
#include "plan/functions/table.h"

namespace weir::plan::functions {

/// Makes the options at `index`, given or not, the last argument and a literal MAP of strings. It
/// has the session's time zone, unless that is UTC.
Options ResolveOptions(Binding& call, std::size_t index);
/// Reads that MAP.
Options OptionsIn(const Value& map, const Location& location);

/// The type that a constant argument gives as DDL or as Spark's JSON, with every field nullable.
DataType ResolveSchema(const Binding& call, std::size_t index);

bool HasOnlyStringKeys(const DataType& type);
/// Throws if `type` has a field for malformed records that is not a STRING.
void CheckCorruptRecordField(const Binding& call, const DataType& type,
                             const formats::TextOptions& options);

}  // namespace weir::plan::functions
