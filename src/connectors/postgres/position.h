#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace weir::connectors::postgres {

/// A place in the write-ahead log.
using Lsn = std::uint64_t;

/// From "16/B374D848"; 0 for anything else.
Lsn ParseLsn(std::string_view text);
std::string FormatLsn(Lsn lsn);

/// A transaction of the stream. No other history has a commit at the same place and microsecond.
struct Landmark {
  Lsn lsn = 0;      ///< Where its commit record starts.
  Micros time = 0;  ///< 0 if none is known, and `lsn` is only where reading began.

  bool operator==(const Landmark&) const = default;
};

/// How far a table has followed the log, and all that must still hold for it to go on.
struct LogPosition {
  Lsn lsn = 0;  ///< Transactions whose commit record starts here or later are still to come.
  std::uint32_t timeline = 0;
  std::string system;
  std::string membership;  ///< Another once the table has been out of its publication.
  std::string options;     ///< Another once the publication's options have been set.
  std::string boot;        ///< Another once the server has been started again. May be empty.
  Landmark last;           ///< The stream has no transaction between this one and `lsn`.

  /// Where reading must start, given the server's present `boot` and its slot's place. A server
  /// that was started again may have been restored, so what the slot still has from `last` on is
  /// read again, and must be as it was.
  [[nodiscard]] Lsn Start(std::string_view present_boot, Lsn confirmed) const;

  [[nodiscard]] std::string ToString() const;
  /// Nothing if it is not a position in a log.
  static std::optional<LogPosition> Parse(std::string_view text);
};

/// Whether `position`, on an earlier timeline, is part of the one whose history file this is.
bool IsInHistory(std::string_view history, const LogPosition& position);

}  // namespace weir::connectors::postgres
