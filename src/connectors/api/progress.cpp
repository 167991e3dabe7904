#include "connectors/api/progress.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace weir::connectors::api {

CursorProgress::CursorProgress(const Reading& reading, const Endpoint& endpoint,
                               std::string_view position)
    : reading_(reading), endpoint_(endpoint) {
  http::TextMap map = http::ParseTextMap(position);
  mark_ = ParseInteger(map["mark"]);
  greatest_ = ParseInteger(map["greatest"]);
  settled_ = ParseInteger(map["settled"]);
}

std::optional<std::int64_t> CursorProgress::Bound() const {
  if (!mark_) return std::nullopt;
  return endpoint_.cursor.Before(*mark_, reading_.request.overlap);
}

void CursorProgress::Note(const Page& page, const Walk& walk) {
  const std::string& cursor = reading_.table.cursor;
  if (cursor.empty()) return;
  for (const Record& record : page.records) {
    const http::JsonNode* node = record.Find(cursor);
    if (node == nullptr) continue;
    const std::optional<std::int64_t> value = endpoint_.cursor.Parse(node->text);
    if (!value) {
      endpoint_.Refuse(
          fmt::format("has the cursor '{}', which is not of its `cursor_type`",
                      http::Excerpt(node->text)),
          "set that to timestamp (ISO 8601), unix_seconds, unix_milliseconds or number");
    }
    greatest_ = std::max(greatest_, value);
  }
  if (walk.pages() == 1) settled_ = greatest_;
}

std::string CursorProgress::Position(const Walk& walk) const {
  std::optional<std::int64_t> mark = mark_;
  if (walk.is_done() && greatest_) {
    const bool never_changes = std::ranges::count(reading_.table.keys, reading_.table.cursor) > 0;
    if (endpoint_.cursor.IsTime()) {
      mark = std::min(*greatest_, walk.started());
    } else {
      mark = never_changes ? greatest_ : settled_;
    }
  }
  const auto text = [](std::optional<std::int64_t> value) {
    return value ? std::to_string(*value) : "";
  };
  return http::ToJson({{"mark", text(std::max(mark, mark_))},
                       {"greatest", text(greatest_)},
                       {"settled", walk.is_done() ? "" : text(settled_)}});
}

}  // namespace weir::connectors::api
