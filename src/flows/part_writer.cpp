#include "flows/part_writer.h"

#include <utility>

#include "base/ids.h"
#include "delta/properties.h"
#include "delta/scan.h"
#include "flows/columns.h"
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

void PartWriter::Clear() {
  cleared_ = true;
  commit_.removed.clear();
  for (const delta::DataFile& file : base().files) {
    commit_.removed.push_back(delta::ToRemoved(file, now_));
  }
}

void PartWriter::Reshape(const delta::TableShape& shape) { delta::Reshape(base(), shape, commit_); }

void PartWriter::RewriteWidened() {
  if (cleared_ || base().files.empty() ||
      !NeedsRewrite(base().metadata.schema, metadata().schema)) {
    return;
  }
  if (IsEnabled(metadata(), delta::kTypeWideningProperty)) return;

  Add(Write(delta::Scan(io_, base(), base().files, {})), false);
  for (const delta::DataFile& file : base().files) {
    commit_.removed.push_back(delta::ToRemoved(file, now_));
    commit_.removed.back().data_change = false;
  }
}

engine::FileLayout PartWriter::Layout() const {
  return delta::LayoutFor(base().root, metadata(), file_prefix_, true);
}

void PartWriter::Add(const std::vector<engine::WrittenFile>& files, bool data_change) {
  std::vector<std::string> paths;
  for (const engine::WrittenFile& file : files) {
    paths.push_back(file.path);
    commit_.added.push_back(delta::ToDataFile(base().root, metadata(), file, now_));
    commit_.added.back().data_change = data_change;
  }
  if (!paths.empty()) io_.storage.Sync(paths);
}

std::int64_t PartWriter::Append(const plan::PlanPtr& rows) {
  const std::vector<engine::WrittenFile> files = Write(rows);
  Add(files);
  std::int64_t count = 0;
  for (const engine::WrittenFile& file : files) count += file.rows;
  return count;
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

std::vector<engine::WrittenFile> PartWriter::Write(const plan::PlanPtr& rows) {
  return io_.engine.Write({.plan = Arrange(rows, metadata().schema), .layout = Layout()}).files;
}

}  // namespace weir::flows
