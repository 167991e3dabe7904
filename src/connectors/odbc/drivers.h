#pragma once

// Where drivers are, and how unixODBC is told of one.

#include <string>

namespace weir::connectors::odbc {

/// The folder of the unixODBC that weir uses, which holds the drivers that weir brings.
std::string LibraryFolder();

/// The value of the key `Driver` for a registered name or an absolute path. unixODBC garbles what
/// is not ASCII, so such a folder is opened for good and is named by its number.
std::string DriverValue(const std::string& driver);

}  // namespace weir::connectors::odbc
