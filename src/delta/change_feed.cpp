#include "delta/change_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "delta/action_json.h"
#include "delta/deletion_vectors.h"
#include "delta/properties.h"
#include "plan/functions.h"

namespace weir::delta {
namespace {

using Positions = std::vector<std::int64_t>;

void CheckFeedIsOn(const History& history, const Metadata& metadata, Version version) {
  if (IsEnabled(metadata, kChangeFeedProperty)) return;
  throw Error(
      codes::kChangeFeedOff,
      {.cause = fmt::format("'{}' recorded no change feed at version {}", history.label(), version),
       .remedy = fmt::format("set '{}' to true on that table, and read from the version "
                             "that sets it or a later one",
                             kChangeFeedProperty)});
}

Positions Difference(const Positions& all, const Positions& without) {
  Positions rest;
  std::set_difference(all.begin(), all.end(), without.begin(), without.end(),
                      std::back_inserter(rest));
  return rest;
}

/// The positions below `count` that are not among `rows`.
Positions Complement(const Positions& rows, std::int64_t count) {
  Positions others;
  auto next = rows.begin();
  for (std::int64_t row = 0; row < count; ++row) {
    if (next != rows.end() && *next == row) {
      ++next;
    } else {
      others.push_back(row);
    }
  }
  return others;
}

/// Rises with the version. A commit that rewrites a row shows it as deleted and as inserted, and
/// then the insert must come last.
plan::ExprPtr OriginOfChange(const plan::ExprPtr& version, const plan::ExprPtr& type) {
  const plan::ExprPtr is_new = plan::MakeCall(
      "in", {type, plan::StringLiteral(kInsert), plan::StringLiteral(kUpdatePostimage)});
  return plan::MakeCall(
      "+", {plan::MakeCall("*", {version, plan::LongLiteral(2)}),
            plan::MakeCall("if", {is_new, plan::LongLiteral(2), plan::LongLiteral(1)})});
}

/// Gathers files and what their rows mean, for one scan whatever the commits were.
class FeedBuilder {
 public:
  FeedBuilder(const History& history, const Snapshot& table) : history_(history), table_(table) {}

  void AddSnapshot(Micros time) {
    version_ = table_.version;
    time_ = time;
    for (const DataFile& file : table_.files) Add(file, kInsert);
  }

  void AddRevision(const Revision& revision) {
    const Commit& commit = revision.commit;
    version_ = commit.version();
    time_ = commit.time;
    CheckFeedIsOn(history_, *revision.after, version_);
    if (commit.change_files.empty()) {
      AddDerived(revision);
      return;
    }
    history_.CheckCompatible(*revision.after, table_.metadata, version_);
    for (const DataFile& file : commit.change_files) {
      history_.CheckPresent(file, version_);
      Add(file, nullptr);
    }
  }

  Changes Finish(const ScanOptions& options) && {
    plan::Plan scan = *Scan(history_.io(), table_, files_, options);
    const std::size_t scanned = scan.output.size();
    AddFeedColumns(std::get<plan::TableScan>(scan.node), scan.output);
    const auto feed_column = [&](std::size_t i) { return plan::Ref(scan.output[scanned + i]); };

    std::vector<plan::NamedExpr> columns;
    for (const plan::Column& column : std::span(scan.output).first(scanned)) {
      columns.push_back({column.name, plan::Ref(column), column.hidden});
    }
    const plan::ExprPtr type = plan::MakeCall("coalesce", {feed_column(0), feed_column(3)});
    for (plan::NamedExpr& column : columns) {
      if (column.name == plan::kOriginColumn) column.expr = OriginOfChange(feed_column(1), type);
    }
    columns.insert(columns.begin() + std::ssize(table_.metadata.schema),
                   {{kChangeTypeColumn, type},
                    {kCommitVersionColumn, feed_column(1)},
                    {kCommitTimestampColumn, feed_column(2)}});
    return {
        .plan = plan::MakeProject(plan::MakePlan(std::move(scan.node), {}, scan.output), columns),
        .files = std::ssize(files_),
        .rows = rows_};
  }

 private:
  struct Part {
    Row constants;  ///< The change type, the version and the time.
    std::shared_ptr<const Positions> left_out;
  };

  /// `type` is null for a change file, which stores it.
  void Record(DataFile file, const char* type, std::optional<std::int64_t> rows) {
    const Micros logged_time = FloorDiv(time_, kMicrosPerMilli) * kMicrosPerMilli;
    files_.push_back(std::move(file));
    parts_.push_back({.constants = {type == nullptr ? Value() : Value{std::string(type)},
                                    Value{version_}, Value{logged_time}}});
    rows_ = rows_ && rows ? std::optional(*rows_ + *rows) : std::nullopt;
  }

  void Add(const DataFile& file, const char* type) { Record(file, type, CountRows({file})); }

  void AddRows(DataFile file, const char* type, const Positions& rows) {
    if (rows.empty()) return;
    const auto stored = CountStoredRows(file);
    if (!stored) {
      FailCorrupt(Location::InFile(AbsolutePath(table_.root, file)),
                  "this file has a deletion vector but no count of its rows");
    }
    file.deletion_vector.reset();
    Record(std::move(file), type, std::ssize(rows));
    parts_.back().left_out = std::make_shared<const Positions>(Complement(rows, *stored));
  }

  /// A file that one commit removed and added again changed only where its vectors differ.
  void AddVectorChange(const DataFile& removed, DataFile added) {
    const Positions before = ReadDeletedRows(history_.io(), table_.root, removed);
    const Positions after = ReadDeletedRows(history_.io(), table_.root, added);
    if (added.statistics.empty()) added.statistics = removed.statistics;
    AddRows(added, kDelete, Difference(after, before));
    AddRows(added, kInsert, Difference(before, after));
  }

  void AddDerived(const Revision& revision) {
    std::map<std::string, const DataFile*> removed;
    for (const DataFile& file : revision.commit.removed) {
      if (!file.data_change) continue;
      history_.CheckPresent(file, version_);
      removed[AbsolutePath(table_.root, file)] = &file;
    }
    if (!removed.empty()) history_.CheckCompatible(*revision.before, table_.metadata, version_ - 1);

    const std::size_t had = files_.size();
    for (const DataFile& file : revision.commit.added) {
      if (!file.data_change) continue;
      history_.CheckPresent(file, version_);
      if (const auto same = removed.extract(AbsolutePath(table_.root, file))) {
        AddVectorChange(*same.mapped(), file);
      } else {
        Add(file, kInsert);
      }
    }
    if (files_.size() > had) history_.CheckCompatible(*revision.after, table_.metadata, version_);
    AddRemoved(std::move(removed));
  }

  /// A `remove` need not repeat its file's partition values; the version before it has them.
  void AddRemoved(std::map<std::string, const DataFile*> removed) {
    const auto lacks_values = [&](const auto& entry) {
      return entry.second->partition_values.size() < table_.metadata.partition_columns.size();
    };
    Snapshot earlier;
    if (std::any_of(removed.begin(), removed.end(), lacks_values)) {
      earlier = history_.SnapshotAt(version_ - 1);
    }
    for (const DataFile& file : earlier.files) {
      const auto entry = removed.find(AbsolutePath(table_.root, file));
      if (entry != removed.end()) entry->second = &file;
    }
    for (const auto& [path, file] : removed) Add(*file, kDelete);
  }

  /// Appends each part's three constants, and then the change type that change files store.
  void AddFeedColumns(plan::TableScan& scan, std::vector<plan::Column>& output) const {
    using Kind = plan::TableColumn::Kind;
    const Schema fields = {
        {"type", TypeKind::kString}, {"version", TypeKind::kLong}, {"time", TypeKind::kTimestamp}};
    auto constant = static_cast<std::size_t>(
        std::count_if(scan.columns.begin(), scan.columns.end(),
                      [](const auto& column) { return column.kind == Kind::kConstant; }));
    for (const Field& field : fields) {
      scan.columns.push_back({.kind = Kind::kConstant, .stored = field, .constant = constant++});
      output.push_back(plan::NewColumn(field.name, field.type));
    }
    scan.columns.push_back({.stored = {kChangeTypeColumn, TypeKind::kString}});
    output.push_back(plan::NewColumn(kChangeTypeColumn, TypeKind::kString));

    for (std::size_t i = 0; i < parts_.size(); ++i) {
      plan::TableFile& file = scan.files[i];
      const Part& part = parts_[i];
      file.constants.insert(file.constants.end(), part.constants.begin(), part.constants.end());
      if (part.left_out) file.deleted_rows = part.left_out;
    }
  }

  const History& history_;
  const Snapshot& table_;
  Version version_ = kNoVersion;  ///< Of the commit being added, as `time_` is.
  Micros time_ = 0;
  std::vector<DataFile> files_;
  std::vector<Part> parts_;  ///< One for each file.
  std::optional<std::int64_t> rows_ = 0;
};

}  // namespace

Changes ReadChanges(const History& history, const Snapshot& table,
                    const std::vector<Revision>& revisions, const ScanOptions& options) {
  FeedBuilder builder(history, table);
  for (const Revision& revision : revisions) builder.AddRevision(revision);
  if (table.Exists()) CheckFeedIsOn(history, table.metadata, table.version);
  return std::move(builder).Finish(options);
}

Changes ReadAsInserts(const History& history, const Snapshot& table, const ScanOptions& options) {
  CheckFeedIsOn(history, table.metadata, table.version);
  FeedBuilder builder(history, table);
  builder.AddSnapshot(history.CommitAt(table.version).time);
  return std::move(builder).Finish(options);
}

}  // namespace weir::delta
