#pragma once

// Polling by a column whose values do not fall. The position is a mark: the greatest value seen.

#include <string>
#include <string_view>

#include "connectors/connector.h"

namespace weir::connectors {

/// The column called `name`, in that case if there is one and else in any. Throws kUnknownColumn,
/// saying that `setting` names it.
const SourceColumn& RequireColumn(const SourceTable& table, const TableRequest& request,
                                  std::string_view name, std::string_view setting);

/// Throws kInvalidOption if the request's overlap is a count and its cursor a time, or the reverse.
void RequireFittingOverlap(const TableRequest& request, bool is_time);

/// The least value that the poll after `mark` must read. Both are spelt as a Cell is. Only dates,
/// timestamps and numbers have an overlap.
std::string LowerBound(std::string_view mark, const DataType& type, const Overlap& overlap);

}  // namespace weir::connectors
