#pragma once

// The Delta protocol's actions, as values.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "base/types.h"

namespace weir::delta {

using Version = std::int64_t;
/// The version of a table that does not exist yet.
inline constexpr Version kNoVersion = -1;

using Properties = std::map<std::string, std::string>;

/// From these versions on, a protocol lists its features.
inline constexpr int kFeatureReaderVersion = 3;
inline constexpr int kFeatureWriterVersion = 7;

struct Protocol {
  int min_reader = 1;
  int min_writer = 2;
  std::vector<std::string> reader_features;
  std::vector<std::string> writer_features;

  bool operator==(const Protocol&) const = default;
};

struct Metadata {
  std::string id;
  std::string name;
  std::string description;
  Schema schema;
  std::vector<std::string> partition_columns;
  Properties configuration;
  Micros created = 0;
  /// Why the schema could not be read. It matters only if no later metadata replaces this, so it
  /// is thrown by CheckReadable, and never set in a loaded snapshot.
  std::optional<Error> unreadable;
};

struct DeletionVector {
  char storage_type = 'u';
  std::string path_or_data;
  std::optional<std::int64_t> offset;
  std::int64_t size = 0;
  std::int64_t cardinality = 0;
};

/// An `add`, a `remove` or a `cdc` action.
struct DataFile {
  std::string path;  ///< The URI exactly as the log has it.
  std::map<std::string, std::optional<std::string>> partition_values;
  std::int64_t size = 0;
  Micros time = 0;  ///< Of modification, or of removal.
  bool data_change = true;
  std::string statistics;  ///< JSON, or empty.
  std::optional<DeletionVector> deletion_vector;
  Properties tags;
};

/// The operation of a commit that rebuilds a table from nothing.
inline constexpr std::string_view kFullRefreshOperation = "FULL REFRESH";

/// Everything one update changes in one table. Readers see all of it or none of it.
struct Commit {
  Version read_version = kNoVersion;  ///< The snapshot these changes were computed from.
  std::string id;  ///< A UUID by which a writer knows its own commit; empty in other writers'.
  Micros time = 0;
  std::string operation;
  Properties parameters;  ///< Of the operation. Checkpoints do not keep them.
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  std::vector<DataFile> change_files;
  std::map<std::string, std::int64_t> transactions;  ///< `txn` versions by appId.

  [[nodiscard]] Version version() const { return read_version + 1; }
};

/// Whether `commit` changes or deletes rows, as compaction does not.
bool RemovesRows(const Commit& commit);

/// The text of a log file.
std::string SerializeCommit(const Commit& commit);
/// Throws kCorruptTable, blaming `path`.
Commit ParseCommit(std::string_view text, Version read_version, const std::string& path);

/// Delta's `schemaString`. Parsing throws kCorruptTable or kUnsupported.
std::string SerializeSchema(const Schema& schema);
Schema ParseSchema(std::string_view json);

}  // namespace weir::delta
