#pragma once

// Reads files that a test gives as text, and shows the rows as text.

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "base/options.h"
#include "formats/inference.h"
#include "formats/rescue.h"

namespace weir::formats {

struct Outcome {
  std::string schema;             ///< As DESCRIBE shows a struct, without `struct<>`.
  std::vector<std::string> rows;  ///< Values joined by "|", and rescued JSON without the path.
  Tally tally;
  std::string notices;
};

struct Reading {
  Format format = Format::kCsv;
  Schema schema;  ///< Empty: inferred.
  Options options;
  bool rescue = true;
  bool corrupt_column = false;
  std::size_t block_bytes = 1 << 16;
  int threads = 1;  ///< With more, the rows are sorted.

  [[nodiscard]] Outcome Of(const std::vector<std::string>& files) const;
  [[nodiscard]] Outcome Of(const char* file) const { return Of(std::vector<std::string>{file}); }
  /// The report of the error that reading ends in; empty if it does not fail.
  [[nodiscard]] std::string ErrorOf(const std::string& file) const;
  /// The schema after `file` has been added to it.
  [[nodiscard]] std::string GrownBy(const std::string& file) const;
};

}  // namespace weir::formats
