// Reading by a cursor. The next mark is taken before the rows are read, since a row that changes
// during the read may be missed while a later one is seen.

#include <fmt/format.h>

#include <algorithm>

#include "connectors/cursor.h"
#include "connectors/sqlserver/reads.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

const CatalogColumn& CursorOf(const TableRead& read) {
  return read.survey.catalog.Column(read.survey.table.cursor);
}

/// Empty if no row has a cursor.
std::string PresentMark(const TableRead& read) {
  const SourceColumn& column = CursorOf(read).column;
  // Every lower version is committed, however long a transaction has been open.
  if (FamilyOf(column) == Family::kRowVersion)
    return read.database.One({"SELECT MIN_ACTIVE_ROWVERSION()"})[0].value_or("");
  const odbc::Record row = read.database.One(
      {fmt::format("SELECT {}, CONVERT(nvarchar(34), SYSUTCDATETIME(), 121), "
                   "CONVERT(nvarchar(34), SYSDATETIME(), 121) FROM {} AS t",
                   Selected(column, fmt::format("MAX(t.{})", Identifier(column.name))),
                   read.survey.catalog.quoted)});
  if (!row[0] || FamilyOf(column) != Family::kMoment) return row[0].value_or("");
  // One row dated in the future must not hide all that come before then. Nothing tells whether a
  // column without an offset is in UTC or in the server's zone.
  Micros mark = std::min(TimeOf(*row[0]), TimeOf(row[1].value_or("")));
  if (!column.source_type.starts_with("datetimeoffset"))
    mark = std::min(mark, TimeOf(row[2].value_or("")));
  return FormatTimestamp(mark);
}

/// The condition for rows from the overlap before `mark`. Empty if that is all of them.
odbc::Query SinceMark(SourceColumn column, const std::string& mark, const Overlap& overlap) {
  if (mark.empty()) return {};
  std::string bound = LowerBound(mark, column.type, overlap);
  const Family family = FamilyOf(column);
  if (family == Family::kMoment) {
    // The two old types take three digits after the second, and no early years.
    constexpr std::size_t kMillis = 23;
    if (bound < "1901") return {};
    if (column.source_type.ends_with("datetime")) bound = bound.substr(0, kMillis);
  } else if (family == Family::kInteger) {
    column.source_type = "bigint";  // The overlap may reach below the column's own range.
  } else if (family == Family::kExact) {
    column.source_type = fmt::format("decimal(38,{})", column.type.scale());
  }
  odbc::Query condition;
  condition.text =
      fmt::format("t.{} >= {}", Identifier(column.name), Bound(column, bound, condition));
  return condition;
}

}  // namespace

Position BeginCursor(const TableRead& read) {
  return {.ancestry = read.survey.ancestry, .mark = PresentMark(read)};
}

void ReadCursor(const TableRead& read, Position& position, RowSink& sink) {
  const SourceColumn& column = CursorOf(read).column;
  std::string mark = PresentMark(read);
  if (FamilyOf(column) == Family::kRowVersion && mark < position.mark)
    read.Lose("its database's row versions have gone back, as they do in a restore");
  odbc::Query condition = SinceMark(column, position.mark, read.reading.request.overlap);
  if (CursorOf(read).is_nullable && !condition.text.empty())
    condition.text += fmt::format(" OR t.{} IS NULL", Identifier(column.name));
  read.Upsert(condition, sink);
  position.mark = std::move(mark);
}

}  // namespace weir::connectors::sqlserver
