#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/options.h"
#include "base/time.h"

namespace weir::pipeline {

/// A table's properties, with those that weir acts on checked and parsed.
struct TableProperties {
  std::map<std::string, std::string> all;
  bool keeps_quarantine = true;
  std::optional<Micros> freshness;
  bool reset_allowed = true;
  bool fails_on_tie = false;
  std::optional<Micros> tombstone_lifetime;
  double max_delete_fraction = 0.5;
  /// weir.renamedColumns and weir.droppedColumns, as written.
  Option renamed_columns;
  Option dropped_columns;
  std::string claimed_owner;  ///< pipelines.pipelineId: lets that pipeline take the table over.
};

/// "90 minutes", "interval 1 day" or "2h". Throws kInvalidOption, also for zero unless
/// `may_be_zero`.
Micros ParseDuration(const Option& setting, bool may_be_zero = false);

/// `own` wins over `defaults`. Throws kInvalidOption, also for an unknown `weir.` key.
TableProperties ReadProperties(const Options& defaults, const Options& own);

}  // namespace weir::pipeline
