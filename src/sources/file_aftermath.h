#pragma once

// What is done about a source's files once their rows are released: the options `badRecordsPath`
// and `cleanSource`.

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/input.h"

namespace weir::delta {
class Json;
}  // namespace weir::delta

namespace weir::sources {

struct FileAftermath {
  std::string bad_records_folder;  ///< Absolute; empty if there is none.
  std::shared_ptr<const formats::ReadSpec> spec;
  std::vector<formats::InputFile> read;
  std::vector<std::pair<std::string, std::string>> set_aside;  ///< Each a path and the reason.

  std::vector<std::string> needed;  ///< Files that this source has yet to read, or reads each time.
  std::vector<formats::InputFile> spent;  ///< Read at least the retention time ago.
  std::string root;                       ///< Of the listing.
  std::string archive;                    ///< Absolute; empty if they are to be deleted.
};

/// Writes the records that gave no row, and the files that were set aside, as JSON Lines.
void WriteBadRecords(storage::Storage& storage, const FileAftermath& aftermath);

/// Moves or deletes the spent files that are still as they were read, but for those that some
/// source has `needed`, and says what it did.
std::vector<Notice> CleanSource(storage::Storage& storage, const FileAftermath& aftermath,
                                const std::set<std::string_view>& needed);

/// Notes in `position` that the files up to the origin `latest` have been read by `now`, and gives
/// the origin up to which they were read at least `retention` ago.
std::int64_t NoteReadingTime(delta::Json& position, std::int64_t latest, Micros now,
                             Micros retention);

}  // namespace weir::sources
