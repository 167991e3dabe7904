#pragma once

// What the scans of text files and of Parquet files share.

#include <cstddef>
#include <string>

#include "engine/duckdb/execution.h"
#include "formats/rescue.h"
#include "plan/plan.h"

namespace weir::engine::duck {

/// Where a column of a FileScan's output comes from.
struct FileColumn {
  enum class Kind : std::uint8_t { kData, kCorrupt, kRescued, kConstant };
  Kind kind = Kind::kData;
  std::size_t index = 0;  ///< In the spec's schema, or in FileConstants.
};

FileColumn ClassifyColumn(const plan::FileScan& scan, std::size_t output_index);

/// The values that all rows of a file share: partition values, `_metadata` and the origin.
Row FileConstants(const plan::LandedFile& file);

void ReportTally(Execution& execution, formats::Tally tally);

std::string RenderParquetFileScan(const plan::PlanPtr& plan, Execution& execution);

}  // namespace weir::engine::duck
