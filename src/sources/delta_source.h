#pragma once

#include <memory>
#include <string>

#include "base/options.h"
#include "delta/log.h"
#include "delta/table_view.h"
#include "sources/source.h"

namespace weir::sources {

struct DeltaRequest {
  std::string label;  ///< The table's name, or its path.
  std::shared_ptr<const delta::TableView> table;
  bool stream = false;
  Options options;
  Location location;
  Rereading again;
};

/// Throws kInvalidOption or kUnsupported for options that are wrong or not known.
std::unique_ptr<Source> OpenDeltaSource(const delta::Io& io, DeltaRequest request);

}  // namespace weir::sources
