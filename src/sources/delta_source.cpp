#include "sources/delta_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/change_feed.h"
#include "delta/history.h"
#include "delta/json.h"
#include "delta/scan.h"
#include "sources/delta_options.h"

namespace weir::sources {
namespace {

using delta::DataFile;
using delta::Json;
using delta::Snapshot;
using delta::Version;

constexpr const char* kStartOver =
    "rebuild the table that reads it: weir run --full-refresh <that table>";
constexpr const char* kAskForLater = "read from a later version";

/// Everything up to and including `version` has been read.
Position PositionAt(const Snapshot& table, Version version, const std::string& unlogged_id = "") {
  Json json = Json::Object();
  json.Add("table", Json::String(table.metadata.id));
  json.Add("version", Json::Integer(version));
  if (!unlogged_id.empty()) json.Add("commit", Json::String(unlogged_id));
  return {.json = json.ToString()};
}

Batch ToBatch(delta::Changes changes) {
  return {.plan = std::move(changes.plan),
          .has_rows = changes.files > 0 && changes.rows != 0,
          .files = changes.files,
          .rows = changes.rows};
}

std::vector<DataFile> NewFiles(const delta::Commit& commit) {
  std::vector<DataFile> files = commit.added;
  std::erase_if(files, [](const DataFile& file) { return !file.data_change; });
  return files;
}

class DeltaSource final : public Source {
 public:
  DeltaSource(const delta::Io& io, DeltaRequest request)
      : request_(std::move(request)),
        options_(ParseDeltaOptions(request_.options, request_.stream)),
        table_(request_.table->snapshot),
        history_(io, *request_.table, request_.label, request_.stream ? kStartOver : kAskForLater),
        scan_options_{.label = request_.label, .streaming = request_.stream} {}

  Batch Read(const Position& since, const AttachmentReader& /*attachments*/) override {
    try {
      if (request_.stream) return ReadStream(since);
      return options_.change_feed ? ReadFeedRange() : ReadWhole();
    } catch (const Error& error) {
      throw error.OrAt(request_.location);
    }
  }

 private:
  [[nodiscard]] Batch ReadFiles(const Snapshot& table, const std::vector<DataFile>& files) const {
    return ToBatch({.plan = delta::Scan(history_.io(), table, files, scan_options_),
                    .files = std::ssize(files),
                    .rows = delta::CountRows(files)});
  }

  /// The last version that `point` takes in.
  [[nodiscard]] Version VersionUpTo(const HistoryPoint& point) const {
    if (point.time) return history_.VersionAsOf(*point.time);
    return point.version.value_or(table_.version);
  }

  /// The first version to read, which may be the next one to come.
  [[nodiscard]] Version StartingVersion() const {
    const HistoryPoint& start = options_.start;
    if (start.time) return history_.VersionFrom(*start.time);
    const Version first = start.version.value_or(table_.version + 1);
    if (first != table_.version + 1) history_.CheckReached(first);
    return first;
  }

  [[nodiscard]] Batch ReadWhole() const {
    const Version version = VersionUpTo(options_.as_of);
    Batch batch = version == table_.version ? ReadFiles(table_, table_.files) : ReadPast(version);
    batch.position = PositionAt(table_, version);
    return batch;
  }

  [[nodiscard]] Batch ReadPast(Version version) const {
    const Snapshot past = history_.SnapshotAt(version);
    for (const DataFile& file : past.files) history_.CheckPresent(file, version);
    return ReadFiles(past, past.files);
  }

  [[nodiscard]] Batch ReadFeedRange() const {
    const Version first = StartingVersion();
    const Version end = VersionUpTo(options_.end);
    if (options_.end.version && options_.start.version && end < first) {
      throw Error(codes::kInvalidOption,
                  {.cause = fmt::format("the changes would end at version {}, before they start "
                                        "at version {}",
                                        end, first),
                   .remedy = "give the earlier version first"});
    }
    // The range is read under its own last schema, so a later change cannot make it unreadable.
    const Version last = std::min(end, table_.version);
    const std::vector<delta::Revision> revisions = history_.Revisions(first, last);
    const Snapshot schema{
        .root = table_.root,
        .version = last,
        .metadata = revisions.empty() ? table_.metadata : *revisions.back().after};
    Batch batch = ToBatch(delta::ReadChanges(history_, schema, revisions, scan_options_));
    batch.position = PositionAt(table_, last);
    return batch;
  }

  [[nodiscard]] Batch ReadStream(const Position& since) const {
    const bool starts = since.json.empty();
    if (starts && !table_.Exists()) return ReadRevisions({});
    Batch batch;
    if (starts && !options_.start.IsSet()) {
      batch = options_.change_feed ? ToBatch(delta::ReadAsInserts(history_, table_, scan_options_))
                                   : ReadFiles(table_, table_.files);
    } else if (starts) {
      const Version first = StartingVersion();
      batch = ReadRevisions(history_.Revisions(first, table_.version));
      // Until a commit reaches the starting time, there is no telling which version will.
      if (options_.start.time && first > table_.version) return batch;
    } else {
      batch = ReadRevisions(RevisionsAfter(since));
      batch.position = since;
      if (LastRead(since) == table_.version) return batch;
    }
    const std::vector<delta::Commit>& unlogged = request_.table->unlogged;
    batch.position = PositionAt(table_, table_.version, unlogged.empty() ? "" : unlogged.back().id);
    return batch;
  }

  /// A commit that was read before the log had it may since have been moved behind another
  /// writer's. Then that writer's commit is new, and the moved one is not.
  [[nodiscard]] std::vector<delta::Revision> RevisionsAfter(const Position& since) const {
    const Version last = LastRead(since);
    std::vector<delta::Revision> revisions = history_.Revisions(last + 1, table_.version);
    const Json position = Json::Parse(since.json).value_or(Json());
    const auto was_read = [&](const delta::Revision& revision) {
      return !revision.commit.id.empty() && revision.commit.id == position["commit"].text();
    };
    if (std::none_of(revisions.begin(), revisions.end(), was_read)) return revisions;
    revisions = history_.Revisions(last, table_.version);
    std::erase_if(revisions, was_read);
    return revisions;
  }

  /// Throws unless `since` is a place in this very table.
  [[nodiscard]] Version LastRead(const Position& since) const {
    const Json position = Json::Parse(since.json).value_or(Json());
    const auto version = position["version"].AsInteger();
    if (!version || position["table"].text() != table_.metadata.id) {
      throw Error(codes::kSourceReplaced,
                  {.cause = fmt::format("'{}' is not the table that this stream has been reading: "
                                        "it was dropped and created again, or the query changed",
                                        request_.label),
                   .remedy = kStartOver});
    }
    if (*version > table_.version) {
      throw Error(
          codes::kSourceReplaced,
          {.cause = fmt::format("'{}' is at version {}, but this stream has read version {}",
                                request_.label, table_.version, *version),
           .remedy = kStartOver});
    }
    return *version;
  }

  [[nodiscard]] Batch ReadRevisions(const std::vector<delta::Revision>& revisions) const {
    if (options_.change_feed) {
      return ToBatch(delta::ReadChanges(history_, table_, revisions, scan_options_));
    }
    std::vector<DataFile> files;
    std::vector<std::string> skipped;
    for (const delta::Revision& revision : revisions) {
      const Version version = revision.commit.version();
      const std::vector<DataFile> added = NewFiles(revision.commit);
      if (delta::RemovesRows(revision.commit)) {
        if (options_.skip_change_commits) {
          skipped.push_back(std::to_string(version));
          continue;
        }
        const bool ignored = options_.ignore_changes || (options_.ignore_deletes && added.empty());
        if (!ignored) FailChanged(revision.commit);
      }
      if (!added.empty()) history_.CheckCompatible(*revision.after, table_.metadata, version);
      for (const DataFile& file : added) history_.CheckPresent(file, version);
      files.insert(files.end(), added.begin(), added.end());
    }
    Batch batch = ReadFiles(table_, files);
    if (!skipped.empty()) {
      batch.notices.push_back(
          {.message = fmt::format("skipped {} of '{}' that changed or deleted rows: {}",
                                  Count(std::ssize(skipped), "version"), request_.label,
                                  ListNames(skipped))});
    }
    return batch;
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

  DeltaRequest request_;
  DeltaOptions options_;
  const Snapshot& table_;
  delta::History history_;
  delta::ScanOptions scan_options_;
};

}  // namespace

std::unique_ptr<Source> OpenDeltaSource(const delta::Io& io, DeltaRequest request) {
  const Location location = request.location;
  try {
    return std::make_unique<DeltaSource>(io, std::move(request));
  } catch (const Error& error) {
    throw error.OrAt(location);
  }
}

}  // namespace weir::sources
