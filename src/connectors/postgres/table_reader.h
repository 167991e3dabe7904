#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/description.h"

namespace weir::connectors::postgres {

/// Reads rows with COPY, in one transaction whose lock keeps the table as it was described.
class TableReader {
 public:
  /// Begins the transaction. Throws kSourceSchemaChanged.
  TableReader(Session& session, const Reading& reading) : TableReader(session, reading, session) {}
  /// For a `session` that has begun one, with a snapshot. `witness` sees the catalog of now.
  TableReader(Session& session, const Reading& reading, Session& witness);

  /// Gives up to `rows` rows from `after`, and moves that. False once there are no more. Without a
  /// unique index on its keys the whole table is one page.
  bool ReadPage(std::string& after, std::int64_t rows, RowSink& sink);
  /// An empty `condition` takes all.
  void ReadWhere(const std::string& condition, RowSink& sink);
  void ReadKeys(std::span<const std::vector<std::string>> keys, RowSink& sink);
  void Commit();

  [[nodiscard]] const Relation& relation() const { return relation_; }
  /// What a query's FROM names.
  [[nodiscard]] std::string From() const;
  /// What a query selects for a column, so that a timestamp comes in UTC.
  [[nodiscard]] std::string Selected(const SourceColumn& column) const;

 private:
  /// Null if there is none.
  [[nodiscard]] const UniqueIndex* PagingIndex() const;
  [[nodiscard]] std::string ColumnList(const std::vector<int>& numbers) const;
  /// `tail` follows FROM. Returns the number of rows, and leaves the last in `fields_`.
  std::int64_t Read(const std::string& tail, RowSink& sink);

  Session& session_;
  const Reading& reading_;
  Relation relation_;
  std::vector<int> numbers_;  // Of the reading's columns.
  Packet line_;
  std::vector<Cell> fields_;
};

}  // namespace weir::connectors::postgres
