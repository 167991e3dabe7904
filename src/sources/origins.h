#pragma once

// Rows by where they came from, which is how a repair travels downstream: a commit names the
// origins whose rows changed, and a stream of that table makes its rows of those origins anew.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "delta/actions.h"
#include "engine/engine.h"

namespace weir::sources {

/// Values of plan::kOriginColumn. A landed file's is at least kFirstFileOrigin, a change feed's is
/// smaller, and that of a batch that was loaded once is negative. Rows that have none count as 0.
using Origins = std::set<std::int64_t>;
inline constexpr std::int64_t kFirstFileOrigin = std::int64_t{1} << 50;

/// "5+2,9" for 5, 6, 7 and 9. Decoding gives nothing for other text.
std::string EncodeOrigins(const Origins& origins);
std::optional<Origins> DecodeOrigins(std::string_view text);

// Each of these requires that `rows` has an origin column. The filters keep the columns' ids.

plan::PlanPtr OfOrigins(const plan::PlanPtr& rows, const Origins& origins);
plan::PlanPtr NotOfOrigins(const plan::PlanPtr& rows, const Origins& origins);
Origins OriginsOf(engine::Engine& engine, const plan::PlanPtr& rows);

/// What a commit says to streams about the earlier rows that it changes.
struct RepairMark {
  Origins origins;  ///< All whose rows changed.
  /// So many of the first added files hold earlier rows; the rest hold only new ones.
  std::size_t carried = 0;
  /// The rows were never right, so it binds even a stream that skips change commits.
  bool binding = false;

  /// Nothing for any other commit.
  static std::optional<RepairMark> Of(const delta::Commit& commit);
  void AddTo(delta::Properties& parameters) const;

  /// False for a commit that was marked only for rewriting its files, and then changed rows in the
  /// ordinary way, as a CDC target's does when a column is renamed.
  [[nodiscard]] bool Explains(const delta::Commit& commit) const;
};

/// Marks a full refresh in which each landed file kept its origin.
inline constexpr const char* kKeptOriginsParameter = "weir.keptOrigins";

}  // namespace weir::sources
