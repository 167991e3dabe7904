#include "sources/delta_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/change_feed.h"
#include "delta/history.h"
#include "delta/json.h"
#include "delta/scan.h"
#include "sources/delta_appends.h"

namespace weir::sources {
namespace {

using delta::DataFile;
using delta::Json;
using delta::Snapshot;
using delta::Version;

constexpr const char* kAskForLater = "read from a later version";

/// Everything up to and including `version` has been read.
Position PositionAt(const Snapshot& table, Version version, const std::string& unlogged_id = "",
                    bool has_diverged = false) {
  Json json = Json::Object();
  json.Add("table", Json::String(table.metadata.id));
  json.Add("version", Json::Integer(version));
  if (!unlogged_id.empty()) json.Add("commit", Json::String(unlogged_id));
  if (has_diverged) json.Add("diverged", Json::Boolean(true));
  return {.json = json.ToString()};
}

/// Whether the stream has given rows that the table no longer had at `position`.
bool HasDiverged(const Position& position) {
  return Json::Parse(position.json).value_or(Json())["diverged"].AsBoolean().value_or(false);
}

/// Leaves out each rollback whose undone commits are all still to be read, and those commits.
std::vector<delta::Revision> WithoutUndone(std::vector<delta::Revision> revisions) {
  std::vector<delta::Revision> kept;
  for (std::size_t end = revisions.size(); end > 0;) {
    const auto restored = RestoredVersion(revisions[end - 1].commit);
    if (restored && *restored >= revisions.front().commit.read_version) {
      while (end > 0 && revisions[end - 1].commit.version() > *restored) --end;
    } else {
      kept.push_back(std::move(revisions[--end]));
    }
  }
  std::ranges::reverse(kept);
  return kept;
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
      if (!request_.stream) return options_.change_feed ? ReadFeedRange() : ReadWhole(since);
      const bool anew = request_.again.anew;
      Batch batch = ReadStream(anew ? Position() : since);
      batch.is_change_feed = options_.change_feed;
      // A table's files are in no order of time, so a watermark would drop rows between them.
      if (!anew && (!since.json.empty() || options_.start.IsSet()))
        batch.steps = options_.limit.Cut(batch.plan);
      return batch;
    } catch (const Error& error) {
      throw error.OrAt(request_.location);
    }
  }

  std::string FindLoss(const Position& position, const AttachmentReader& /*attachments*/) override {
    const Position& former = request_.again.former;
    const bool is_same_table =
        Json::Parse(former.json).value_or(Json())["table"].text() == table_.metadata.id;
    const bool starts = position.json.empty() || request_.again.anew;
    if (!starts || !is_same_table || !HasDiverged(former) || options_.start.IsSet()) return "";
    return fmt::format("the rows that were since changed or deleted in '{}'", request_.label);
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

  [[nodiscard]] Batch ReadWhole(const Position& since) const {
    const Version version = VersionUpTo(options_.as_of);
    if (version != table_.version) {
      Batch batch = ReadPast(version);
      batch.position = PositionAt(table_, version);
      return batch;
    }
    Batch batch = ReadFiles(table_, table_.files);
    batch.table = request_.table;
    const Json position = Json::Parse(since.json).value_or(Json());
    const auto before = position["version"].AsInteger();
    const bool is_unchanged = before && position["table"].text() == table_.metadata.id &&
                              history_.IsUnchangedSince(*before);
    batch.position = is_unchanged ? since : PositionAt(table_, version, UnloggedId());
    return batch;
  }

  [[nodiscard]] std::string UnloggedId() const {
    return request_.table->unlogged.empty() ? "" : request_.table->unlogged.back().id;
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
    if (request_.again.everything) return ReadAgain(since);
    if (starts && !table_.Exists()) return ReadRevisions({}).batch;
    Appended read;
    if (starts && !options_.start.IsSet()) {
      read.batch = options_.change_feed
                       ? ToBatch(delta::ReadAsInserts(history_, table_, scan_options_))
                       : ReadFiles(table_, table_.files);
    } else if (starts) {
      const Version first = StartingVersion();
      read = ReadRevisions(history_.Revisions(first, table_.version));
      // Until a commit reaches the starting time, there is no telling which version will.
      if (options_.start.time && first > table_.version) return read.batch;
    } else if (history_.IsUnchangedSince(LastRead(since))) {
      read = ReadRevisions({});
      read.batch.position = since;
      return read.batch;
    } else {
      read = ReadRevisions(WithoutUndone(RevisionsAfter(since)));
    }
    read.batch.position =
        PositionAt(table_, table_.version, UnloggedId(), read.diverges || HasDiverged(since));
    return read.batch;
  }

  /// The table as the stream last saw it.
  [[nodiscard]] Batch ReadAgain(const Position& since) const {
    if (options_.change_feed) {
      throw Error(codes::kCannotRepair,
                  {.cause = fmt::format("the changes of '{}' cannot be read again for a backfill",
                                        request_.label),
                   .remedy = kStartOver});
    }
    std::vector<DataFile> files;
    if (!since.json.empty()) {
      const Version version = history_.LastWithSameRows(LastRead(since));
      if (history_.IsUnchangedSince(version)) {
        files = table_.files;
      } else {
        Snapshot past = history_.SnapshotAt(version);
        history_.CheckCompatible(past.metadata, table_.metadata, version);
        for (const DataFile& file : past.files) history_.CheckPresent(file, version);
        files = std::move(past.files);
      }
    }
    Batch batch = ReadFiles(table_, files);
    batch.position = since;
    return batch;
  }

  [[nodiscard]] Appended ReadRevisions(const std::vector<delta::Revision>& revisions) const {
    if (!options_.change_feed) return ReadAppended(history_, request_, options_, revisions);
    const auto removes = [](const delta::Revision& each) { return RemovesRows(each.commit); };
    return {.batch = ToBatch(delta::ReadChanges(history_, table_, revisions, scan_options_)),
            .diverges = std::ranges::any_of(revisions, removes)};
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
