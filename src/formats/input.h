#pragma once

// From a landed file's bytes to UTF-8 text.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "formats/read_spec.h"

namespace weir::storage {
class FileReader;
class Storage;
}  // namespace weir::storage

namespace weir::formats {

/// Enough of a file's start to tell what it is, and a good amount to read at once.
inline constexpr std::size_t kHeadBytes = 512;
inline constexpr std::size_t kStepBytes = std::size_t{64} << 10;

/// A file as it was listed.
struct InputFile {
  std::string path;  ///< Absolute.
  std::int64_t size = 0;
  Micros modified = 0;
};

/// Bytes in order. Decompression and transcoding are streams on top of streams.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Appends about `bytes` more to `out`. False once the stream has ended.
  virtual bool Append(std::string& out, std::size_t bytes) = 0;
};

/// Hears what was detected in a file, as a clause that does not name the file.
using Detected = std::function<void(std::string)>;

/// The file's bytes as they are, and decompressed if they are compressed. They throw as OpenText.
std::unique_ptr<ByteStream> OpenBytes(storage::Storage& storage, const InputFile& file);
std::unique_ptr<ByteStream> OpenUnpacked(storage::Storage& storage, const InputFile& file);

/// The file's text in UTF-8, decompressed, without a byte-order mark. Where the file is UTF-8
/// already, stray bytes are passed on: check each record with IsValidUtf8.
///
/// Opening and reading throw kMalformedFile for damaged compression or encoding, kUnsupported for
/// a file that is not text, kFileChanged for one that is no longer as it was listed, and
/// kLimitExceeded.
std::unique_ptr<ByteStream> OpenText(storage::Storage& storage, const InputFile& file,
                                     const std::string& encoding, Detected detected);

/// Whether OpenText can read this encoding.
bool IsKnownEncoding(const std::string& name);

/// The errors for a file that cannot be read, and for the limits of read_spec.h.
Error DamagedFile(const std::string& path, std::string cause, std::int64_t line = 0);
Error RecordTooLong(Location location);
Error NestedTooDeep(Location location, int most);
Error TooManyColumns(const std::string& path);

/// Throws kFileChanged unless the open file is as it was listed.
void RequireUnchanged(const InputFile& file, const storage::FileReader& reader);

/// The error for a file that is no longer as it was listed.
Error FileChanged(const std::string& path);

/// The file's address as Spark gives it in `_metadata.file_path`: "file:/data/my%20file.csv".
std::string FileUri(std::string_view path);

}  // namespace weir::formats
