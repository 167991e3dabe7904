#include "formats/typed_values.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/time.h"
#include "base/widening.h"

namespace weir::formats {
namespace {

bool AreAlikeNested(const DataType& a, const DataType& b) {
  return a.IsNested() && a.kind() == b.kind();
}

int WholeDigits(const DataType& type) {
  if (type.IsIntegral()) return type.Is(TypeKind::kLong) ? kLongDigits : kIntDigits;
  return type.precision() - type.scale();
}

/// A type that both widen to, or else `known`.
DataType Wider(const DataType& known, const DataType& stored) {
  if (Holds(known, stored)) return known;
  if (IsWidening(known, stored)) return stored;
  const int scale = std::max(known.scale(), stored.scale());
  const int precision = std::max(WholeDigits(known), WholeDigits(stored)) + scale;
  const DataType decimal = DataType::Decimal(std::clamp(precision, 1, kMaxDecimalPrecision), scale);
  for (const DataType& common : {DataType(TypeKind::kDouble), decimal}) {
    if (IsWidening(known, common) && Holds(common, stored)) return common;
  }
  return known;
}

Value Widen(const Value& value, const DataType& stored, const DataType& wanted) {
  if (wanted.Is(TypeKind::kDecimal)) {
    const Int128 unscaled = stored.IsIntegral() ? value.AsInt() : value.AsDecimal();
    return {unscaled * PowerOfTen(wanted.scale() - stored.scale())};
  }
  if (wanted.IsFloating() && stored.IsIntegral()) return {static_cast<double>(value.AsInt())};
  if (wanted.IsTimestamp() && stored.Is(TypeKind::kDate)) return {value.AsInt() * kMicrosPerDay};
  return value;
}

Conformed ConformFields(const Row& values, const Schema& stored, const Schema& wanted,
                        bool keep_unknown) {
  Row fields(wanted.size());
  std::string rest;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const auto position = FindField(wanted, stored[i].name);
    if (!position && !keep_unknown) continue;
    Conformed field = Conform(values[i], stored[i].type,
                              position ? wanted[*position].type : DataType(), keep_unknown);
    if (position) fields[*position] = std::move(field.value);
    if (field.rest.empty()) continue;
    rest += rest.empty() ? '{' : ',';
    AppendJsonString(rest, stored[i].name);
    rest += ':' + field.rest;
  }
  return {.value = {std::move(fields)}, .rest = rest.empty() ? rest : rest + '}'};
}

}  // namespace

bool Holds(const DataType& wanted, const DataType& stored) {
  if (AreAlikeNested(wanted, stored)) {
    return std::ranges::all_of(stored.fields(), [&](const Field& field) {
      const auto position = FindField(wanted.fields(), field.name);
      return position && Holds(wanted.fields()[*position].type, field.type);
    });
  }
  // The session is in UTC, so the two kinds of timestamp show the same times.
  return stored == wanted || stored.Is(TypeKind::kNull) || IsWidening(stored, wanted) ||
         (stored.IsTimestamp() && wanted.IsTimestamp());
}

DataType Unite(const DataType& known, const DataType& stored, bool widen) {
  if (known.Is(TypeKind::kNull)) return stored;
  if (!AreAlikeNested(known, stored)) return widen ? Wider(known, stored) : known;
  Schema fields = known.fields();
  for (const Field& field : stored.fields()) {
    if (const auto position = FindField(fields, field.name)) {
      fields[*position].type = Unite(fields[*position].type, field.type, widen);
    } else {
      fields.push_back(field);
    }
  }
  return known.WithFields(std::move(fields));
}

Conformed Conform(const Value& value, const DataType& stored, const DataType& wanted,
                  bool keep_unknown) {
  if (value.IsNull()) return {};
  const bool is_map = stored.Is(TypeKind::kMap);
  if (!AreAlikeNested(wanted, stored) || (is_map && !Holds(wanted.key(), stored.key()))) {
    if (Holds(wanted, stored)) return {.value = Widen(value, stored, wanted)};
    return {.rest = FormatJson(value, stored)};
  }
  if (stored.Is(TypeKind::kStruct)) {
    return ConformFields(value.AsList(), stored.fields(), wanted.fields(), keep_unknown);
  }
  Row entries;
  bool fits = true;
  for (const Value& entry : value.AsList()) {
    Conformed part =
        is_map ? ConformFields(entry.AsList(), stored.fields(), wanted.fields(), keep_unknown)
               : Conform(entry, stored.element(), wanted.element(), keep_unknown);
    entries.push_back(std::move(part.value));
    fits &= part.rest.empty();
  }
  return {.value = {std::move(entries)}, .rest = fits ? "" : FormatJson(value, stored)};
}

}  // namespace weir::formats
