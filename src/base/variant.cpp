#include "base/variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/variant_encoding.h"

namespace weir {
namespace {

namespace encoding = variant_encoding;

[[noreturn]] void FailMalformedVariant() {
  throw Error(codes::kMalformedVariant,
              {"a VARIANT's bytes are not valid", "have the data's writer write it again"});
}

std::string_view PartOf(std::string_view bytes, std::size_t start, std::size_t length) {
  if (start > bytes.size() || length > bytes.size() - start) FailMalformedVariant();
  return bytes.substr(start, length);
}

std::size_t UnsignedAt(std::string_view bytes, std::size_t start, std::size_t width) {
  std::size_t number = 0;
  std::memcpy(&number, PartOf(bytes, start, width).data(), width);
  return number;
}

Int128 SignedOf(std::string_view bytes) {
  Int128 number = (static_cast<unsigned char>(bytes.back()) & 0x80U) != 0 ? -1 : 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

/// A header, a count, an offset for each key and for their end, and then the keys.
struct VariantKeys {
  explicit VariantKeys(std::string_view metadata)
      : bytes(metadata),
        width((UnsignedAt(bytes, 0, 1) >> 6U) + 1),
        count(UnsignedAt(bytes, 1, width)) {}

  [[nodiscard]] std::size_t StartOf(std::size_t id) const {
    return 1 + ((count + 2) * width) + UnsignedAt(bytes, 1 + ((id + 1) * width), width);
  }

  std::string_view bytes;
  std::size_t width;
  std::size_t count;
};

Variant::Scalar DecimalScalar(std::string_view bytes) {
  int scale = static_cast<int>(UnsignedAt(bytes, 0, 1));
  Int128 unscaled = SignedOf(bytes.substr(1));
  const Int128 limit = PowerOfTen(kMaxDecimalPrecision);
  if (scale > kMaxDecimalPrecision || unscaled >= limit || unscaled <= -limit) {
    FailMalformedVariant();
  }
  for (; scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  int precision = std::max(scale, 1);
  while (unscaled >= PowerOfTen(precision) || unscaled <= -PowerOfTen(precision)) ++precision;
  return {{unscaled}, DataType::Decimal(precision, scale)};
}

std::string UuidText(std::string_view bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[i]));
  }
  return text;
}

std::string ZonedText(Micros time, const TimeZone& zone) {
  const Micros local = zone.ToLocal(time).value_or(time);
  const std::int64_t minutes = std::abs(local - time) / kMicrosPerMinute;
  return fmt::format("{}{}{:02}:{:02}", FormatTimestamp(local), local < time ? '-' : '+',
                     minutes / 60, minutes % 60);
}

void AppendScalarJson(std::string& out, const Variant::Scalar& scalar, const TimeZone& zone) {
  if (scalar.type.Is(TypeKind::kTimestamp)) {
    AppendJsonString(out, ZonedText(scalar.value.AsInt(), zone));
  } else if (scalar.type.Is(TypeKind::kTimestampNtz)) {
    AppendJsonString(out, FormatTimestamp(scalar.value.AsInt()));
  } else {
    out += FormatJson(scalar.value, scalar.type);
  }
}

DataType MergeNumberSchemas(const DataType& a, const DataType& b) {
  const bool has_decimal = a.Is(TypeKind::kDecimal) || b.Is(TypeKind::kDecimal);
  if (!has_decimal) return std::max(a.kind(), b.kind());
  if (a.IsFloating() || b.IsFloating()) return TypeKind::kDouble;
  constexpr int kBigintDigits = 20;
  const auto whole_digits = [](const DataType& type) {
    return type.IsIntegral() ? kBigintDigits : type.precision() - type.scale();
  };
  const int scale = std::max(a.scale(), b.scale());
  const int precision = std::max(whole_digits(a), whole_digits(b)) + scale;
  return precision > kMaxDecimalPrecision ? TypeKind::kDouble : DataType::Decimal(precision, scale);
}

DataType MergeObjectSchemas(Schema fields, const Schema& others) {
  for (const Field& other : others) {
    const auto place = std::ranges::lower_bound(fields, other.name, JavaLess, &Field::name);
    if (place != fields.end() && place->name == other.name) {
      place->type = MergeVariantSchemas(place->type, other.type);
    } else {
      fields.insert(place, other);
    }
  }
  return DataType::Struct(std::move(fields));
}

}  // namespace

std::size_t VariantMetadataSize(std::string_view bytes) {
  if ((UnsignedAt(bytes, 0, 1) & 0x0FU) != encoding::kVersion) FailMalformedVariant();
  const VariantKeys keys(bytes);
  return PartOf(bytes, 0, keys.StartOf(keys.count)).size();
}

Variant::Variant(std::string_view held)
    : metadata_(held.substr(0, VariantMetadataSize(held))), value_(held.substr(metadata_.size())) {
  ReadHeader();
}

Variant::Variant(std::string_view metadata, std::string_view value, int depth)
    : metadata_(metadata), value_(value), depth_(depth) {
  ReadHeader();
}

void Variant::ReadHeader() {
  const std::size_t header = UnsignedAt(value_, 0, 1);
  const bool is_object = (header & 3U) == encoding::kObject;
  if (!is_object && (header & 3U) != encoding::kArray) return;
  if (depth_ >= kMaxVariantNesting) {
    throw Error(codes::kLimitExceeded,
                {fmt::format("a VARIANT is nested more than {} levels deep", kMaxVariantNesting),
                 "keep such a value as a STRING"});
  }
  const bool is_large = ((header >> (is_object ? 6U : 4U)) & 1U) != 0;
  offset_width_ = ((header >> 2U) & 3U) + 1;
  id_width_ = is_object ? ((header >> 4U) & 3U) + 1 : 0;
  ids_ = 1 + (is_large ? encoding::kLengthBytes : 1);
  size_ = UnsignedAt(value_, 1, ids_ - 1);
  offsets_ = ids_ + (size_ * id_width_);
  PartOf(value_, offsets_, (size_ + 1) * offset_width_);
}

Variant::Kind Variant::kind() const {
  const std::size_t header = UnsignedAt(value_, 0, 1);
  if ((header & 3U) == encoding::kObject) return Kind::kObject;
  if ((header & 3U) == encoding::kArray) return Kind::kArray;
  if (header == encoding::kUuid << 2U) return Kind::kUuid;
  return header == encoding::kNull ? Kind::kNull : Kind::kScalar;
}

std::string_view Variant::ScalarBytes() const {
  // By Primitive.
  constexpr auto kWidths =
      std::to_array<std::size_t>({0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17, 4, 8, 8, 4});
  constexpr std::size_t kUuidBytes = 16;
  const std::size_t header = UnsignedAt(value_, 0, 1);
  const std::size_t type = header >> 2U;
  if ((header & 3U) == encoding::kShortString) return PartOf(value_, 0, 1 + type);
  if (type < kWidths.size()) return PartOf(value_, 0, 1 + kWidths.at(type));
  if (type == encoding::kUuid) return PartOf(value_, 0, 1 + kUuidBytes);
  if (type > encoding::kString) {
    throw Error(codes::kUnsupported,
                {fmt::format("a VARIANT holds a value of type {}, which weir cannot read", type),
                 "have its writer store times of day and nanoseconds as strings"});
  }
  const std::size_t length = UnsignedAt(value_, 1, encoding::kLengthBytes);
  return PartOf(value_, 0, 1 + encoding::kLengthBytes + length);
}

Variant::Scalar Variant::scalar() const {
  const std::size_t header = UnsignedAt(value_, 0, 1);
  const std::string_view bytes = ScalarBytes().substr(1);
  if ((header & 3U) == encoding::kShortString) return {{std::string(bytes)}, TypeKind::kString};
  const auto integer = [bytes] { return static_cast<std::int64_t>(SignedOf(bytes)); };
  const auto text = [bytes] { return Value{std::string(bytes.substr(encoding::kLengthBytes))}; };
  switch (header >> 2U) {
    case encoding::kNull:
      return {};
    case encoding::kTrue:
    case encoding::kFalse:
      return {{header >> 2U == encoding::kTrue}, TypeKind::kBoolean};
    case encoding::kDouble:
      return {{std::bit_cast<double>(integer())}, TypeKind::kDouble};
    case encoding::kFloat:
      return {{double{std::bit_cast<float>(static_cast<std::int32_t>(integer()))}},
              TypeKind::kFloat};
    case encoding::kDecimal4:
    case encoding::kDecimal8:
    case encoding::kDecimal16:
      return DecimalScalar(bytes);
    case encoding::kDate:
      return {{integer()}, TypeKind::kDate};
    case encoding::kTimestamp:
      return {{integer()}, TypeKind::kTimestamp};
    case encoding::kTimestampNtz:
      return {{integer()}, TypeKind::kTimestampNtz};
    case encoding::kBinary:
      return {text(), TypeKind::kBinary};
    case encoding::kString:
      return {text(), TypeKind::kString};
    case encoding::kUuid:
      return {{UuidText(bytes)}, TypeKind::kString};
    default:
      return {{integer()}, TypeKind::kLong};
  }
}

Variant Variant::At(std::size_t index) const {
  const std::size_t start = offsets_ + ((size_ + 1) * offset_width_) +
                            UnsignedAt(value_, offsets_ + (index * offset_width_), offset_width_);
  if (start >= value_.size()) FailMalformedVariant();
  return {metadata_, value_.substr(start), depth_ + 1};
}

std::string_view Variant::Key(std::size_t index) const {
  const std::size_t id = UnsignedAt(value_, ids_ + (index * id_width_), id_width_);
  const VariantKeys keys(metadata_);
  if (id >= keys.count) FailMalformedVariant();
  const std::size_t start = keys.StartOf(id);
  return PartOf(metadata_, start, keys.StartOf(id + 1) - start);
}

/// Writers disagree on the order of keys beyond U+FFFF, so the search does not rely on it.
std::optional<Variant> Variant::Find(std::string_view key) const {
  for (std::size_t i = 0; i < size_ && id_width_ > 0; ++i) {
    if (Key(i) == key) return At(i);
  }
  return std::nullopt;
}

void AppendVariantJson(std::string& out, const Variant& variant, const TimeZone& zone) {
  const bool is_object = variant.kind() == Variant::Kind::kObject;
  if (!is_object && variant.kind() != Variant::Kind::kArray) {
    return AppendScalarJson(out, variant.scalar(), zone);
  }
  out += is_object ? '{' : '[';
  for (std::size_t i = 0; i < variant.size(); ++i) {
    if (i > 0) out += ',';
    if (is_object) {
      AppendJsonString(out, variant.Key(i));
      out += ':';
    }
    AppendVariantJson(out, variant.At(i), zone);
  }
  out += is_object ? '}' : ']';
  RequireTextFits(out.size());
}

std::string VariantToJson(std::string_view held) {
  std::string json;
  AppendVariantJson(json, Variant(held), TimeZone());
  return json;
}

DataType VariantSchema(const Variant& variant) {
  if (variant.kind() == Variant::Kind::kUuid) {
    throw Error(codes::kUnsupported,
                {"weir has no type for the UUID that a VARIANT holds", "cast that part to STRING"});
  }
  if (variant.kind() == Variant::Kind::kArray) {
    DataType element;
    for (std::size_t i = 0; i < variant.size(); ++i) {
      element = MergeVariantSchemas(element, VariantSchema(variant.At(i)));
    }
    return DataType::Array(element);
  }
  if (variant.kind() != Variant::Kind::kObject) return variant.scalar().type;
  Schema fields;
  for (std::size_t i = 0; i < variant.size(); ++i) {
    fields.push_back({std::string(variant.Key(i)), VariantSchema(variant.At(i))});
  }
  return DataType::Struct(std::move(fields));
}

DataType MergeVariantSchemas(const DataType& a, const DataType& b) {
  using enum TypeKind;
  if (a == b || b.Is(kNull)) return a;
  if (a.Is(kNull)) return b;
  if (a.IsNumeric() && b.IsNumeric()) return MergeNumberSchemas(a, b);
  if ((a.IsTimestamp() || a.Is(kDate)) && (b.IsTimestamp() || b.Is(kDate))) {
    return a.Is(kTimestamp) || b.Is(kTimestamp) ? kTimestamp : kTimestampNtz;
  }
  if (a.Is(kArray) && b.Is(kArray)) {
    return DataType::Array(MergeVariantSchemas(a.element(), b.element()));
  }
  return a.Is(kStruct) && b.Is(kStruct) ? MergeObjectSchemas(a.fields(), b.fields()) : kVariant;
}

bool JavaLess(std::string_view a, std::string_view b) {
  // Characters from U+E000 to U+FFFF come after the surrogates that spell the higher ones.
  const auto rank = [](char c) {
    const unsigned byte = static_cast<unsigned char>(c);
    return byte == 0xEE || byte == 0xEF ? byte + 0x10 : byte;
  };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

}  // namespace weir
