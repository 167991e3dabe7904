#pragma once

// What the warehouse keeps for this connector, as JSON.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace weir::connectors::sqlserver {

enum class Method : std::uint8_t { kSnapshots, kCursor, kTracking, kCapture };

/// For messages: "Change Tracking".
std::string MethodName(Method method);

/// What must stay the same for a table's changes to follow one from another. It is a table's memo.
struct Ancestry {
  Method method = Method::kSnapshots;
  std::string object;  ///< As in CatalogTable.
  std::string fork;    ///< As in Database.
  std::string basis;   ///< The cursor's id and family, or the version since which it is tracked.

  [[nodiscard]] std::string ToText() const;
  static Ancestry FromText(std::string_view text);

  /// As SourceTable::broken.
  [[nodiscard]] std::string BreakSince(const Ancestry& earlier) const;
};

struct Position {
  Ancestry ancestry;
  /// The last version that was read, the next LSN to read, or a cursor's mark. Any bytes.
  std::string mark;
  Micros time = 0;  ///< About when the server was at the mark.
  /// With CDC, the server's local time when a snapshot ended that the changes must reach; or 0.
  Micros snapshot_end = 0;
  /// The key of a row that the table had, where only its loss would show a truncation.
  std::vector<std::string> witness;

  [[nodiscard]] std::string ToText() const;
  static Position FromText(std::string_view text);
};

/// The last row that a snapshot has read.
struct PageEnd {
  std::string order;  ///< The columns by which it is paged, with their types.
  std::vector<std::string> key;

  [[nodiscard]] std::string ToText() const;
  static PageEnd FromText(std::string_view text);
};

}  // namespace weir::connectors::sqlserver
