#pragma once

#include <optional>

#include "base/options.h"
#include "base/time_zone.h"
#include "delta/actions.h"
#include "sources/batch_limit.h"

namespace weir::sources {

/// A place in a table's history. At most one of the three is set.
struct HistoryPoint {
  std::optional<delta::Version> version;
  std::optional<Micros> time;
  bool latest = false;

  [[nodiscard]] bool IsSet() const { return version || time || latest; }
};

struct DeltaOptions {
  HistoryPoint as_of;
  HistoryPoint start;
  HistoryPoint end;
  bool change_feed = false;
  bool skip_change_commits = false;
  bool ignore_deletes = false;
  bool ignore_changes = false;
  BatchLimit limit;
};

/// Throws kInvalidOption for a name that is not known, a bad value, or options that do not go
/// together or with this kind of read.
DeltaOptions ParseDeltaOptions(const Options& options, bool stream);

/// `options` with the times that give no zone taken to be in `zone`, and not in UTC.
Options WithTimesIn(const TimeZone& zone, Options options);

}  // namespace weir::sources
