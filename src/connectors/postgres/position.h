#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::connectors::postgres {

/// A place in the write-ahead log.
using Lsn = std::uint64_t;

/// From "16/B374D848"; 0 for anything else.
Lsn ParseLsn(std::string_view text);
std::string FormatLsn(Lsn lsn);

/// How far a table has followed the log, and all that must still hold for it to go on.
struct LogPosition {
  Lsn lsn = 0;  ///< Transactions whose commit record starts here or later are still to come.
  std::uint32_t timeline = 0;
  std::string system;
  std::string membership;  ///< Another once the table has been out of its publication.
  std::string options;     ///< Another once the publication's options have been set.

  [[nodiscard]] std::string ToString() const;
  /// Nothing if it is not a position in a log.
  static std::optional<LogPosition> Parse(std::string_view text);
};

/// Whether `position`, on an earlier timeline, is part of the one whose history file this is.
bool IsInHistory(std::string_view history, const LogPosition& position);

}  // namespace weir::connectors::postgres
