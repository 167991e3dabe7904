#pragma once

#include <memory>

#include "connectors/connector.h"

namespace weir::connectors::postgres {

/// PostgreSQL 13 or later, by logical replication or by queries.
std::unique_ptr<Connector> Open(const SourceRequest& request);

}  // namespace weir::connectors::postgres
