#pragma once

// Which of a table's files its history still needs, and cutting off the rest of its log.

#include <set>
#include <span>
#include <string>
#include <vector>

#include "delta/log_files.h"

namespace weir::delta {

/// Data, change and vector files of one table.
class FileSet {
 public:
  explicit FileSet(std::string root) : root_(std::move(root)) {}

  /// The file and its vector.
  void Add(const DataFile& file);
  void Add(const std::vector<DataFile>& files);
  [[nodiscard]] bool Contains(const std::string& path) const;

 private:
  void AddPath(const std::string& path);

  std::string root_;
  std::set<std::string> paths_;
  std::set<std::string> names_;  ///< Of files whose path is spelt as no listing would spell it.
};

/// Collects what must stay of one table's history; the latest version always does. A need for more
/// than the log still has keeps all that it has.
class Vacuum {
 public:
  /// Reads the whole log, which must exist. Throws kUnsupported if weir may not write the table.
  Vacuum(const Io& io, const std::string& root);

  [[nodiscard]] const Snapshot& latest() const { return latest_; }
  /// The version that was the latest at `time`.
  [[nodiscard]] Version VersionAt(Micros time) const;
  /// The last version up to which the commits after `version` only rearrange files.
  [[nodiscard]] Version LastWithSameRows(Version version) const;
  [[nodiscard]] bool HasCommitsAfter(Version version) const;

  /// The log from `version` on, but none of its files.
  void KeepLogFrom(Version version);
  void KeepSnapshot(Version version);
  /// That snapshot, and every later commit with its data and change files.
  void KeepFrom(Version version);
  /// The files of a commit that the log lacks, and the snapshot that it builds on.
  void KeepUnlogged(const Commit& commit);
  /// What readers of the versions since `time` need.
  void KeepSince(Micros time);

  [[nodiscard]] bool KeepsSnapshot(Version version) const;
  [[nodiscard]] bool KeepsFrom(Version version) const { return files_from_ <= Readable(version); }

  [[nodiscard]] FileSet NeededFiles() const;
  /// Those that the log says were the table's once.
  [[nodiscard]] FileSet FormerFiles() const;

  /// Whether the file of that name in the log's folder is older than all that is kept.
  [[nodiscard]] bool IsExpired(std::string_view log_file) const;
  /// Writes the checkpoint that lets the expired files of the log go. With `scrub`, no checkpoint
  /// is left with the partition values or the bounds of a file that is not `needed`.
  void PrepareCut(const FileSet& needed, bool scrub, Micros now) const;

 private:
  [[nodiscard]] Version Readable(Version version) const;
  /// The commits after `after`, up to and including `last`.
  [[nodiscard]] std::span<const Commit> Commits(Version after, Version last) const;

  Io io_;
  LogListing listing_;
  Snapshot latest_;
  Version first_commit_;
  std::vector<Commit> commits_;  ///< From `first_commit_` to the latest.
  Version oldest_;               ///< The first version that the log can give.

  Version log_from_;
  Version files_from_;
  std::set<Version> snapshots_;
  FileSet others_;
};

/// Whether `commit` leaves rows and columns as they are.
bool OnlyRearranges(const Commit& commit);

}  // namespace weir::delta
