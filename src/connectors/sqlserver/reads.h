#pragma once

// Reading rows: a snapshot's pages, and the changes of each method.
//
// Each Begin gives the position to replay from. Each Read gives `sink` the changes since `position`
// and moves it. Their results count only if the table is afterwards still as it was surveyed, and
// still has all changes since that position; the caller checks both.

#include <string>

#include "connectors/sqlserver/describe.h"

namespace weir::connectors::sqlserver {

struct TableRead {
  Database& database;
  const Survey& survey;
  const Reading& reading;

  /// The list that selects the reading's columns from the table, known as `t`.
  [[nodiscard]] std::string Columns() const;
  /// Gives `sink` the rows for which `condition` holds. An empty one holds for all.
  void Upsert(const odbc::Query& condition, RowSink& sink) const;
  /// `why` is a clause.
  [[noreturn]] void Lose(std::string_view why) const;
};

void CopyPage(const TableRead& read, Bookmark& bookmark, std::int64_t rows, RowSink& sink);

Position BeginCursor(const TableRead& read);
void ReadCursor(const TableRead& read, Position& position, RowSink& sink);

Position BeginTracking(const TableRead& read);
void ReadTracking(const TableRead& read, Position& position, RowSink& sink);
/// Throws kPositionLost unless the changes since `position` are all there.
void RequireTracked(const TableRead& read, const Position& position);

Position BeginCapture(const TableRead& read);
void ReadCapture(const TableRead& read, Position& position, RowSink& sink);
void RequireCaptured(const TableRead& read, const Position& position);

}  // namespace weir::connectors::sqlserver
