#pragma once

#include <cstdint>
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

  /// Java's spelling: `Europe/Paris`, `UTC`, `GMT+09:00`, `+05:30` or `Z`.
  [[nodiscard]] std::string Id() const;
  /// Whether it is a plain offset. A region is not, even if its clocks have never changed.
  [[nodiscard]] bool IsFixed() const { return !region_; }

  struct NameStyle {
    bool is_long = false;     ///< `Pacific Daylight Time`, not `PDT`.
    bool is_generic = false;  ///< The same all year: `Pacific Time`.
  };
  /// In US English. Nothing for a region that has no such name.
  [[nodiscard]] std::optional<std::string> NameAt(Micros instant, NameStyle style) const;

  /// How far this zone's clocks are ahead of UTC at `instant`.
  [[nodiscard]] Micros OffsetAt(Micros instant) const;

  /// What this zone's clocks show at `instant`. Nothing on overflow.
  [[nodiscard]] std::optional<Micros> ToLocal(Micros instant) const;

  /// When this zone's clocks show `local`. A time that they skip or repeat is read with the offset
  /// from before the change. Nothing on overflow.
  [[nodiscard]] std::optional<Micros> ToInstant(Micros local) const;
  /// The same, but a time that they repeat is read with `preferred_offset` if it can be.
  [[nodiscard]] std::optional<Micros> ToNearInstant(Micros local, Micros preferred_offset) const;

  /// The date at `instant`, in days since 1970-01-01.
  [[nodiscard]] std::int64_t DateAt(Micros instant) const;
  /// The first instant of a date, which is not midnight if the clocks skip that.
  [[nodiscard]] std::optional<Micros> StartOfDay(std::int64_t days) const;

 private:
  class Region;

  Micros offset_ = 0;
  std::string_view prefix_ = "UTC";  ///< Of a fixed zone's id.
  std::shared_ptr<const Region> region_;
};

/// "+05:30", with seconds if there are some; "+00:00" for zero.
std::string FormatOffset(Micros offset);

}  // namespace weir
