#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/options.h"
#include "base/time.h"
#include "pipeline/deadline.h"

namespace weir::pipeline {

/// Set by weir to the columns of an enforced key, so that another key is a change to the table.
inline constexpr const char* kEnforcedKeyProperty = "weir.enforcedKey";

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
  bool enforces_key = false;
  /// By rule, in lower case; under the empty name, for all the others.
  std::map<std::string, double> max_failure_rates;
  std::optional<Deadline> deadline;
  bool halts_when_late = false;
  std::optional<Micros> timeout;

  [[nodiscard]] std::optional<double> MaxFailureRate(std::string_view rule) const;
};

/// The rule in a property's name, if that is weir.maxFailureRate.<rule>.
std::optional<std::string> RuleLimitedBy(const std::string& property);

/// Throws kInvalidOption, and tells the user to write what is `expected`.
[[noreturn]] void RefuseValue(const Option& setting, const char* expected);

/// Without the spaces and quotes that SET leaves around it.
std::string_view SettingValue(const Option& setting);

/// "90 minutes", "interval 1 day" or "2h". Throws kInvalidOption, also for zero unless
/// `may_be_zero`.
Micros ParseDuration(const Option& setting, bool may_be_zero = false);

/// `own` wins over `defaults`. Throws kInvalidOption, also for an unknown `weir.` key.
TableProperties ReadProperties(const Options& defaults, const Options& own);

}  // namespace weir::pipeline
