#pragma once

// The columns of a file source, from its options, its files and its folders.

#include <optional>
#include <string>
#include <vector>

#include "sources/file_options.h"

namespace weir::sources {

/// What has been learnt from the files. It is kept in the source's position.
struct FileSchema {
  formats::Format format = formats::Format::kCsv;
  Schema columns;     ///< From the files' contents.
  Schema partitions;  ///< From their folders.
};

class SchemaResolver {
 public:
  /// The arguments must outlive it. What the user should know is added to `notices`.
  SchemaResolver(storage::Storage& storage, engine::Engine& engine, const FileOptions& options,
                 const std::string& root, std::vector<Notice>& notices);

  /// The schema of `files`. With none, it is what the options declare, which may be nothing.
  FileSchema Discover(const std::vector<formats::InputFile>& files);
  /// `known` as it is after `files`, which may be none, under the present options.
  /// Throws kNewColumn if the options forbid that, and kSourceReplaced if they name another format.
  FileSchema Evolve(FileSchema known, const std::vector<formats::InputFile>& files);

  /// What is known of `files` before any of them is read.
  FileSchema Assume(const std::vector<formats::InputFile>& files);

  [[nodiscard]] formats::ReadSpec Spec(const FileSchema& schema) const;
  /// Throws kMalformedFile for a folder whose value does not fit its column.
  [[nodiscard]] Row PartitionValues(const FileSchema& schema, const std::string& path) const;

 private:
  Schema Infer(const FileSchema& known, const std::vector<formats::InputFile>& files, bool widen);
  Schema InferTyped(const FileSchema& known, const std::vector<formats::InputFile>& files,
                    bool widen);
  void RefuseNewColumns(const FileSchema& known, const std::vector<formats::InputFile>& files);
  [[nodiscard]] std::vector<std::string> PartitionKeys(
      const std::vector<formats::InputFile>& files) const;
  void TypePartitions(FileSchema& schema, const std::vector<formats::InputFile>& files) const;
  void Declare(FileSchema& schema) const;
  [[nodiscard]] bool IsReserved(const FileSchema& schema, const std::string& column) const;
  [[nodiscard]] bool InfersTypes(formats::Format format) const;

  storage::Storage& storage_;
  engine::Engine& engine_;
  const FileOptions& options_;
  const std::string& root_;
  std::vector<Notice>& notices_;
};

}  // namespace weir::sources
