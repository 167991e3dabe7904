#include "sources/delta_appends.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/schema.h"

namespace weir::sources {
namespace {

using delta::DataFile;

class AppendReader {
 public:
  AppendReader(const delta::History& history, const DeltaRequest& request,
               const DeltaOptions& options)
      : history_(history), request_(request), options_(options), table_(request.table->snapshot) {}

  /// `is_rewritten`: one of our later commits rewrote the table, so its rows can be had from there.
  void Add(const delta::Revision& revision, bool is_rewritten) {
    const delta::Commit& commit = revision.commit;
    std::vector<DataFile> added = NewFiles(commit);
    Origins left_out;
    if (const auto mark = RepairMark::Of(commit); mark && Follows(*mark, commit)) {
      Withdraw(mark->origins, mark->binding);
    } else if (mark && options_.skip_change_commits && !mark->origins.empty()) {
      Skip(commit);
      left_out = mark->origins;
    } else if (delta::RemovesRows(commit)) {
      if (options_.skip_change_commits) return Skip(commit);
      if (request_.again.outlives_refresh && commit.parameters.contains(kKeptOriginsParameter)) {
        left_out = SeenBefore(revision);
      } else if (Ignores(commit)) {
        // As on Databricks, rows that were only carried to a new file are given again.
        if (mark) added = commit.added;
      } else {
        FailChanged(commit);
      }
      result_.diverges = true;
    }
    for (const DataFile& file : added) history_.CheckPresent(file, commit.version());
    if (is_rewritten && FindIncompatibleChange(*revision.after, table_.metadata)) {
      Origins origins = OriginsIn(*revision.after, added);
      std::erase_if(origins, [&](std::int64_t origin) { return left_out.contains(origin); });
      Withdraw(origins, true);
    } else {
      Take(revision, added, left_out);
    }
  }

  Appended Finish() && {
    const Origins& again = request_.again.origins;
    Batch& batch = result_.batch;
    batch.rows = delta::CountRows(files_);
    batch.files = std::ssize(files_);
    batch.has_rows = (!files_.empty() && batch.rows != 0) || !filtered_.empty() || !again.empty();
    std::vector<plan::PlanPtr> parts = {Scan(files_)};
    parts.insert(parts.end(), filtered_.begin(), filtered_.end());
    batch.plan = NotOfOrigins(plan::MakeUnion(parts), again);
    if (!again.empty())
      batch.plan = plan::MakeUnion({batch.plan, OfOrigins(Scan(table_.files), again)});
    if (!again.empty() || !filtered_.empty()) batch.rows.reset();
    if (!skipped_.empty()) {
      batch.notices.push_back(
          {.message = fmt::format("skipped {} of '{}' that changed or deleted rows: {}",
                                  Count(std::ssize(skipped_), "version"), request_.label,
                                  ListNames(skipped_))});
    }
    return std::move(result_);
  }

 private:
  /// A stream that began in the middle never had the earlier rows of an origin.
  [[nodiscard]] bool Follows(const RepairMark& mark, const delta::Commit& commit) const {
    if (mark.origins.empty()) return mark.Explains(commit);
    if (options_.start.IsSet()) return false;
    return mark.binding || !(options_.skip_change_commits || Ignores(commit));
  }

  [[nodiscard]] bool Ignores(const delta::Commit& commit) const {
    return options_.ignore_changes || (options_.ignore_deletes && commit.added.empty());
  }

  void Withdraw(const Origins& origins, bool binding) {
    if (origins.empty()) return;
    result_.batch.withdrawn.insert(origins.begin(), origins.end());
    result_.batch.binding = result_.batch.binding && binding;
  }

  void Skip(const delta::Commit& commit) {
    skipped_.push_back(std::to_string(commit.version()));
    result_.batch.skips = true;
    result_.diverges = true;
  }

  void Take(const delta::Revision& revision, const std::vector<DataFile>& files,
            const Origins& left_out) {
    if (files.empty()) return;
    history_.CheckCompatible(*revision.after, table_.metadata, revision.commit.version());
    if (left_out.empty()) {
      files_.insert(files_.end(), files.begin(), files.end());
    } else {
      filtered_.push_back(NotOfOrigins(Scan(files), left_out));
    }
  }

  /// The origins that a full refresh has only built again. Rows without one cannot be told apart.
  [[nodiscard]] Origins SeenBefore(const delta::Revision& revision) const {
    const delta::Commit& commit = revision.commit;
    const Origins rebuilt = OriginsIn(*revision.after, commit.added);
    if (!rebuilt.empty() && *rebuilt.begin() < kFirstFileOrigin) FailChanged(commit);
    const delta::Snapshot before = history_.SnapshotAt(commit.read_version);
    for (const DataFile& file : before.files) history_.CheckPresent(file, commit.read_version);
    return OriginsIn(before.metadata, before.files);
  }

  [[nodiscard]] Origins OriginsIn(const delta::Metadata& metadata,
                                  const std::vector<DataFile>& files) const {
    const delta::Io& io = history_.io();
    return OriginsOf(io.engine,
                     delta::Scan(io, {.root = table_.root, .metadata = metadata}, files, {}));
  }

  [[nodiscard]] plan::PlanPtr Scan(const std::vector<DataFile>& files) const {
    return delta::Scan(history_.io(), table_, files, {.label = request_.label, .streaming = true});
  }

  [[noreturn]] void FailChanged(const delta::Commit& commit) const {
    if (commit.operation == delta::kFullRefreshOperation) {
      throw Error(codes::kSourceRowsChanged,
                  {.cause = fmt::format("'{}' was fully refreshed in version {}, so the rows that "
                                        "this stream has read were replaced",
                                        request_.label, commit.version()),
                   .remedy = kStartOver});
    }
    const std::string operation =
        commit.operation.empty() ? "" : fmt::format(" ({})", Printable(commit.operation));
    throw Error(
        codes::kSourceRowsChanged,
        {.cause = fmt::format("version {} of '{}'{} changed or deleted rows, and a stream "
                              "can only take new ones",
                              commit.version(), request_.label, operation),
         .remedy = "read it in a materialized view, or stream its changes WITH "
                   "(readChangeFeed = true), or pass over such commits WITH "
                   "(skipChangeCommits = true), or run --full-refresh on the reading table"});
  }

  const delta::History& history_;
  const DeltaRequest& request_;
  const DeltaOptions& options_;
  const delta::Snapshot& table_;
  std::vector<DataFile> files_;
  std::vector<plan::PlanPtr> filtered_;
  std::vector<std::string> skipped_;
  Appended result_;
};

}  // namespace

Batch ToBatch(delta::Changes changes) {
  return {.plan = std::move(changes.plan),
          .has_rows = changes.files > 0 && changes.rows != 0,
          .files = changes.files,
          .rows = changes.rows};
}

std::vector<DataFile> NewFiles(const delta::Commit& commit) {
  const auto carried = RepairMark::Of(commit).value_or(RepairMark{}).carried;
  std::vector<DataFile> files(commit.added.begin() + static_cast<std::ptrdiff_t>(carried),
                              commit.added.end());
  std::erase_if(files, [](const DataFile& file) { return !file.data_change; });
  return files;
}

Appended ReadAppended(const delta::History& history, const DeltaRequest& request,
                      const DeltaOptions& options, const std::vector<delta::Revision>& revisions) {
  delta::Version last_rewrite = delta::kNoVersion;
  for (const delta::Revision& revision : revisions) {
    const delta::Commit& commit = revision.commit;
    if (commit.metadata && RepairMark::Of(commit) && !options.start.IsSet())
      last_rewrite = commit.version();
  }
  AppendReader reader(history, request, options);
  for (const delta::Revision& revision : revisions)
    reader.Add(revision, revision.commit.version() < last_rewrite);
  return std::move(reader).Finish();
}

}  // namespace weir::sources
