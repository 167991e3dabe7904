#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sources/file_schema.h"

namespace weir::sources {

/// Takes the files that are not fit to be read out of a listing. They are thus never marked as
/// done, and the next update looks at them again.
class FileScreen {
 public:
  /// The arguments must outlive it.
  FileScreen(storage::Storage& storage, engine::Engine& engine, const FileRequest& request,
             const FileOptions& options, SchemaResolver& resolver, Listing& listing,
             std::vector<Notice>& notices);

  /// Those of `files` that a program is still writing leave it too. A batch query has no later turn
  /// for a file that is open, so it reads that with a warning.
  void PassOverArriving(std::vector<formats::InputFile>& files);

  /// Reads `files` in order, or the footers of Parquet files, until `limit` is reached.
  void SetAsideDamaged(const std::vector<formats::InputFile>& files,
                       const std::optional<FileSchema>& known, const BatchLimit& limit);

  /// Each a path and the reason.
  [[nodiscard]] const auto& set_aside() const { return set_aside_; }

 private:
  [[nodiscard]] Schema UsualHeader(const formats::ReadSpec& spec,
                                   const std::vector<formats::InputFile>& files) const;
  [[nodiscard]] std::string Shown(const formats::InputFile& file) const;
  void Unlist(const std::set<std::string>& paths);

  storage::Storage& storage_;
  engine::Engine& engine_;
  const FileRequest& request_;
  const FileOptions& options_;
  SchemaResolver& resolver_;
  Listing& listing_;
  std::vector<Notice>& notices_;
  std::vector<std::pair<std::string, std::string>> set_aside_;
};

}  // namespace weir::sources
