#pragma once

#include <memory>

#include "connectors/connector.h"

namespace weir::connectors {

/// The connector for `type: salesforce`. See docs/salesforce.md.
std::unique_ptr<Connector> OpenSalesforce(const SourceRequest& request);

}  // namespace weir::connectors
