#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "sources/source.h"

namespace weir::sources {

/// The files that a stream has read. They are kept in write-once segments, oldest first, each over
/// twice as long as the next. So there are few, and a file is rewritten only a few times ever.
class FileLedger {
 public:
  struct Entry {
    std::string_view path;  ///< Relative to the source's base.
    std::int64_t size = 0;
    Micros modified = 0;
    std::int64_t origin = 0;  ///< 0 for a file that was passed over.

    /// Cancels the earlier entries of `path`: the file is as if it had never been read.
    static Entry Withdrawal(std::string_view path) { return {.path = path, .size = -1}; }
  };

  /// Throws kCorruptTable for a segment that is damaged or of a later format.
  FileLedger(const std::vector<std::string>& names, const AttachmentReader& attachments);

  /// The latest entry for `path`, or null.
  [[nodiscard]] const Entry* Find(std::string_view path) const;

  /// Every reading of a file whose rows still count, in no order.
  [[nodiscard]] std::vector<Entry> Readings() const;

  /// Sets the attachments of `batch` to this ledger and `added`.
  void Save(const std::vector<Entry>& added, Batch& batch) const;

 private:
  void Take(const Entry& entry);

  struct Segment {
    std::string name;
    std::string body;  ///< For each file: size, time, origin and path, ended by a NUL.
    std::size_t entries = 0;
  };

  std::deque<Segment> segments_;
  std::unordered_map<std::string_view, Entry> entries_;  // Views into segments_.
  std::vector<Entry> overwritten_;
};

}  // namespace weir::sources
