#pragma once

// The log names a table's columns as they were at each change, but does not number them, and the
// catalog knows only the present. This finds which is which.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/pgoutput.h"

namespace weir::connectors::postgres {

/// A column that the table has had at some time since the reader's position.
struct Candidate {
  enum class Life : std::uint8_t {
    kThroughout,
    kAdded,    ///< It came after all before it, and is still there.
    kDropped,  ///< It may have been added meanwhile too.
    kUnknown,  ///< It may be absent at any time.
  };
  int number = 0;
  Life life = Life::kThroughout;
  std::vector<std::string> names;  ///< Then and now. Empty if it was never seen.
  std::uint32_t dropped_by = 0;
};

/// The attribute number of each of the `logged` columns, as `transaction` saw them. Nothing if
/// that is in doubt. Requires: `candidates` are in order of number.
std::optional<std::vector<int>> MapColumns(const std::vector<Candidate>& candidates,
                                           const std::vector<LoggedColumn>& logged,
                                           std::uint32_t transaction);

}  // namespace weir::connectors::postgres
