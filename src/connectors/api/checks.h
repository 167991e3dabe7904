#pragma once

#include <vector>

#include "connectors/api/service.h"

namespace weir::connectors::api {

/// Reads a few pages of a table that has been described, and says whether its paging and its cursor
/// work as its options say. Throws what a run would.
void CheckEndpoint(Service& service, const TableRequest& request, const SourceTable& table,
                   std::vector<Finding>& findings);

}  // namespace weir::connectors::api
