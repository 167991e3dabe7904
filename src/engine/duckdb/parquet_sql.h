#pragma once

// SQL for the edge between queries and Parquet files. In a file, a TIMESTAMP is a TIMESTAMPTZ,
// which alone sets isAdjustedToUTC, a VARIANT is a struct of its two parts, and struct fields may
// have other names.

#include <string>
#include <vector>

#include "base/types.h"
#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

/// A list of exactly these files, for functions that would take their names as patterns.
std::string RenderFileList(const std::vector<std::string>& paths);

/// The struct that a file has for a VARIANT.
DataType StoredVariantType();
std::string RenderStoredType(const DataType& stored);

/// From RenderType(type) to RenderStoredType(stored), and back. The two types differ only in the
/// names of struct fields. `column` is repeated, so it should be a name.
std::string RenderToStored(const std::string& column, const DataType& type, const DataType& stored,
                           Execution& execution);
std::string RenderFromStored(const std::string& column, const DataType& stored,
                             const DataType& type, Execution& execution);

}  // namespace weir::engine::duck
