#pragma once

#include <memory>

#include "connectors/connector.h"

namespace weir::connectors {

/// The connector for `type: http`. See docs/http.md.
std::unique_ptr<Connector> OpenHttpApi(const SourceRequest& request);

}  // namespace weir::connectors
