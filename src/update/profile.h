#pragma once

// What `weir run --profile` reports. None of it is stored.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/profiler.h"

namespace weir::update {

struct StepProfile {
  std::string kind;  ///< "planning", "query", "write", "sync" or "other".
  std::string flow;  ///< Empty for what serves the whole table.
  std::string detail;
  Micros time = 0;
  std::int64_t spilled_bytes = 0;
  std::vector<engine::OperatorProfile> operators;
};

/// One value of a key that far more rows have than have the others.
struct SkewedKey {
  std::string of;  ///< "join", "group", "window" or "cdc".
  std::string flow;
  Location location;
  std::vector<std::string> columns;
  std::string value;  ///< May be personal data: for the terminal only.
  std::int64_t rows_with_value = 0;
  std::int64_t rows = 0;
  std::string advice;
};

struct SmallFiles {
  std::string flow;
  bool written = false;  ///< Else read.
  std::string name;      ///< Of the table or the path.
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::string advice;
};

struct TableProfile {
  std::vector<StepProfile> steps;
  std::vector<SkewedKey> skewed_keys;
  std::vector<SmallFiles> small_files;
  Micros measuring = 0;  ///< What the search for skew took, which is in no step.

  [[nodiscard]] Micros Time() const {
    Micros time = 0;
    for (const StepProfile& step : steps) time += step.time;
    return time;
  }
};

/// A stretch of an update: "loading", "planning", "tables", "checks" or "release".
struct PhaseProfile {
  std::string name;
  Micros time = 0;
};

inline constexpr const char* kSpillAdvice =
    "raise memory_limit in weir.yml, or filter rows and drop columns before joins and sorts";

}  // namespace weir::update
