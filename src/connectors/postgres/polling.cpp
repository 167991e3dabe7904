#include "connectors/postgres/polling.h"

#include <fmt/format.h>

#include <optional>

#include "base/text.h"
#include "connectors/cursor.h"
#include "connectors/postgres/table_reader.h"
#include "connectors/postgres/values.h"

namespace weir::connectors::postgres {
namespace {

constexpr const char* kNoMark = "-";

/// One row stamped in the year 2999 must not carry the mark past all that are still to come.
std::string IsPlausibleMark(const SourceColumn& cursor, const Attribute& attribute) {
  const std::string name = Identifier(cursor.name);
  if (cursor.type.IsFloating() || cursor.type.Is(TypeKind::kDecimal))
    return name + "::float8 < 'Infinity'";
  if (HasTimeZone(attribute.type)) return name + " <= now()";
  if (!cursor.type.IsTimestamp() && !cursor.type.Is(TypeKind::kDate)) return name + " IS NOT NULL";
  // A time without a zone may be in UTC or in the server's own.
  return name +
         " <= (SELECT least(now() AT TIME ZONE 'UTC', now() AT TIME ZONE reset_val)"
         " FROM pg_settings WHERE name = 'TimeZone')";
}

/// A mark is in UTC, which the session of a view is not.
std::string MarkLiteral(const TableReader& reader, const SourceColumn& cursor, std::string mark) {
  const bool ends_with_time = mark.find_last_of("0123456789") + 1 == mark.size();
  if (HasTimeZone(reader.relation().At(NumberOf(cursor)).type) && ends_with_time) mark += "+00";
  return Literal(mark);
}

/// Whether the table has rows with a cursor, and all are before `mark`.
bool IsBehind(Session& session, const TableReader& reader, const SourceColumn& cursor,
              const std::string& mark) {
  return session
      .One(fmt::format("SELECT NOT EXISTS (SELECT FROM {0} WHERE {1} >= {2})"
                       " AND EXISTS (SELECT FROM {0} WHERE {1} IS NOT NULL)",
                       reader.From(), Identifier(cursor.name), MarkLiteral(reader, cursor, mark)))
      .Flag(0);
}

/// The position of the greatest value that is there, or nothing if `position` is further.
std::optional<std::string> NextMark(Session& session, const TableReader& reader,
                                    const SourceColumn& cursor, const std::string& position) {
  const std::string name = Identifier(cursor.name);
  std::string condition = IsPlausibleMark(cursor, reader.relation().At(NumberOf(cursor)));
  if (position != kNoMark) {
    condition += fmt::format(" AND {} >= {}", name,
                             MarkLiteral(reader, cursor, PercentDecode(position.substr(1))));
  }
  const std::vector<Row> rows =
      session.Run(fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} DESC LIMIT 1",
                              reader.Selected(cursor), reader.From(), condition, name));
  if (rows.empty()) return std::nullopt;
  Cell mark = Cell::Text(rows.front()[0]);
  CellDecoder({cursor}).Decode({&mark, 1});
  return "=" + PercentEncode(mark.text, " :");
}

}  // namespace

std::string BeginPolling(Database& database, const Reading& reading) {
  const Database::Lease session = database.Borrow();
  TableReader reader(*session, reading);
  std::string position =
      NextMark(*session, reader, *reading.table.Find(reading.table.cursor), kNoMark)
          .value_or(kNoMark);
  reader.Commit();
  return position;
}

void Poll(Database& database, Follower& follower) {
  const Reading& reading = *follower.reading;
  const SourceColumn& cursor = *reading.table.Find(reading.table.cursor);
  const Database::Lease session = database.Borrow();
  TableReader reader(*session, reading);
  // The mark is taken first, so the rows include all that it covers.
  const std::optional<std::string> next = NextMark(*session, reader, cursor, follower.position);
  std::string condition;
  if (follower.position != kNoMark) {
    const std::string name = Identifier(cursor.name);
    const std::string mark = PercentDecode(follower.position.substr(1));
    if (!next && IsBehind(*session, reader, cursor, mark)) {
      database.Notify(
          "behind " + reader.relation().sql, Notice::Level::kWarning,
          fmt::format("every '{}' of {} is below {}, the greatest that was seen; if the cursor "
                      "has gone back, new rows are missed until --full-refresh",
                      Printable(cursor.name), reader.relation().shown, Printable(mark)));
    }
    const std::string bound = LowerBound(mark, cursor.type, reading.request.overlap);
    condition = fmt::format("{} >= {}{}", name, MarkLiteral(reader, cursor, bound),
                            cursor.type.IsIntegral() ? "::int8" : "");
    if (!reader.relation().At(NumberOf(cursor)).is_required)
      condition += fmt::format(" OR {} IS NULL", name);
  }
  reader.ReadWhere(condition, *follower.sink);
  reader.Commit();
  if (next) follower.position = *next;
}

}  // namespace weir::connectors::postgres
