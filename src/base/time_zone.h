#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace weir {

/// A fixed offset from UTC, or a region with its history of offsets. Cheap to copy, and safe to
/// use from many threads. The default is UTC.
class TimeZone {
 public:
  TimeZone() = default;

  /// The zones that Spark knows: `Z`, `+05:30`, `-0800`, `UTC`, `GMT+9`, Java's short names such as
  /// `PST`, and regions such as `Europe/Paris`. Case matters.
  static std::optional<TimeZone> Find(std::string_view name);
  static TimeZone Fixed(Micros offset);

  /// How far this zone's clocks are ahead of UTC at `instant`.
  [[nodiscard]] Micros OffsetAt(Micros instant) const;

  /// What this zone's clocks show at `instant`. Nothing on overflow.
  [[nodiscard]] std::optional<Micros> ToLocal(Micros instant) const;

  /// When this zone's clocks show `local`. A time that they skip or repeat is read with the offset
  /// from before the change. Nothing on overflow.
  [[nodiscard]] std::optional<Micros> ToInstant(Micros local) const;

 private:
  class Region;

  Micros offset_ = 0;
  std::shared_ptr<const Region> region_;
};

}  // namespace weir
