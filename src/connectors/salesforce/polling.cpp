#include "connectors/salesforce/polling.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/time_parse.h"
#include "connectors/salesforce/rest_query.h"

namespace weir::connectors::salesforce {
namespace {

/// No transaction of Salesforce's stays open for so long.
constexpr Micros kSettlingTime = kMicrosPerHour;
constexpr std::int64_t kRecycleBinDays = 15;
constexpr std::int64_t kWorryingDays = 10;

/// A position. Its times are by Salesforce's clock.
struct Mark {
  /// The greatest cursor seen, but no later than the start of the query that saw it: a record may
  /// change after its page was read. Absent if none was seen.
  std::optional<Micros> time;
  /// The hour in which the last query began. By the second, every poll would move the position.
  std::optional<Micros> polled;

  static Mark Parse(std::string_view position) {
    http::TextMap map = http::ParseTextMap(position);
    return {ParseSparkTimestamp(map["mark"]), ParseSparkTimestamp(map["polled"])};
  }

  [[nodiscard]] std::string ToString() const {
    return http::ToJson({{"mark", time ? FormatTimestamp(*time) : ""},
                         {"polled", polled ? FormatTimestamp(*polled) : ""}});
  }

  void Advance(std::optional<Micros> greatest, Micros started) {
    if (greatest) time = std::max(time, std::optional(std::min(*greatest, started)));
    polled = started - FloorMod(started, kMicrosPerHour);
  }
};

std::string PollCondition(const Reading& reading, const Mark& mark) {
  if (!mark.time) return "";
  Micros time = *mark.time;
  // After a mass update, each poll of a quiet object would else read all of it again.
  if (reading.table.cursor == kSystemStamp && mark.polled)
    time = std::max(time, *mark.polled - kSettlingTime);
  const Micros earliest = DaysFromCivil({1700, 1, 2}) * kMicrosPerDay;
  // SOQL takes whole seconds.
  const std::string text =
      FormatIsoTimestamp(std::max(time - reading.request.overlap.time, earliest), 1);
  return fmt::format("{} >= {}Z", reading.table.cursor, text.substr(0, text.find('.')));
}

void WarnOfRetention(const Org& org, const Reading& reading, const Mark& mark, Micros now) {
  const std::int64_t days = (now - mark.polled.value_or(now)) / kMicrosPerDay;
  if (days < kWorryingDays || reading.request.is_append_only ||
      reading.table.Find(kDeletedField) == nullptr) {
    return;
  }
  org.Notify(Notice::Level::kWarning,
             fmt::format("{} was last read {} days ago, and the recycle bin keeps deleted records "
                         "for {}; {}",
                         reading.request.id.ToString(), days, kRecycleBinDays,
                         days < kRecycleBinDays
                             ? "update it more often, or only a sweep of its keys will find them"
                             : "only a sweep of its keys finds those that have left it"));
}

}  // namespace

std::string FirstPosition(Org& org, const Reading& reading) {
  const Selection selection(reading);
  const std::string& cursor = reading.table.cursor;
  const bool sorts = selection.object().sorts_cursor;
  const std::string order = sorts ? fmt::format(" ORDER BY {} DESC NULLS LAST", cursor) : "";
  const http::Reply reply = QueryAll(org, selection.Soql({cursor}, {}) + order + " LIMIT 1");
  std::optional<Micros> greatest = reply.Began();
  if (Fault::Of(reply).code != "QUERY_TIMEOUT") {
    const http::Json json = Org::Expect(reply, selection.object().name);
    const auto records = http::Children(http::Member(json.root(), "records"));
    if (records.empty()) {
      greatest.reset();
    } else if (sorts) {
      greatest = ParseSparkTimestamp(http::MemberText(records.front(), cursor));
    }
  }
  Mark mark;
  mark.Advance(greatest, reply.Began());
  return mark.ToString();
}

void Poll(Org& org, Follower& follower) {
  const Reading& reading = *follower.reading;
  Selection selection(reading);
  Mark mark = Mark::Parse(follower.position);
  RestQuery query(org, selection, PollCondition(reading, mark));
  std::optional<Micros> greatest;
  while (!query.is_done()) {
    query.ReadPage([&](std::span<const Cell> record) {
      greatest = std::max(greatest, selection.CursorOf(record));
      if (!selection.IsDeleted(record)) {
        selection.Give(Change::kUpsert, record, *follower.sink);
      } else if (!reading.request.is_append_only) {
        selection.Give(Change::kDelete, record, *follower.sink);
      }
    });
  }
  WarnOfRetention(org, reading, mark, query.started());
  mark.Advance(greatest, query.started());
  follower.position = mark.ToString();
}

}  // namespace weir::connectors::salesforce
