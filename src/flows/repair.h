#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sql/statement.h"

namespace weir::flows {

/// A change that the user asks for in rows that were written earlier.
struct Repair {
  enum class Kind : std::uint8_t { kBackfill, kReplay, kEdit };
  Kind kind = Kind::kBackfill;
  sql::Edit edit;                  ///< A backfill has only its table and its condition.
  std::vector<std::string> paths;  ///< Of a replay: files or folders, absolute.
};

}  // namespace weir::flows
