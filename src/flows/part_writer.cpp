#include "flows/part_writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/ids.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/columns.h"
#include "flows/internal_query.h"
#include "flows/schema_evolution.h"
#include "storage/storage.h"

namespace weir::flows {

PartWriter::PartWriter(const delta::Io& io, warehouse::ViewPtr base, std::string file_prefix,
                       Micros now)
    : io_(io),
      base_(std::move(base)),
      file_prefix_(std::move(file_prefix)),
      now_(now),
      commit_{.read_version = base_->snapshot.version, .id = NewUuid(), .time = now} {}

const delta::Metadata& PartWriter::metadata() const {
  return commit_.metadata ? *commit_.metadata : base().metadata;
}

bool PartWriter::HasChanges() const {
  return commit_.metadata || commit_.protocol || !commit_.added.empty() || !commit_.removed.empty();
}

std::vector<delta::DataFile> PartWriter::KeptFiles(
    const std::vector<delta::ColumnRange>& ranges) const {
  if (!keeps_base_) return {};
  // Statistics of a narrower type are not compared with values of the wider one.
  std::vector<delta::DataFile> files =
      ranges.empty() || NeedsRewrite(base().metadata.schema, metadata().schema)
          ? base().files
          : delta::FilesThatMayMatch(base(), ranges);
  std::set<std::string_view> removed;
  for (const delta::DataFile& file : commit_.removed) removed.insert(file.path);
  std::erase_if(files, [&](const delta::DataFile& file) { return removed.contains(file.path); });
  return files;
}

plan::PlanPtr PartWriter::Scan(const std::vector<delta::DataFile>& files,
                               bool with_positions) const {
  return delta::Scan(io_,
                     {.root = base().root,
                      .protocol = commit_.protocol.value_or(base().protocol),
                      .metadata = metadata()},
                     files, {.with_positions = with_positions});
}

void PartWriter::Clear() {
  for (const delta::DataFile& file : KeptFiles())
    commit_.removed.push_back(delta::ToRemoved(file, now_));
  keeps_base_ = false;
}

void PartWriter::Reshape(const delta::TableShape& shape) { delta::Reshape(base(), shape, commit_); }

void PartWriter::RewriteWidened() {
  if (!MustRewrite()) return;
  Replace(base().files, Scan(base().files), false);
  keeps_base_ = false;
}

engine::FileLayout PartWriter::Layout() const {
  return delta::LayoutFor(base().root, metadata(), file_prefix_, true);
}

void PartWriter::Add(const std::vector<engine::WrittenFile>& files, bool data_change,
                     const delta::Properties& tags) {
  Sync(files);
  for (const engine::WrittenFile& file : files) {
    commit_.added.push_back(delta::ToDataFile(base().root, metadata(), file, now_));
    commit_.added.back().data_change = data_change;
    commit_.added.back().tags = tags;
  }
}

std::int64_t PartWriter::Append(const plan::PlanPtr& rows) {
  const std::vector<engine::WrittenFile> files = Write(rows);
  Add(files);
  return CountRows(files);
}

void PartWriter::Replace(const std::vector<delta::DataFile>& files, const plan::PlanPtr& rows,
                         bool data_change, const delta::Properties& tags) {
  Add(Write(rows), data_change, tags);
  for (const delta::DataFile& file : files) {
    commit_.removed.push_back(delta::ToRemoved(file, now_));
    commit_.removed.back().data_change = data_change;
  }
}

void PartWriter::Update(std::vector<delta::RowDeletion> deletions, const plan::PlanPtr& rows) {
  if (deletions.empty() ||
      (IsEnabled(metadata(), delta::kDeletionVectorsProperty) && !MustRewrite())) {
    if (!deletions.empty())
      delta::DeleteRows(io_, base().root, deletions, file_prefix_, now_, commit_);
    Append(rows);
    return;
  }
  std::vector<delta::DataFile> files;
  std::set<std::string> paths;
  for (const delta::RowDeletion& deletion : deletions)
    paths.insert(files.emplace_back(deletion.file).path);
  if (MustRewrite()) {
    for (const delta::DataFile& file : base().files) {
      if (!paths.contains(file.path)) deletions.push_back({files.emplace_back(file)});
    }
    keeps_base_ = false;
  }
  const Schema& schema = metadata().schema;
  Replace(files,
          plan::MakeUnion(
              {Arrange(ScanWithout(files, std::move(deletions)), schema), Arrange(rows, schema)}),
          true);
}

void PartWriter::AddChangeFeed(const plan::PlanPtr& changes) {
  const engine::FileLayout layout =
      delta::ChangeLayoutFor(base().root, metadata(), file_prefix_, true);
  const std::vector<engine::WrittenFile> files =
      io_.engine.Write({.plan = changes, .layout = layout}).files;
  Sync(files);
  for (const engine::WrittenFile& file : files) {
    commit_.change_files.push_back(delta::ToChangeFile(base().root, metadata(), file));
  }
}

warehouse::ViewPtr PartWriter::Finish(std::string operation, std::int64_t state) const {
  delta::Commit commit = commit_;
  commit.operation = std::move(operation);
  commit.transactions["weir"] = state;
  CheckAppendOnly(base(), commit);
  delta::TableView view{.snapshot = Apply(base(), commit), .unlogged = base_->unlogged};
  view.unlogged.push_back(std::move(commit));
  return std::make_shared<const delta::TableView>(std::move(view));
}

bool PartWriter::MustRewrite() const {
  return keeps_base_ && !base().files.empty() &&
         NeedsRewrite(base().metadata.schema, metadata().schema) &&
         !IsEnabled(metadata(), delta::kTypeWideningProperty);
}

plan::PlanPtr PartWriter::ScanWithout(const std::vector<delta::DataFile>& files,
                                      std::vector<delta::RowDeletion> deletions) const {
  plan::Plan scan = *Scan(files);
  std::vector<plan::TableFile>& scanned = std::get<plan::TableScan>(scan.node).files;
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    std::vector<std::int64_t>& gone = deletions[i].rows;
    if (const auto& earlier = scanned[i].deleted_rows)
      gone.insert(gone.end(), earlier->begin(), earlier->end());
    std::sort(gone.begin(), gone.end());
    scanned[i].deleted_rows = std::make_shared<const std::vector<std::int64_t>>(std::move(gone));
  }
  return std::make_shared<const plan::Plan>(std::move(scan));
}

void PartWriter::Sync(const std::vector<engine::WrittenFile>& files) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const engine::WrittenFile& file : files) paths.push_back(file.path);
  if (!paths.empty()) io_.storage.Sync(paths);
}

std::vector<engine::WrittenFile> PartWriter::Write(const plan::PlanPtr& rows) {
  return io_.engine.Write({.plan = Arrange(rows, metadata().schema), .layout = Layout()}).files;
}

}  // namespace weir::flows
