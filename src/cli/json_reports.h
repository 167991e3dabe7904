#pragma once

// What --json prints: one object on one line.

#include <string>

#include "update/status.h"
#include "update/update.h"

namespace weir::cli {

std::string ToJson(const update::UpdateReport& report);
std::string ToJson(const update::Status& status);

}  // namespace weir::cli
