#pragma once

// How the source's tables differ from their copies, before any update acts on it.

#include <optional>
#include <string>
#include <vector>

#include "flows/ingest/survey.h"
#include "update/downstream.h"
#include "update/update.h"

namespace weir::update {

struct TableDrift {
  std::string label;
  std::string name;
  std::string source;
  std::vector<flows::ingest::Drift> changes;
  /// What the next update does: "follow", "backfill", "refresh", "first load", "wait", "keep" or
  /// "fail".
  std::string action;
  std::optional<Error> error;
  std::vector<Dependent> downstream;
};

struct DriftReport {
  struct Broken {
    std::string label;
    Error error;
  };
  std::vector<TableDrift> tables;  ///< Only those that differ, or cannot be described.
  std::size_t compared = 0;
  std::vector<Broken> broken;  ///< Tables below those that could not run on the new columns.
};

/// Takes no lock, and changes nothing here or at the source.
DriftReport FindDrift(const Workspace& workspace, Observer& observer);

}  // namespace weir::update
