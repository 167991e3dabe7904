#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "update/update.h"

namespace weir::cli {

/// Both require an update that was profiled.
std::string ProfileText(const update::UpdateReport& report);
/// Without the values of skewed keys, since what a program reads tends to be kept.
nlohmann::ordered_json ProfileJson(const update::UpdateReport& report);

}  // namespace weir::cli
