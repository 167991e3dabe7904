// The reader of a Delta table's log. An input is the text of its commits, with a form feed between
// two. Checkpoints are Parquet, which DuckDB decodes, and are not covered.

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "delta/deletion_vectors.h"
#include "delta/properties.h"
#include "delta/protocol.h"
#include "delta/scan.h"
#include "delta/schema.h"
#include "delta/statistics.h"
#include "engine/engine.h"
#include "storage/storage.h"
#include "target.h"

namespace weir::delta {
namespace {

using fuzz::MayRefuse;

constexpr const char* kRoot = "/table";

/// A vector that is not in the log would be read from wherever the input says, and each deleted row
/// takes memory.
bool HasVectorToSkip(const DataFile& file) {
  constexpr std::int64_t kMostRows = 1'000'000;
  const auto& vector = file.deletion_vector;
  return vector && (vector->storage_type != 'i' || vector->cardinality > kMostRows);
}

void ReadFiles(const Snapshot& table) {
  static const auto kStorage = storage::OpenLocalStorage();
  static const auto kEngine = engine::OpenLocalEngine(*kStorage, {});
  std::vector<DataFile> files = table.files;
  for (const DataFile& file : files) {
    MayRefuse([&] { AbsolutePath(table.root, file); });
    if (file.deletion_vector) MayRefuse([&] { VectorPath(table.root, *file.deletion_vector); });
  }
  MayRefuse([&] { CountRows(files); });
  for (const Field& column : table.metadata.schema) {
    MayRefuse([&] { FilesThatMayMatch(table, {{.column = column.name}}); });
    MayRefuse([&] {
      FilesThatMayMatch(table,
                        {{.column = column.name, .wants_null = true, .wants_values = false}});
    });
  }
  std::erase_if(files, HasVectorToSkip);
  MayRefuse([&] { Scan({*kStorage, *kEngine}, table, files, {}); });
}

void ReadProperties(const Snapshot& table) {
  MayRefuse([&] { CheckWritable(table); });
  MayRefuse([&] { CheckProperties(table.metadata.configuration); });
  MayRefuse([&] { DeletedFileRetention(table.metadata); });
  MayRefuse([&] { LogRetention(table.metadata); });
  MayRefuse([&] { TargetFileSize(table.metadata); });
}

void ReadLog(std::string_view log) {
  Snapshot table{.root = kRoot};
  for (const std::string& text : Split(log, '\f')) {
    const Metadata before = table.metadata;
    const Commit commit = ParseCommit(text, table.version, "commit.json");
    RemovesRows(commit);
    table = Apply(std::move(table), commit);
    CheckReadable(table.protocol, kRoot);
    CheckReadable(table.metadata, kRoot);
    FindIncompatibleChange(before, table.metadata);
  }
  ReadProperties(table);
  ReadFiles(table);
}

}  // namespace
}  // namespace weir::delta

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = weir::fuzz::AsText(data, size);
  weir::fuzz::MayRefuse([&] { weir::delta::ReadLog(text); });
  weir::fuzz::MayRefuse([&] { weir::delta::ParseSchema(text); });
  return 0;
}
