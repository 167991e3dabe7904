#pragma once

// `weir connection`.

#include <string>
#include <vector>

#include "connectors/connector.h"
#include "update/update.h"

namespace weir::update {

/// Checks sign-in and prerequisites, with the tables that the project copies through it. Changes
/// nothing. Throws kInvalidProject if there is no such connection.
std::vector<connectors::Finding> TestConnection(const Workspace& workspace, const std::string& name,
                                                Observer& observer);

/// Removes what weir made at the source, such as a replication slot, and says what. Without
/// `force`, throws kWouldLoseData if tables still read their changes from it.
std::vector<std::string> DropConnection(const Workspace& workspace, const std::string& name,
                                        bool force, Observer& observer);

}  // namespace weir::update
