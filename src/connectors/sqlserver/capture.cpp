// CDC's change tables are read directly. Its functions hide __$command_id, without which the
// changes of one transaction can come in the wrong order.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "connectors/sqlserver/reads.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

/// The values of __$operation.
constexpr std::string_view kDeleted = "1";
constexpr std::string_view kInserted = "2";
constexpr std::string_view kBeforeUpdate = "3";

Lsn NextLsn(Lsn lsn) {
  for (auto byte = lsn.rbegin(); byte != lsn.rend(); ++byte) {
    *byte = static_cast<char>(static_cast<unsigned char>(*byte) + 1);
    if (*byte != 0) break;
  }
  return lsn;
}

/// Turns the rows of change tables into changes. A row has the reading's columns, and then its
/// operation, its transaction's LSN, its place in the transaction and the time of the commit.
class ChangeDecoder {
 public:
  ChangeDecoder(const TableRead& read, RowSink& sink)
      : read_(read),
        sink_(sink),
        cells_(read.reading.columns),
        width_(read.reading.columns.size()) {
    const std::vector<SourceColumn>& columns = read.reading.columns;
    for (const std::string& id : read.reading.table.keys) {
      places_.push_back(std::ranges::find(columns, id, &SourceColumn::id) - columns.begin());
      Require(places_.back() < width_, "a reading has the table's keys");
    }
  }

  void Take(odbc::Row row) {
    const std::string_view operation = row[width_].text;
    const bool is_old_image = operation == kDeleted || operation == kBeforeUpdate;
    if (row[width_ + 1].text != transaction_) {
      GiveOldKey(Change::kDelete);
      transaction_ = row[width_ + 1].text;
      time_ = row[width_ + 3].kind == Cell::Kind::kText ? TimeOf(row[width_ + 3].text) : 0;
      arrived_.clear();
    }
    // An update is an old image and then a new one at the same place; of a key, or where the server
    // chooses, they are a delete and an insert.
    if (is_old_image || row[width_ + 2].text != place_) GiveOldKey(Change::kDelete);
    if (is_old_image) {
      // Only its key is used, since an old image lacks the large values that did not change.
      old_key_ = KeyOf(row);
      place_ = row[width_ + 2].text;
      return;
    }
    if (old_key_ || !read_.reading.table.keys_are_unique) NoteArrival(KeyOf(row), operation);
    sink_.Add(Change::kUpsert, cells_.Make(row), time_);
  }

  void Finish() {
    GiveOldKey(Change::kDelete);
    for (const odbc::Record& key : doubtful_) {
      odbc::Query condition;
      for (std::size_t i = 0; i < key.size(); ++i) {
        const SourceColumn& column = read_.reading.columns[places_[i]];
        condition.text +=
            fmt::format("{}t.{} {}", i == 0 ? "" : " AND ", Identifier(column.name),
                        key[i] ? "= " + Bound(column, *key[i], condition) : "IS NULL");
      }
      read_.Upsert(condition, sink_);
    }
  }

 private:
  [[nodiscard]] odbc::Record KeyOf(odbc::Row row) const {
    odbc::Record key(places_.size());
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (row[places_[i]].kind == Cell::Kind::kText) key[i] = row[places_[i]].text;
    }
    return key;
  }

  static std::size_t HashOf(const odbc::Record& key) {
    std::size_t hash = 0;
    for (const auto& part : key) hash = (hash * 31) + std::hash<std::optional<std::string>>()(part);
    return hash;
  }

  void NoteArrival(const odbc::Record& key, std::string_view operation) {
    const bool stays = old_key_ == key;
    if (stays) old_key_.reset();
    GiveOldKey(Change::kMove);
    if (!read_.reading.table.keys_are_unique && (!stays || operation == kInserted))
      arrived_.insert(HashOf(key));
  }

  void GiveOldKey(Change change) {
    if (!old_key_) return;
    // Where no index forbids it, two rows share a key for a moment in `SET id = id + 1`. The log
    // does not tell which of them leaves it, so the table is asked at the end.
    if (arrived_.contains(HashOf(*old_key_))) doubtful_.insert(*old_key_);
    std::vector<Cell> row(width_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (const auto& value = (*old_key_)[i]) row[places_[i]] = Cell::Text(*value);
    }
    sink_.Add(change, cells_.Make(row), time_);
    old_key_.reset();
  }

  const TableRead& read_;
  RowSink& sink_;
  CellMaker cells_;
  std::size_t width_;
  std::vector<std::size_t> places_;  ///< Of the keys.

  Lsn transaction_;
  Micros time_ = 0;
  std::optional<odbc::Record> old_key_;  ///< Of an old image that may yet have a new one.
  std::string place_;                    ///< Of that image.
  std::unordered_set<std::size_t> arrived_;
  std::set<odbc::Record> doubtful_;
};

/// Reads from `from` up to but not including `to`.
void ReadInstance(const TableRead& read, const CaptureInstance& instance, const Lsn& from,
                  const Lsn& to, ChangeDecoder& decoder) {
  for (const std::string& key : read.reading.table.keys) {
    if (!instance.columns.contains(key))
      read.Lose(fmt::format("the capture instance '{}' lacks its key", Printable(instance.name)));
  }
  std::vector<std::string> selected;
  for (const SourceColumn& column : read.reading.columns) {
    const auto name = instance.columns.find(column.id);
    selected.push_back(name == instance.columns.end()
                           ? "NULL"
                           : Selected(column, "c." + Identifier(name->second)));
  }
  // The times of commits are in the server's zone.
  const odbc::Query query{
      fmt::format(
          "SELECT {}, c.[__$operation], c.[__$start_lsn], c.[__$seqval], CONVERT(nvarchar(34), "
          "DATEADD(minute, -DATEPART(tzoffset, SYSDATETIMEOFFSET()), m.tran_end_time), 121) "
          "FROM {} AS c LEFT JOIN cdc.lsn_time_mapping AS m ON m.start_lsn = c.[__$start_lsn] "
          "WHERE c.[__$start_lsn] >= CONVERT(binary(10), ?) "
          "AND c.[__$start_lsn] < CONVERT(binary(10), ?) "
          "ORDER BY c.[__$start_lsn], c.[__$command_id], c.[__$seqval], c.[__$operation]",
          Join(selected, ", "), instance.change_table),
      {odbc::Bytes{from}, odbc::Bytes{to}}};
  read.database.session.Stream(query, [&](odbc::Row row) { decoder.Take(row); });
}

}  // namespace

Position BeginCapture(const TableRead& read) {
  const CaptureInstance& instance = read.survey.instance();
  if (instance.start.empty()) {
    throw Error(codes::kSourceUnavailable, read.reading.request.location,
                {.cause = fmt::format("the capture instance '{}' has not started yet",
                                      Printable(instance.name)),
                 .remedy = "check that SQL Server Agent and the capture job are running"});
  }
  // The job trails the commits, so the replay repeats some changes that the snapshot has.
  return {.ancestry = read.survey.ancestry,
          .mark = std::max(NextLsn(read.survey.catalog.captured_to), instance.start)};
}

void ReadCapture(const TableRead& read, Position& position, RowSink& sink) {
  const CatalogTable& catalog = read.survey.catalog;
  const Lsn& start = read.survey.instance().start;
  const Lsn end = NextLsn(catalog.captured_to);
  if (position.mark > std::max(end, start))
    read.Lose("its database's log has gone back, as it does in a restore");
  if (position.mark >= end) return;
  ChangeDecoder decoder(read, sink);
  if (position.mark < start)
    ReadInstance(read, catalog.instances.front(), position.mark, start, decoder);
  ReadInstance(read, read.survey.instance(), std::max(position.mark, start), end, decoder);
  decoder.Finish();
  position.mark = end;
}

void RequireCaptured(const TableRead& read, const Position& position) {
  const auto reaches_back = [&](const CaptureInstance& instance) {
    return !instance.start.empty() && instance.start <= position.mark;
  };
  if (std::ranges::any_of(read.survey.catalog.instances, reaches_back)) return;
  read.Lose("CDC has cleaned up changes that were not read, or their capture instance was dropped");
}

}  // namespace weir::connectors::sqlserver
