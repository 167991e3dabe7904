#include "flows/views/table_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "delta/json.h"
#include "delta/scan.h"
#include "flows/internal_query.h"
#include "plan/functions.h"

namespace weir::flows::views {
namespace {

using delta::DataFile;
using plan::PlanPtr;

bool ChangesRows(const delta::Revision& revision) {
  return RemovesRows(revision.commit) ||
         std::ranges::any_of(revision.commit.added, &DataFile::data_change);
}

bool Overwrites(const delta::Revision& revision) {
  constexpr std::array kRowByRow = {"MERGE", "UPDATE", "DELETE"};
  const delta::Commit& commit = revision.commit;
  return RemovesRows(commit) && std::ranges::count(kRowByRow, commit.operation) == 0 &&
         !commit.parameters.contains(kIncrementalParameter);
}

}  // namespace

TableChanges::TableChanges(const Input& input, const sources::Position& since,
                           const Context& context, const delta::Io& io)
    : io_(io), label_(input.label), table_(input.batch.table) {
  try {
    Find(since, context);
  } catch (const Error& error) {
    if (error.Is(codes::kHistoryUnavailable) || error.Is(codes::kPathNotFound)) {
      obstacle_ = {"DATA_FILE_MISSING", error.cause()};
    } else if (error.Is(codes::kSourceSchemaChanged)) {
      obstacle_ = {"DATA_SCHEMA_CHANGED", error.cause()};
    } else {
      throw;
    }
  }
  rows_ = EstimateRows(added_) + EstimateRows(removed_);
  for (const delta::RowDeletion& pick : revived_) rows_ += std::ssize(pick.rows);
  // The rows that are handed on replace about as many.
  for (const delta::RowDeletion& pick : deleted_)
    rows_ += std::ssize(pick.rows) * (new_rows_ ? 2 : 1);
}

bool TableChanges::removes_rows() const { return !removed_.empty() || !deleted_.empty(); }

Change TableChanges::Read() const {
  const delta::Snapshot& table = table_->snapshot;
  const Columns columns = plan::NewColumns(VisibleSchema(*delta::Scan(io_, table, {}, {})));
  const auto whole = [&](const std::vector<DataFile>& files) {
    return files.empty() ? nullptr : delta::Scan(io_, table, files, {});
  };
  const auto concat = [&](std::vector<PlanPtr> parts) {
    for (PlanPtr& part : parts) part = part ? As(part, Positional(columns)) : nullptr;
    return Concat(std::move(parts), columns);
  };
  return {concat({whole(added_), ScanRows(revived_), new_rows_}),
          concat({whole(removed_), ScanRows(deleted_)})};
}

PlanPtr TableChanges::ScanOld() const {
  const delta::Snapshot old = history().SnapshotAt(since_);
  std::set<std::string_view> live;
  for (const DataFile& file : table_->snapshot.files) live.insert(file.path);
  for (const DataFile& file : old.files) {
    if (file.deletion_vector || !live.contains(file.path)) history().CheckPresent(file, since_);
  }
  return delta::Scan(io_, table_->snapshot, old.files, {});
}

void TableChanges::Find(const sources::Position& since, const Context& context) {
  const delta::Snapshot& table = table_->snapshot;
  const delta::Json position = delta::Json::Parse(since.json).value_or(delta::Json());
  since_ = position["version"].AsInteger().value_or(table.version);
  if (position["table"].text() != table.metadata.id || since_ >= table.version) {
    obstacle_ = {"CHANGE_SET_MISSING", fmt::format("'{}' is not the table that it read", label_)};
    return;
  }
  const std::vector<delta::Revision> revisions = history().Revisions(since_ + 1, table.version);
  for (const delta::Revision& revision : revisions) {
    history().CheckCompatible(*revision.before, table.metadata, revision.commit.read_version);
    if (revision.commit.id.empty() || revision.commit.id != position["commit"].text()) continue;
    obstacle_ = {"CHANGE_SET_MISSING", fmt::format("another program's commit to '{}' came before "
                                                   "the one that it read",
                                                   label_)};
    return;
  }
  const auto known = context.changes.Find(revisions.back().commit.id);
  if (!known || std::any_of(revisions.begin(), revisions.end() - 1, ChangesRows)) {
    was_overwritten_ = std::ranges::any_of(revisions, Overwrites);
    CompareFiles(revisions);
    return;
  }
  added_ = known->added;
  deleted_ = known->deletions;
  new_rows_ = known->rows;
}

/// Files that only compaction moved count for nothing, and neither do those that came and went.
void TableChanges::CompareFiles(const std::vector<delta::Revision>& revisions) {
  const std::string& root = table_->snapshot.root;
  struct Tally {
    DataFile file;
    int net = 0;
  };
  std::map<std::string, std::map<std::string, Tally>> by_path_and_vector;
  std::map<std::string, DataFile> described;  // A `remove` need not say what its file holds.
  const auto count = [&](const DataFile& file, int sign) {
    const auto vector = file.deletion_vector.value_or(delta::DeletionVector{});
    Tally& tally = by_path_and_vector[AbsolutePath(root, file)][fmt::format(
        "{}@{}", vector.path_or_data, vector.offset.value_or(-1))];
    tally = {file, tally.net + (file.data_change ? sign : 0)};
  };
  for (const delta::Revision& revision : revisions) {
    for (const DataFile& file : revision.commit.removed) count(file, -1);
    for (const DataFile& file : revision.commit.added) {
      count(file, 1);
      described[AbsolutePath(root, file)] = file;
    }
  }
  if (std::ranges::any_of(revisions, delta::RemovesRows, &delta::Revision::commit)) {
    for (DataFile& file : history().SnapshotAt(since_).files)
      described[AbsolutePath(root, file)] = std::move(file);
  }

  for (const auto& [path, versions] : by_path_and_vector) {
    std::vector<DataFile> came;
    std::vector<DataFile> went;
    for (const auto& [vector, tally] : versions) {
      if (tally.net == 0) continue;
      DataFile file = described.contains(path) ? described.at(path) : tally.file;
      file.deletion_vector = tally.file.deletion_vector;
      history().CheckPresent(file, since_);
      std::fill_n(std::back_inserter(tally.net > 0 ? came : went), std::abs(tally.net), file);
    }
    if (came.size() == 1 && went.size() == 1) {
      CompareVectors(went[0], came[0]);
      continue;
    }
    added_.insert(added_.end(), came.begin(), came.end());
    removed_.insert(removed_.end(), went.begin(), went.end());
  }
}

void TableChanges::CompareVectors(const DataFile& before, const DataFile& after) {
  const std::vector<std::int64_t> old = ReadDeletedRows(io_, table_->snapshot.root, before);
  const std::vector<std::int64_t> now = ReadDeletedRows(io_, table_->snapshot.root, after);
  const auto note = [](std::vector<delta::RowDeletion>& picks, const DataFile& file,
                       const auto& all, const auto& without) {
    delta::RowDeletion pick{file};
    std::ranges::set_difference(all, without, std::back_inserter(pick.rows));
    if (!pick.rows.empty()) picks.push_back(std::move(pick));
  };
  note(deleted_, before, now, old);
  note(revived_, after, old, now);
}

delta::History TableChanges::history() const { return {io_, *table_, label_, "run it again"}; }

PlanPtr TableChanges::ScanRows(const std::vector<delta::RowDeletion>& picks) const {
  if (picks.empty()) return nullptr;
  std::vector<DataFile> files;
  std::vector<Row> positions;
  for (const delta::RowDeletion& pick : picks) {
    for (const std::int64_t row : pick.rows) positions.push_back({{std::ssize(files)}, {row}});
    files.emplace_back(pick.file).deletion_vector.reset();
  }
  const PlanPtr rows = delta::Scan(io_, table_->snapshot, files, {.with_positions = true});
  const PlanPtr wanted =
      plan::MakeRows({{"file", TypeKind::kLong}, {"row", TypeKind::kLong}}, std::move(positions));
  const auto same = [&](const char* stored, const char* listed) {
    return plan::MakeCall("=", {ColumnOf(rows, stored), ColumnOf(wanted, listed)});
  };
  return SemiJoin(rows, wanted,
                  plan::MakeCall("and", {same(delta::kFileIndexColumn, "file"),
                                         same(delta::kRowIndexColumn, "row")}));
}

std::int64_t EstimateRows(const std::vector<DataFile>& files) {
  constexpr std::int64_t kBytesPerRow = 20;
  std::int64_t rows = 0;
  for (const DataFile& file : files)
    rows += delta::CountRows({file}).value_or(1 + (file.size / kBytesPerRow));
  return rows;
}

}  // namespace weir::flows::views
