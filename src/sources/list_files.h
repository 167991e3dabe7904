#pragma once

#include "sources/file_source.h"

namespace weir::sources {

/// list_files(): the path, size and modification_time of the files that read_files would read.
/// Paths are spelt as in `_metadata.file_path`. Throws kPathNotFound or kInvalidOption.
Batch ListAsRows(storage::Storage& storage, const FileRequest& request);

}  // namespace weir::sources
