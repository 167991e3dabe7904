#include "connectors/postgres/table_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/postgres/values.h"

namespace weir::connectors::postgres {
namespace {

constexpr std::size_t kKeysPerQuery = 500;

/// Names an order of rows. A bookmark is good only in the order that it was taken in.
std::string OrderName(const Relation& relation, const UniqueIndex& index) {
  std::string name = std::to_string(relation.oid);
  for (const int number : index.columns) {
    const Attribute& attribute = relation.At(number);
    name += fmt::format("/{}.{}.{}", number, attribute.type, attribute.collation);
  }
  return name;
}

}  // namespace

TableReader::TableReader(Session& session, const Reading& reading, Session& witness)
    : session_(session), reading_(reading), fields_(reading.columns.size()) {
  try {
    // Unlike LOCK, this works on any kind of relation, and with a grant of some columns only.
    session_.Run(fmt::format(
        "{}SET LOCAL search_path TO DEFAULT; SELECT FROM {} LIMIT 0;"
        "SET LOCAL search_path = pg_catalog",
        session_.IsInTransaction() ? "" : "BEGIN READ ONLY;", SqlNameOf(reading.table)));
  } catch (const ServerError& error) {
    if (error.Has(states::kUndefinedTable))
      throw SchemaChanged(reading, "was dropped or renamed while it was being read");
    throw error.OrAt(reading.request.location);
  }
  relation_ = RequireAsDescribed(witness, reading);
  for (const SourceColumn& column : reading.columns) numbers_.push_back(NumberOf(column));
  // The functions that a view or a policy calls may count on it.
  if (!relation_.IsTable() || relation_.has_row_security)
    session_.Run("SET LOCAL search_path TO DEFAULT");
  // A view's casts, as from a timestamp to a date, must give what they give its other readers.
  if (relation_.IsView()) session_.Run("SET LOCAL TimeZone TO DEFAULT");
}

bool TableReader::ReadPage(std::string& after, std::int64_t rows, RowSink& sink) {
  const UniqueIndex* index = PagingIndex();
  const std::string order = index == nullptr ? "" : OrderName(relation_, *index);
  std::vector<std::string> last = after.empty() ? std::vector{order} : Split(after, ',');
  if (last.front() != order) {
    throw Error(codes::kPositionLost, reading_.request.location,
                {.cause = relation_.shown + " no longer has the index that its snapshot followed",
                 .remedy = "run again, to start the snapshot anew"});
  }
  if (index == nullptr) {
    Read("", sink);
    return false;
  }
  const std::string keys = ColumnList(index->columns);
  last.erase(last.begin());
  for (std::string& value : last) value = Literal(PercentDecode(value));
  const std::string where = last.empty() ? ""
                                         : fmt::format("WHERE ({}) OPERATOR({}.>) ({})", keys,
                                                       index->operators, Join(last, ", "));
  rows = std::max<std::int64_t>(rows, 1);
  // A page that is much of the table would else be found by sorting all of it, each time.
  session_.Run("SET LOCAL enable_sort = off; SET LOCAL max_parallel_workers_per_gather = 0");
  if (Read(fmt::format("{} ORDER BY {} LIMIT {}", where, keys, rows), sink) < rows) return false;
  after = order;
  for (const int number : index->columns)
    after +=
        ',' + PercentEncode(fields_[std::ranges::find(numbers_, number) - numbers_.begin()].text);
  return true;
}

void TableReader::ReadWhere(const std::string& condition, RowSink& sink) {
  Read(condition.empty() ? "" : "WHERE " + condition, sink);
}

void TableReader::ReadKeys(std::span<const std::vector<std::string>> keys, RowSink& sink) {
  const std::vector<int> numbers = KeyNumbers(reading_.table);
  const UniqueIndex* index = PagingIndex();
  const bool is_whole_key = index != nullptr && index->columns.size() == numbers.size();
  const std::string equals = fmt::format("({}) OPERATOR({}.=) ", ColumnList(numbers),
                                         is_whole_key ? index->operators : "pg_catalog");
  std::vector<DataType> types;
  for (const std::string& id : reading_.table.keys)
    types.push_back(std::ranges::find(reading_.columns, id, &SourceColumn::id)->type);
  for (std::size_t first = 0; first < keys.size(); first += kKeysPerQuery) {
    std::vector<std::string> matches;
    for (const auto& key : keys.subspan(first, std::min(kKeysPerQuery, keys.size() - first))) {
      std::vector<std::string> literals;
      for (std::size_t i = 0; i < types.size(); ++i)
        literals.push_back(CellLiteral(key.at(i), types[i]));
      matches.push_back(fmt::format("{}({})", equals, Join(literals, ", ")));
    }
    ReadWhere(Join(matches, " OR "), sink);
  }
}

void TableReader::Commit() { session_.Run("COMMIT"); }

std::string TableReader::From() const {
  // The log has the rows of an heir under the heir's own name.
  const bool is_alone = session_.settings().wants_log && !relation_.IsPartitioned();
  return (is_alone ? "ONLY " : "") + relation_.sql;
}

std::string TableReader::Selected(const SourceColumn& column) const {
  const Attribute& attribute = relation_.At(NumberOf(column));
  if (!relation_.IsView() || !HasTimeZone(attribute.type)) return Identifier(attribute.name);
  std::string utc = fmt::format("({} AT TIME ZONE 'UTC')", Identifier(attribute.name));
  if (column.type.IsTimestamp()) return utc;
  // It is kept as text, which is to be that of a table's column.
  return fmt::format("regexp_replace({}::text, '([0-9])( BC)?$', {})", utc, Literal(R"(\1+00\2)"));
}

const UniqueIndex* TableReader::PagingIndex() const {
  if (!reading_.table.keys_are_unique) return nullptr;
  const std::vector<int> keys = KeyNumbers(reading_.table);
  const auto is_key = [&](int number) { return std::ranges::count(keys, number) > 0; };
  for (const UniqueIndex& index : relation_.indexes) {
    if (!index.operators.empty() && std::ranges::all_of(index.columns, is_key)) return &index;
  }
  return nullptr;
}

std::string TableReader::ColumnList(const std::vector<int>& numbers) const {
  std::vector<std::string> names;
  for (const int number : numbers) names.push_back(Identifier(relation_.At(number).name));
  return Join(names, ", ");
}

std::int64_t TableReader::Read(const std::string& tail, RowSink& sink) {
  CellDecoder decoder(reading_.columns);
  std::vector<Cell> cells;
  std::vector<std::string> selected;
  for (const SourceColumn& column : reading_.columns) selected.push_back(Selected(column));
  std::int64_t rows = 0;
  try {
    session_.StartCopy(
        fmt::format("COPY (SELECT {} FROM {} {}) TO STDOUT", Join(selected, ", "), From(), tail));
    for (; session_.Next(line_); ++rows) {
      Require(SplitCopyLine(line_.bytes(), fields_), "a line of COPY has a field for each column");
      cells = fields_;
      decoder.Decode(cells);
      sink.Add(Change::kUpsert, cells, 0);
    }
  } catch (const ServerError& error) {
    throw error.OrAt(reading_.request.location);
  }
  return rows;
}

}  // namespace weir::connectors::postgres
