#pragma once

// Time zones in text that a datetime pattern reads. Each function takes the longest start of the
// text that names a zone.

#include <optional>

#include "base/scanner.h"
#include "base/time_zone.h"

namespace weir {

/// A region or an offset.
std::optional<TimeZone> TakeZoneId(Scanner& in);

/// The same, or an abbreviation that has one meaning; with `long_names`, also a name such as
/// `Pacific Standard Time`. As in Java, both standard and summer time stand for their region.
std::optional<TimeZone> TakeZoneName(Scanner& in, bool long_names);

}  // namespace weir
