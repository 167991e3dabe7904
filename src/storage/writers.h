#pragma once

#include <string>

namespace weir::storage {

/// Whether a process of this machine has the file open for writing. False where the system does not
/// tell: of another user's files, unless we are root, and on network file systems.
bool IsOpenForWriting(const std::string& path);

}  // namespace weir::storage
