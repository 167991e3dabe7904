#pragma once

// ODBC's wide calls take UTF-16, and are the only ones that do not depend on the locale. Half a
// surrogate pair, which a database may hold, survives the way there and back.

#include <string>
#include <string_view>

namespace weir::connectors::odbc {

/// Any other byte that is not UTF-8 becomes U+FFFD.
std::u16string ToWide(std::string_view text);

/// `bytes` are UTF-16 in the machine's order, at any alignment.
void AppendNarrow(std::string& out, std::string_view bytes);

}  // namespace weir::connectors::odbc
