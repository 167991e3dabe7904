#pragma once

// What each format is read as. A sheet is turned into CSV, and XML and Avro into JSON, so that all
// formats share two strict readers, with their inference and rescue.

#include <memory>

#include "formats/blocks.h"

namespace weir::formats {

/// Ends each record of XML or Avro, since several may be on one line. No JSON text can hold it.
inline constexpr char kRecordEnd = '\x1e';

struct FramedFile {
  std::unique_ptr<ByteStream> text;
  std::unique_ptr<Framer> framer;
};

/// The arguments must outlive the result.
FramedFile OpenFramed(storage::Storage& storage, const InputFile& file, const ReadSpec& spec,
                      Remarks& remarks);

/// The format that the files' names show or, failing that, the first one's first bytes. Requires a
/// file. Throws kInvalidOption if there is no telling, or if the names disagree.
Format DetectFormat(storage::Storage& storage, const std::vector<InputFile>& files);

}  // namespace weir::formats
