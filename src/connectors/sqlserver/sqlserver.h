#pragma once

#include <memory>

#include "connectors/connector.h"

namespace weir::connectors::sqlserver {

/// It only reads, so the server keeps changes for its own retention time and not for weir.
std::unique_ptr<Connector> Open(const SourceRequest& request);

}  // namespace weir::connectors::sqlserver
