#include "base/widening.h"

namespace weir {

bool IsWidening(const DataType& from, const DataType& to) {
  const bool is_long = from.Is(TypeKind::kLong);
  if (to.IsIntegral()) return from.IsIntegral() && from.kind() < to.kind();
  if (to.Is(TypeKind::kDouble)) return from.Is(TypeKind::kFloat) || (from.IsIntegral() && !is_long);
  if (to.Is(TypeKind::kTimestampNtz)) return from.Is(TypeKind::kDate);
  if (!to.Is(TypeKind::kDecimal)) return false;
  const int whole_digits = to.precision() - to.scale();
  if (from.IsIntegral()) return whole_digits >= (is_long ? kLongDigits : kIntDigits);
  return from.Is(TypeKind::kDecimal) && from != to && to.scale() >= from.scale() &&
         whole_digits >= from.precision() - from.scale();
}

}  // namespace weir
