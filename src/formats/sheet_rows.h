#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "formats/blocks.h"

namespace weir::formats {

/// The option `dataAddress`: `Sheet`, `B2`, `B2:D9`, `Sheet!B2` or `'My sheet'!B2:D9`.
std::optional<SheetSpec> ParseDataAddress(std::string_view text);

/// The cells of one sheet of an .xlsx file as CSV, each row on its own line. The arguments must
/// outlive the stream, which throws what Workbook does.
std::unique_ptr<ByteStream> OpenSheetRows(storage::Storage& storage, const InputFile& file,
                                          const SheetSpec& spec, Remarks& remarks);

}  // namespace weir::formats
