// Change Tracking lists the keys that changed since a version. Each is joined to its row as it is
// now, and one that finds no row was deleted.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/sqlserver/reads.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

const std::vector<KeyPart>& TrackedKey(const TableRead& read) {
  return read.survey.catalog.PrimaryKey()->parts;
}

std::string SelectedKey(const TableRead& read, const std::string& alias) {
  std::vector<std::string> selected;
  for (const KeyPart& part : TrackedKey(read))
    selected.push_back(Selected(part.column, alias + "." + Identifier(part.column.name)));
  return Join(selected, ", ");
}

std::int64_t PresentVersion(const TableRead& read) {
  const auto version = read.database.One({"SELECT CHANGE_TRACKING_CURRENT_VERSION()"})[0];
  if (!version) read.Lose("its database's Change Tracking is off");
  return NumberOf(version);
}

/// A truncation moves the version since which a table is tracked up to the database's. While the
/// two are equal that shows nothing, so a position keeps the key of some row. Only a truncation
/// removes that row with no change, or lets it be inserted again.
std::vector<std::string> ChooseWitness(const TableRead& read) {
  const auto is_ordered = [](const auto& part) {
    return FamilyOf(part.column) != Family::kUnordered;
  };
  if (!std::ranges::all_of(TrackedKey(read), is_ordered)) return {};
  std::vector<std::string> key;
  for (const odbc::Record& row : read.database.session.All(
           {fmt::format("SELECT TOP (1) {} FROM {} AS t", SelectedKey(read, "t"),
                        read.survey.catalog.quoted)})) {
    for (const auto& value : row) key.push_back(value.value_or(""));
  }
  return key;
}

void RequireWitness(const TableRead& read, const Position& position) {
  if (position.witness.empty()) return;
  const auto find = [&](odbc::Query query) {
    for (std::size_t i = 0; i < position.witness.size(); ++i) {
      const SourceColumn& column = TrackedKey(read).at(i).column;
      query.text += fmt::format(" {} t.{} = {}", i == 0 ? "WHERE" : "AND", Identifier(column.name),
                                Bound(column, position.witness[i], query));
    }
    return read.database.session.All(query);
  };
  // In this order, a row that is deleted between the two is found by both.
  const std::string& table = read.survey.catalog.quoted;
  const bool is_there = !find({fmt::format("SELECT 1 FROM {} AS t", table)}).empty();
  const auto changes = find(
      {fmt::format("SELECT t.SYS_CHANGE_OPERATION FROM CHANGETABLE(CHANGES {}, ?) AS t", table),
       {NumberOf(position.mark)}});
  if (changes.empty() ? !is_there : changes.front()[0] == "I") read.Lose("it was truncated");
}

void ReadTrackedRows(const TableRead& read, std::int64_t since, RowSink& sink) {
  const std::vector<SourceColumn>& columns = read.reading.columns;
  std::vector<std::string> equal;
  std::vector<std::size_t> places;
  for (const KeyPart& part : TrackedKey(read)) {
    equal.push_back(fmt::format("t.{0} = c.{0}", Identifier(part.column.name)));
    places.push_back(std::ranges::find(columns, part.column.id, &SourceColumn::id) -
                     columns.begin());
    Require(places.back() < columns.size(), "a reading has the table's keys");
  }
  const odbc::Query query{
      fmt::format("SELECT {0}, {1} FROM CHANGETABLE(CHANGES {2}, ?) AS c LEFT JOIN {2} AS t ON {3}",
                  read.Columns(), SelectedKey(read, "c"), read.survey.catalog.quoted,
                  Join(equal, " AND ")),
      {since}};
  CellMaker cells(columns);
  std::vector<Cell> changed_key(columns.size());
  read.database.session.Stream(query, [&](odbc::Row row) {
    const bool is_there = row[places.front()].kind == Cell::Kind::kText;
    bool is_same_key = is_there;
    for (std::size_t i = 0; i < places.size(); ++i) {
      changed_key[places[i]] = row[columns.size() + i];
      is_same_key = is_same_key && changed_key[places[i]].text == row[places[i]].text;
    }
    // By its collation, the server may have joined a key to another spelling of it.
    if (!is_same_key) sink.Add(Change::kDelete, cells.Make(changed_key), 0);
    if (is_there) sink.Add(Change::kUpsert, cells.Make(row), 0);
  });
}

}  // namespace

Position BeginTracking(const TableRead& read) {
  // The row is chosen first, so that it was there at the version.
  Position position{.ancestry = read.survey.ancestry, .witness = ChooseWitness(read)};
  const std::int64_t version = PresentVersion(read);
  position.mark = std::to_string(version);
  if (version != read.survey.catalog.tracked_since) position.witness.clear();
  return position;
}

void ReadTracking(const TableRead& read, Position& position, RowSink& sink) {
  Database& database = read.database;
  // Without a snapshot, rows that change during the read come again in the next one.
  if (database.has_snapshots) database.session.Run("BEGIN TRANSACTION");
  const std::int64_t last = NumberOf(position.mark);
  const std::int64_t version = PresentVersion(read);
  if (version < last) read.Lose("its database's version has gone back, as it does in a restore");
  RequireWitness(read, position);
  if (version > last) {
    ReadTrackedRows(read, last, sink);
    position.mark = std::to_string(version);
    position.witness.clear();
  }
  if (database.has_snapshots) database.session.Run("COMMIT TRANSACTION");
}

void RequireTracked(const TableRead& read, const Position& position) {
  const std::optional<std::int64_t>& least = read.survey.catalog.least_valid_version;
  if (!least) read.Lose("its Change Tracking is off, or hidden from the user");
  if (NumberOf(position.mark) >= *least) return;
  read.Lose(fmt::format("Change Tracking has cleaned up to version {}, past version {}", *least,
                        position.mark));
}

}  // namespace weir::connectors::sqlserver
