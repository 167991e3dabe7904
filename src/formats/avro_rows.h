#pragma once

// Avro's object container files. Every call throws kMalformedFile, kUnsupported or kLimitExceeded
// for one that it cannot read.

#include <memory>

#include "formats/input.h"

namespace weir::formats {

Schema ReadAvroSchema(storage::Storage& storage, const InputFile& file);

/// The records as JSON objects that lose nothing, one to a line and each ended by kRecordEnd.
std::unique_ptr<ByteStream> OpenAvroRows(storage::Storage& storage, const InputFile& file);

}  // namespace weir::formats
