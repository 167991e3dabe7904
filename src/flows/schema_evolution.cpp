#include "flows/schema_evolution.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/widening.h"

namespace weir::flows {
namespace {

DataType AsDecimal(const DataType& type) {
  if (type.Is(TypeKind::kDecimal)) return type;
  return DataType::Decimal(type.Is(TypeKind::kLong) ? kLongDigits : kIntDigits, 0);
}

/// Requires narrow.kind() <= wide.kind().
std::optional<DataType> WidenNumbers(const DataType& narrow, const DataType& wide) {
  if (wide.IsIntegral()) return wide;
  if (wide.Is(TypeKind::kDecimal)) {
    const DataType other = AsDecimal(narrow);
    const int scale = std::max(other.scale(), wide.scale());
    const int whole = std::max(other.precision() - other.scale(), wide.precision() - wide.scale());
    if (whole + scale > kMaxDecimalPrecision) return std::nullopt;
    return DataType::Decimal(whole + scale, scale);
  }
  if (narrow.kind() <= TypeKind::kInt || narrow.IsFloating()) return TypeKind::kDouble;
  return std::nullopt;
}

std::optional<DataType> WidenNested(const DataType& a, const DataType& b) {
  Schema fields = a.fields();
  for (const Field& field : b.fields()) {
    const auto index = FindField(fields, field.name);
    if (!index) {
      fields.push_back(field);
      continue;
    }
    const auto wide = Widen(fields[*index].type, field.type);
    if (!wide) return std::nullopt;
    fields[*index].type = *wide;
  }
  return a.WithFields(std::move(fields));
}

std::optional<std::string> FindLossBelow(const std::string& parent, const Schema& before,
                                         const Schema& now) {
  for (const Field& old : before) {
    const std::string path = parent + Printable(old.name);
    const auto index = FindField(now, old.name);
    if (!index) return fmt::format("the column '{}' is gone or renamed", path);
    const DataType& type = now[*index].type;
    if (type == old.type || type.Is(TypeKind::kNull)) continue;
    if (type.IsNested() && type.kind() == old.type.kind()) {
      if (auto loss = FindLossBelow(path + ".", old.type.fields(), type.fields())) return loss;
    } else if (const auto wide = Widen(old.type, type); !wide || *wide == old.type) {
      return fmt::format("the column '{}' {} from {} to {}", path, wide ? "narrows" : "changes",
                         old.type.ToString(), type.ToString());
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<DataType> Widen(const DataType& a, const DataType& b) {
  if (a == b || b.Is(TypeKind::kNull)) return a;
  if (a.Is(TypeKind::kNull)) return b;
  if (a.IsNested() && a.kind() == b.kind()) return WidenNested(a, b);
  const auto& [narrow, wide] =
      std::minmax(a, b, [](const DataType& x, const DataType& y) { return x.kind() < y.kind(); });
  if (a.IsNumeric() && b.IsNumeric()) return WidenNumbers(narrow, wide);
  if (IsWidening(narrow, wide)) return wide;
  return std::nullopt;
}

std::optional<std::string> FindLoss(const Schema& before, const Schema& now) {
  return FindLossBelow("", before, now);
}

bool NeedsRewrite(const Schema& before, const Schema& now) {
  return std::any_of(before.begin(), before.end(), [&](const Field& old) {
    const auto index = FindField(now, old.name);
    if (!index) return false;
    const DataType& type = now[*index].type;
    if (type.IsNested() && type.kind() == old.type.kind()) {
      return NeedsRewrite(old.type.fields(), type.fields());
    }
    return type != old.type;
  });
}

}  // namespace weir::flows
