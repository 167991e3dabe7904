#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/inference.h"
#include "sources/batch_limit.h"
#include "sources/file_listing.h"
#include "sources/file_source.h"
#include "sql/parser.h"

namespace weir::sources {

/// What a stream does with columns that its schema lacks.
enum class Evolution : std::uint8_t { kAddNewColumns, kRescue, kFailOnNewColumns, kNone };

/// A request's options, with the defaults of its dialect.
struct FileOptions {
  std::optional<formats::Format> format;
  formats::ReadSpec spec;  ///< Without its schema, and what SetFormat does.
  formats::InferenceOptions inference;
  std::optional<bool> infer_types;  ///< Absent: only CSV has no types, as in Spark.

  /// Neither has the rescued or the corrupt-record column. With a schema there are no hints.
  std::optional<Schema> schema;
  std::vector<sql::SchemaHint> hints;
  std::vector<std::string> text_columns;  ///< As in FileRequest.
  Evolution evolution = Evolution::kAddNewColumns;
  std::optional<std::vector<std::string>> partition_columns;  ///< Absent: as the folders show.
  bool adds_partitions = false;                               ///< To a `schema` that lacks them.
  std::string partition_root;  ///< Absolute; empty if partitions start at the path.

  FileFilter filter;
  bool include_existing = true;
  bool allow_overwrites = false;
  BatchLimit limit;
  Micros least_age = 0;  ///< Of a file that a stream takes.

  bool ignore_corrupt = false;
  std::string bad_records_folder;  ///< Absolute; empty if there is none.
  /// Set if files are cleaned up: so long after they were read.
  std::optional<Micros> retention;
  std::string archive;  ///< Absolute; empty if they are deleted.
};

/// Throws kInvalidOption or kUnsupported.
FileOptions ParseFileOptions(const FileRequest& request);

/// The value of the option `format`.
std::string FormatName(formats::Format format);
std::optional<formats::Format> FindFormat(std::string_view name);

}  // namespace weir::sources
