#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/time_zone.h"
#include "base/variant.h"

namespace weir::engine::duck::functions {

/// Casts from VARIANT, whose scalars follow the ANSI rules for their own types.
class VariantCast {
 public:
  VariantCast(TimeZone zone, bool is_try) : zone_(std::move(zone)), is_try_(is_try) {}

  /// A part that does not fit is NULL for a try, and otherwise throws kInvalidVariantCast.
  [[nodiscard]] Value operator()(const Variant& variant, const DataType& to) const;

 private:
  [[nodiscard]] std::optional<Value> ToNested(const Variant& variant, const DataType& to) const;
  [[nodiscard]] std::optional<Value> ToScalar(const Variant& variant, const DataType& to) const;
  [[nodiscard]] std::string Json(const Variant& variant) const;

  TimeZone zone_;
  bool is_try_;
};

}  // namespace weir::engine::duck::functions
