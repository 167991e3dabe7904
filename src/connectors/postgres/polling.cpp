#include "connectors/postgres/polling.h"

#include <fmt/format.h>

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
         " <= (SELECT least(now()::timestamp, now() AT TIME ZONE reset_val)"
         " FROM pg_settings WHERE name = 'TimeZone')";
}

/// The position of the greatest value that is there, unless `position` is further.
std::string NextMark(Session& session, const TableReader& reader, const SourceColumn& cursor,
                     const std::string& position) {
  const std::string name = Identifier(cursor.name);
  std::string condition = IsPlausibleMark(cursor, reader.relation().At(NumberOf(cursor)));
  if (position != kNoMark)
    condition += fmt::format(" AND {} > {}", name, Literal(PercentDecode(position.substr(1))));
  const std::vector<Row> rows = session.Run(fmt::format(
      "SELECT {} FROM {} WHERE {} ORDER BY 1 DESC LIMIT 1", name, reader.From(), condition));
  if (rows.empty()) return position;
  Cell mark = Cell::Text(rows.front()[0]);
  CellDecoder({cursor}).Decode({&mark, 1});
  return "=" + PercentEncode(mark.text, " :");
}

}  // namespace

std::string BeginPolling(Database& database, const Reading& reading) {
  const Database::Lease session = database.Borrow();
  TableReader reader(*session, reading);
  std::string position =
      NextMark(*session, reader, *reading.table.Find(reading.table.cursor), kNoMark);
  reader.Commit();
  return position;
}

void Poll(Database& database, Follower& follower) {
  const Reading& reading = *follower.reading;
  const SourceColumn& cursor = *reading.table.Find(reading.table.cursor);
  const Database::Lease session = database.Borrow();
  TableReader reader(*session, reading);
  // The mark is taken first, so the rows include all that it covers.
  const std::string next = NextMark(*session, reader, cursor, follower.position);
  std::string condition;
  if (follower.position != kNoMark) {
    const std::string name = Identifier(cursor.name);
    const std::string bound = LowerBound(PercentDecode(follower.position.substr(1)), cursor.type,
                                         reading.request.overlap);
    condition =
        fmt::format("{} >= {}{}", name, Literal(bound), cursor.type.IsIntegral() ? "::int8" : "");
    if (!reader.relation().At(NumberOf(cursor)).is_required)
      condition += fmt::format(" OR {} IS NULL", name);
  }
  reader.ReadWhere(condition, *follower.sink);
  reader.Commit();
  follower.position = next;
}

}  // namespace weir::connectors::postgres
