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
class Storage;
}  // namespace weir::storage

namespace weir::formats {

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

/// The file's text in UTF-8, decompressed, without a byte-order mark. Where the file is UTF-8
/// already, stray bytes are passed on: check each record with IsValidUtf8.
///
/// Opening and reading throw kMalformedFile for damaged compression or encoding, kUnsupported for
/// a file that is not text, and kFileChanged for one that is no longer as it was listed.
std::unique_ptr<ByteStream> OpenText(storage::Storage& storage, const InputFile& file,
                                     const std::string& encoding, Detected detected);

/// Whether OpenText can read this encoding.
bool IsKnownEncoding(const std::string& name);

/// The format that the files' names show or, failing that, the first one's first bytes. Requires a
/// file. Throws kInvalidOption if there is no telling, or if the names disagree.
Format DetectFormat(storage::Storage& storage, const std::vector<InputFile>& files);

/// The error for a file that is no longer as it was listed.
Error FileChanged(const std::string& path);

/// The file's address as Spark gives it in `_metadata.file_path`: "file:/data/my%20file.csv".
std::string FileUri(std::string_view path);

}  // namespace weir::formats
