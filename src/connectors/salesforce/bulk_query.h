#pragma once

// Query jobs of Bulk API 2.0. Salesforce keeps their results for seven days.

#include <cstdint>
#include <optional>
#include <string>

#include "connectors/salesforce/org.h"
#include "connectors/salesforce/selection.h"

namespace weir::connectors::salesforce {

/// A job, and how far its results have been read.
struct BulkPlace {
  std::string job;
  std::string query;    ///< A digest of the fields and the API version, which the results need.
  std::string locator;  ///< Empty before the first page.
  bool is_done = false;
};

/// Starts a job for the selection's live records. Nothing, with a notice, if Bulk refuses it.
std::optional<BulkPlace> StartBulkJob(Org& org, const Selection& selection);

/// Waits for the job, and gives `sink` one page of at most `rows`. False, with a notice, if the job
/// failed and so gave no row. Throws kPositionLost if it is gone, or was for other fields.
bool ReadBulkPage(Org& org, Selection& selection, BulkPlace& place, std::int64_t rows,
                  RowSink& sink);

}  // namespace weir::connectors::salesforce
