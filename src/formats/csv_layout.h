#pragma once

// What the first lines of a CSV file say about the rest.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/blocks.h"
#include "formats/csv_splitter.h"
#include "formats/spelling.h"

namespace weir::formats {

struct CsvLayout {
  CsvDialect dialect;
  std::string header;  ///< The header's line; empty if there is none.

  struct Column {
    /// As Spark names it: `_c2` for an empty third name, `a0` and `a1` for `a,a`.
    std::string name;
    bool unnamed = false;
    std::optional<std::size_t> target;  ///< Its position in the spec's schema.
    Spelling spelling;
  };
  std::vector<Column> columns;  ///< One for each field of a record.
  bool is_undecided = false;    ///< Later rows may show whether some dates start with the day.
};

/// The name of a field that has none.
std::string PositionalName(std::size_t index);

/// A framer that detects the file's layout, and throws kMalformedFile if the spec cannot be meant
/// for it. The arguments must outlive it.
std::unique_ptr<Framer> MakeCsvFramer(const ReadSpec& spec, const std::string& path,
                                      Remarks& remarks);

}  // namespace weir::formats
