#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/text.h"
#include "delta/log.h"
#include "delta/scan.h"
#include "delta/table_view.h"
#include "delta/write.h"
#include "support/faulty_storage.h"
#include "support/temp_folder.h"

namespace weir::test {

/// Matches a function that throws an Error with this code, whose report has `text` in it.
inline auto Fails(ErrorCode code, const std::string& text = "") {
  using ::testing::HasSubstr;
  return ::testing::ThrowsMessage<Error>(
      ::testing::AllOf(HasSubstr("[" + std::string(code.name) + "]"), HasSubstr(text)));
}

inline Value Int(std::int64_t number) { return {number}; }
inline Value Text(std::string text) { return {std::move(text)}; }

/// Rows of one BIGINT.
inline std::vector<Row> Ids(const std::vector<std::int64_t>& ids) {
  std::vector<Row> rows;
  rows.reserve(ids.size());
  for (const std::int64_t id : ids) rows.push_back({Int(id)});
  return rows;
}

/// A real Delta table in a temporary folder. Version N is committed N + 1 seconds into 1970.
class DeltaTable {
 public:
  /// What the next commit makes of the table.
  delta::TableShape shape{.schema = {{"id", TypeKind::kLong}}};

  FaultyStorage& storage() { return storage_; }
  [[nodiscard]] const delta::Io& io() const { return io_; }
  [[nodiscard]] const std::string& root() const { return folder_.path(); }
  [[nodiscard]] const delta::TableView& view() const { return view_; }
  [[nodiscard]] const delta::Snapshot& snapshot() const { return view_.snapshot; }

  /// The next commit, with `rows` in files that are already written.
  delta::Commit Prepare(std::vector<Row> rows = {}) {
    delta::Commit commit{.read_version = snapshot().version,
                         .id = NewUuid(),
                         .time = (snapshot().version + 2) * kMicrosPerSecond,
                         .operation = "WRITE"};
    delta::Reshape(snapshot(), shape, commit);
    const delta::Metadata& metadata = commit.metadata ? *commit.metadata : snapshot().metadata;
    for (const auto& file : Write(delta::LayoutFor(root(), metadata, NewUuid(), false),
                                  shape.schema, std::move(rows))) {
      commit.added.push_back(delta::ToDataFile(root(), metadata, file, commit.time));
    }
    return commit;
  }

  /// As Prepare, but the commit removes every live file too.
  delta::Commit PrepareRewrite(std::vector<Row> rows, bool data_change) {
    delta::Commit commit = Prepare(std::move(rows));
    for (delta::DataFile& file : commit.added) file.data_change = data_change;
    for (const delta::DataFile& file : snapshot().files) {
      commit.removed.emplace_back(delta::ToRemoved(file, commit.time)).data_change = data_change;
    }
    return commit;
  }

  std::vector<engine::WrittenFile> Write(const engine::FileLayout& layout, const Schema& schema,
                                         std::vector<Row> rows) {
    if (rows.empty()) return {};
    storage_.CreateFolder(layout.folder);
    return engine_->Write({.plan = plan::MakeRows(schema, std::move(rows)), .layout = layout})
        .files;
  }

  /// Puts `commit` in the view, and not in the log.
  void Stage(const delta::Commit& commit) {
    view_.snapshot = delta::Apply(view_.snapshot, commit);
    view_.unlogged.push_back(commit);
  }

  void Log(const delta::Commit& commit) {
    ASSERT_EQ(delta::Append(io_, root(), commit), delta::CommitOutcome::kCommitted);
    view_.snapshot = delta::Apply(view_.snapshot, commit);
  }

  void Append(std::vector<Row> rows) { Log(Prepare(std::move(rows))); }

  /// Each row's columns that are not hidden, as text with "|" between them.
  std::vector<std::string> Rows(const plan::PlanPtr& plan) {
    std::vector<std::string> lines;
    for (const Row& row : engine::Collect(*engine_, plan)) {
      std::vector<std::string> cells;
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (!plan->output[i].hidden) cells.push_back(FormatValue(row[i], plan->output[i].type));
      }
      lines.push_back(Join(cells, "|"));
    }
    return lines;
  }

  /// The table as a new process finds it.
  delta::Snapshot Reload() {
    return delta::LoadSnapshot(io_, root(), delta::LatestVersion(io_, root()));
  }

  std::vector<std::string> Rows() {
    const delta::Snapshot loaded = Reload();
    return Rows(delta::Scan(io_, loaded, loaded.files, {}));
  }

 private:
  TempFolder folder_;
  FaultyStorage storage_;
  std::unique_ptr<engine::Engine> engine_ = engine::OpenLocalEngine(storage_, {.threads = 2});
  delta::Io io_{storage_, *engine_};
  delta::TableView view_{.snapshot = {.root = folder_.path()}};
};

}  // namespace weir::test
