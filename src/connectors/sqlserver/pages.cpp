// A snapshot goes along a unique index, a page at a time. Only the server compares keys, since it
// has collations, and an order of its own for GUIDs.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/sqlserver/reads.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

bool IsPageable(const UniqueIndex& index) {
  return !index.allows_null && std::ranges::all_of(index.parts, [](const KeyPart& part) {
    return part.column.unreadable.empty() && FamilyOf(part.column) != Family::kUnordered;
  });
}

std::string OrderName(const UniqueIndex& index) {
  std::vector<std::string> parts;
  for (const auto& [column, is_descending] : index.parts) {
    parts.push_back(fmt::format("{} {} {}{}", column.id, column.source_type, column.memo,
                                is_descending ? " desc" : ""));
  }
  return Join(parts, ";");
}

/// The one with this `order`, if that is not empty. Along an index of the table's keys, no update
/// moves a key from one page to another. Null if none will do.
const UniqueIndex* ChooseIndex(const Survey& survey, const std::string& order) {
  const auto is_key = [&](const KeyPart& part) {
    return std::ranges::count(survey.table.keys, part.column.id) > 0;
  };
  const UniqueIndex* first = nullptr;
  for (const UniqueIndex& index : survey.catalog.indexes) {
    if (!IsPageable(index) || (!order.empty() && OrderName(index) != order)) continue;
    if (std::ranges::all_of(index.parts, is_key)) return &index;
    if (first == nullptr) first = &index;
  }
  return first;
}

/// Adds the condition that a row comes after `key`. T-SQL has no comparison of rows.
void AddAfter(const UniqueIndex& index, const std::vector<std::string>& key, odbc::Query& query) {
  const auto compare = [&](std::size_t i, std::string_view how) {
    const SourceColumn& column = index.parts[i].column;
    return fmt::format("t.{} {} {}", Identifier(column.name), how, Bound(column, key.at(i), query));
  };
  query.text += " WHERE ";
  // The rest implies it, but it lets the server seek whatever it makes of the rest.
  if (key.size() > 1)
    query.text += compare(0, index.parts[0].is_descending ? "<=" : ">=") + " AND ";
  std::vector<std::string> ways;
  for (std::size_t last = 0; last < index.parts.size(); ++last) {
    std::string& way = ways.emplace_back();
    for (std::size_t i = 0; i < last; ++i) way += compare(i, "=") + " AND ";
    way += compare(last, index.parts[last].is_descending ? "<" : ">");
  }
  query.text += "(" + Join(ways, " OR ") + ")";
}

}  // namespace

std::string TableRead::Columns() const {
  std::vector<std::string> selected;
  for (const SourceColumn& column : reading.columns) {
    const bool is_there = survey.table.Find(column.id) != nullptr;
    selected.push_back(is_there ? Selected(column, "t." + Identifier(column.name)) : "NULL");
  }
  return Join(selected, ", ");
}

void TableRead::Upsert(const odbc::Query& condition, RowSink& sink) const {
  CellMaker cells(reading.columns);
  database.session.Stream(
      {fmt::format("SELECT {} FROM {} AS t{}{}", Columns(), survey.catalog.quoted,
                   condition.text.empty() ? "" : " WHERE ", condition.text),
       condition.parameters},
      [&](odbc::Row row) { sink.Add(Change::kUpsert, cells.Make(row), 0); });
}

void TableRead::Lose(std::string_view why) const {
  throw Error(codes::kPositionLost, reading.request.location,
              {.cause = fmt::format("{} cannot be read on from where it was: {}",
                                    reading.request.id.ToString(), why),
               .remedy = "refresh the table in full, or turn on its `auto_full_refresh_policy`"});
}

void CopyPage(const TableRead& read, Bookmark& bookmark, std::int64_t rows, RowSink& sink) {
  const CatalogTable& catalog = read.survey.catalog;
  const bool is_begun = !bookmark.after.empty();
  PageEnd end = is_begun ? PageEnd::FromText(bookmark.after) : PageEnd{};
  const UniqueIndex* index = ChooseIndex(read.survey, end.order);
  if (index == nullptr) {
    if (is_begun) read.Lose("the index along which its snapshot was taken has changed");
    read.Upsert({}, sink);
    bookmark.is_done = true;
    return;
  }

  std::vector<std::string> selected = {read.Columns()};
  std::vector<std::string> order;
  std::vector<std::size_t> places;
  const std::vector<SourceColumn>& columns = read.reading.columns;
  for (const auto& [column, is_descending] : index->parts) {
    const std::string reference = "t." + Identifier(column.name);
    order.push_back(reference + (is_descending ? " DESC" : ""));
    const auto found = std::ranges::find(columns, column.id, &SourceColumn::id);
    places.push_back(found - columns.begin());
    if (found != columns.end()) continue;
    places.back() += selected.size() - 1;
    selected.push_back(Selected(column, reference));
  }
  odbc::Query query{
      fmt::format("SELECT TOP ({}) {} FROM {} AS t", rows, Join(selected, ", "), catalog.quoted)};
  if (is_begun) AddAfter(*index, end.key, query);
  query.text += " ORDER BY " + Join(order, ", ");

  end = {OrderName(*index), std::vector<std::string>(places.size())};
  CellMaker cells(columns);
  std::int64_t count = 0;
  read.database.session.Stream(query, [&](odbc::Row row) {
    sink.Add(Change::kUpsert, cells.Make(row), 0);
    if (++count < rows) return;
    for (std::size_t i = 0; i < places.size(); ++i) end.key[i] = row[places[i]].text;
  });
  bookmark.is_done = count < rows;
  if (!bookmark.is_done) bookmark.after = end.ToText();
}

}  // namespace weir::connectors::sqlserver
