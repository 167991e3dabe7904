#include "pipeline/retry_settings.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "pipeline/properties.h"

namespace weir::pipeline {
namespace {

int NumberOfRetries(const Option& setting) {
  const std::int64_t number = ParseInteger(SettingValue(setting)).value_or(-1);
  if (number < 0) RefuseValue(setting, "a whole number of retries; 0 for none");
  return static_cast<int>(std::min<std::int64_t>(number, std::numeric_limits<int>::max() - 1));
}

}  // namespace

void RetrySettings::Apply(const Option& setting) {
  flows = FlowRetriesIn(setting).value_or(flows);
  if (EqualsIgnoreCase(setting.name, "pipelines.numUpdateRetryAttempts")) {
    updates = NumberOfRetries(setting);
    limits_continuous = true;
  } else if (EqualsIgnoreCase(setting.name, "weir.maxOperationRetryAttempts")) {
    operations = NumberOfRetries(setting);
  } else if (EqualsIgnoreCase(setting.name, "weir.retryDelay")) {
    delay = ParseDuration(setting, true);
    if (delay > kMicrosPerHour) RefuseValue(setting, "an hour or less");
  }
}

std::optional<int> FlowRetriesIn(const Option& setting) {
  if (!EqualsIgnoreCase(setting.name, "pipelines.maxFlowRetryAttempts") &&
      !EqualsIgnoreCase(setting.name, "spark.sql.pipelines.maxFlowRetryAttempts")) {
    return std::nullopt;
  }
  return NumberOfRetries(setting);
}

}  // namespace weir::pipeline
