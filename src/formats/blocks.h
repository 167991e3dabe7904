#pragma once

// Files are cut into blocks of whole records by one thread at a time, which is cheap, and the
// blocks are parsed by many. So a large file is shared between threads even if it is compressed or
// has line breaks inside quotes, and every record knows its line.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input.h"

namespace weir::formats {

struct CsvLayout;

/// Whole records of one file.
struct Block {
  std::size_t file = 0;         ///< Its position in the queue's list.
  std::int64_t first_line = 1;  ///< Of `text`.
  std::string text;
  bool is_last = false;                     ///< Of its file.
  std::size_t start = 0;                    ///< What comes before is a CSV file's title and header.
  std::shared_ptr<const CsvLayout> layout;  ///< For CSV.

  struct Span {
    std::size_t start = 0;
    std::size_t end = 0;
  };
  /// For JSON, XML and Avro: where the records are, unless each line is one.
  std::optional<std::vector<Span>> records;
};

/// Finds where the records of one file end.
class Framer {
 public:
  virtual ~Framer() = default;
  /// Describes the whole records at the start of `block.text` in `block`, and returns their length.
  /// The rest comes again with more text behind it, unless this is the `last` of the file.
  virtual std::size_t Cut(Block& block, bool last) = 0;
};

/// A line ends with LF, CR LF or CR.
std::int64_t CountLineEnds(std::string_view text);
/// The length of `text` up to its last line end. A final CR may be half of one, and does not count.
std::size_t WholeLines(std::string_view text);

/// What the user should know about files, told for a few files of each kind so that a thousand
/// alike do not flood the log. Thread-safe.
class Remarks {
 public:
  /// `what` is the kind, and does not name the file. `line` may be 0, and `quote` empty.
  void Add(Notice::Level level, const std::string& path, std::int64_t line, const std::string& what,
           std::string_view quote = "");
  /// Adds what was detected in the file at `path`, which must outlive the result.
  Detected About(const std::string& path);
  /// The notices since the last call.
  std::vector<Notice> Take();

 private:
  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> files_by_kind_;
  std::vector<Notice> notices_;
};

/// Hands out the blocks of files, other than Parquet files, each once. Threads take a file each
/// while there are unopened ones, and then share those that are left. Thread-safe.
class BlockQueue {
 public:
  static constexpr std::size_t kBlockBytes = std::size_t{256} << 10;

  /// The file that one thread is working on.
  struct OpenFile;
  using Cursor = std::shared_ptr<OpenFile>;

  /// `spec` must outlive the queue.
  BlockQueue(storage::Storage& storage, const ReadSpec& spec, std::vector<InputFile> files,
             std::size_t block_bytes = kBlockBytes);

  /// Replaces `block` with the next one; false when there are no more. Every file gives at least
  /// one, which may hold no record. Throws what OpenText does, kLimitExceeded and kCancelled.
  bool Next(Cursor& cursor, Block& block);

  [[nodiscard]] const ReadSpec& spec() const { return spec_; }
  [[nodiscard]] const InputFile& file(const Block& block) const { return files_[block.file]; }
  [[nodiscard]] const std::string& path(const Block& block) const { return file(block).path; }
  /// How many threads could be kept busy.
  [[nodiscard]] std::size_t Parallelism() const;
  Remarks& remarks() { return remarks_; }

 private:
  Cursor ChooseFile();
  void Open(OpenFile& file);
  void ReadBlock(OpenFile& file, Block& block);

  storage::Storage& storage_;
  const ReadSpec& spec_;
  std::vector<InputFile> files_;
  std::size_t block_bytes_;
  Remarks remarks_;

  std::mutex mutex_;  // Guards the rest.
  std::size_t next_file_ = 0;
  std::vector<Cursor> open_files_;
  std::size_t turn_ = 0;
};

}  // namespace weir::formats
