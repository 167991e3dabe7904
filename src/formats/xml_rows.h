#pragma once

#include <memory>

#include "formats/blocks.h"

namespace weir::formats {

/// The row elements of an XML file as JSON objects, each on the line where it starts and ended by
/// kRecordEnd. Values are strings, and an element that is repeated is an array. The arguments must
/// outlive the stream, which throws what OpenText and XmlStream do.
std::unique_ptr<ByteStream> OpenXmlRows(storage::Storage& storage, const InputFile& file,
                                        const ReadSpec& spec, Remarks& remarks);

}  // namespace weir::formats
