#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/api/walk.h"

namespace weir::connectors::api {

/// Follows the cursors of one walk, and gives the position after it.
///
/// A record may change after its page was read, and a later page then show a greater cursor. So the
/// mark is no greater than a value known to have been reached before the walk began: for a time,
/// the server's clock; for a number, the greatest of the first page and of the walk before.
class CursorProgress {
 public:
  /// `position` is empty at the start.
  CursorProgress(const Reading& reading, const Endpoint& endpoint, std::string_view position);

  /// From where the walk must read. Nothing for all records.
  [[nodiscard]] std::optional<std::int64_t> Bound() const;
  /// Takes the page that `walk` has just given. Throws kSourceRefused for a cursor that is none.
  void Note(const Page& page, const Walk& walk);
  /// During a walk, its mark is the one from before.
  [[nodiscard]] std::string Position(const Walk& walk) const;

 private:
  const Reading& reading_;
  const Endpoint& endpoint_;
  std::optional<std::int64_t> mark_;
  std::optional<std::int64_t> greatest_;
  std::optional<std::int64_t> settled_;  // The greatest that is known from before the walk.
};

}  // namespace weir::connectors::api
