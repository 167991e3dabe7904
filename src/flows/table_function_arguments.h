#pragma once

// What the arguments of each table function mean. All throw kInvalidOption.

#include "plan/catalog.h"
#include "sources/file_source.h"

namespace weir::flows {

/// read_files(path, option => value, ...) or cloud_files(path, format[, map(...)]). The path is
/// left in `label`, not yet located.
sources::FileRequest ToFileRequest(const plan::TableFunctionRequest& call);

/// read_stream('t', option => value, ...) or table_changes('t', start[, end]).
plan::TableRequest ToTableRequest(const plan::TableFunctionRequest& call);

/// The only argument: TABLE(t), or the table's name as a string.
sql::Name TableArgument(const plan::TableFunctionRequest& call);

}  // namespace weir::flows
