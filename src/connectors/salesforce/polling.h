#pragma once

// An object's changes, read by its cursor.

#include <string>

#include "connectors/connector.h"
#include "connectors/salesforce/org.h"

namespace weir::connectors::salesforce {

/// As Connector::Begin.
std::string FirstPosition(Org& org, const Reading& reading);

/// As Connector::ReadTableChanges. Records in the recycle bin are deletes.
void Poll(Org& org, Follower& follower);

}  // namespace weir::connectors::salesforce
