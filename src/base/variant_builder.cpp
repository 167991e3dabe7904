#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/variant.h"
#include "base/variant_encoding.h"

namespace weir {
namespace {

std::size_t WidthOfUnsigned(std::size_t number) {
  return std::max<std::size_t>((std::bit_width(number) + 7) / 8, 1);
}

void AppendLittleEndian(std::string& out, Int128 number, std::size_t width) {
  const std::size_t start = out.size();
  out.resize(start + width);
  std::memcpy(&out[start], &number, width);
}

/// There is one NaN.
template <class Bits, class Floating>
Bits CanonicalBits(Floating number) {
  return std::bit_cast<Bits>(std::isnan(number) ? std::numeric_limits<Floating>::quiet_NaN()
                                                : number);
}

void RequireVariantFits(std::size_t bytes) {
  if (bytes <= kMaxVariantBytes) return;
  throw Error(codes::kLimitExceeded,
              {fmt::format("a VARIANT would be larger than {} MiB", kMaxVariantBytes >> 20U),
               "keep such a value as a STRING, or divide it"});
}

}  // namespace

void VariantBuilder::AddNumber(int type, Int128 number, std::size_t width) {
  value_ += static_cast<char>(type << 2);
  AppendLittleEndian(value_, number, width);
}

void VariantBuilder::AddNull() { AddNumber(variant_encoding::kNull, 0, 0); }

void VariantBuilder::AddString(std::string_view text) {
  if (text.size() > variant_encoding::kLongestShortString) {
    AddNumber(variant_encoding::kString, text.size(), variant_encoding::kLengthBytes);
  } else {
    value_ += static_cast<char>((text.size() << 2U) | variant_encoding::kShortString);
  }
  value_ += text;
}

void VariantBuilder::AddDecimal(Int128 unscaled, int scale) {
  const auto fits = [&](int digits) {
    return scale <= digits && unscaled < PowerOfTen(digits) && unscaled > -PowerOfTen(digits);
  };
  const int step = (fits(9) ? 0 : 1) + (fits(18) ? 0 : 1);
  AddNumber(variant_encoding::kDecimal4 + step, scale, 1);
  AppendLittleEndian(value_, unscaled, std::size_t{4} << step);
}

void VariantBuilder::Add(const Value& value, const DataType& type) {
  namespace encoding = variant_encoding;
  if (value.IsNull()) return AddNull();
  if (type.IsNested()) return AddNested(value.AsList(), type);
  if (type.IsIntegral()) {
    const std::int64_t number = value.AsInt();
    const int step = (std::in_range<std::int8_t>(number) ? 0 : 1) +
                     (std::in_range<std::int16_t>(number) ? 0 : 1) +
                     (std::in_range<std::int32_t>(number) ? 0 : 1);
    return AddNumber(encoding::kInt8 + step, number, std::size_t{1} << step);
  }
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return AddNumber(value.AsBool() ? encoding::kTrue : encoding::kFalse, 0, 0);
    case TypeKind::kDecimal:
      return AddDecimal(value.AsDecimal(), type.scale());
    case TypeKind::kFloat:
      return AddNumber(encoding::kFloat,
                       CanonicalBits<std::int32_t>(static_cast<float>(value.AsDouble())), 4);
    case TypeKind::kDouble:
      return AddNumber(encoding::kDouble, CanonicalBits<std::int64_t>(value.AsDouble()), 8);
    case TypeKind::kDate:
      return AddNumber(encoding::kDate, value.AsInt(), 4);
    case TypeKind::kTimestamp:
      return AddNumber(encoding::kTimestamp, value.AsInt(), 8);
    case TypeKind::kTimestampNtz:
      return AddNumber(encoding::kTimestampNtz, value.AsInt(), 8);
    case TypeKind::kString:
      return AddString(value.AsString());
    case TypeKind::kVariant:
      return Add(Variant(value.AsString()));
    default:
      Require(type.Is(TypeKind::kBinary), "a VARIANT can hold the type");
      AddNumber(encoding::kBinary, value.AsString().size(), encoding::kLengthBytes);
      value_ += value.AsString();
  }
}

void VariantBuilder::AddNested(const Row& items, const DataType& type) {
  Open open = Begin();
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (type.Is(TypeKind::kArray)) {
      NextElement(open);
      Add(items[i], type.element());
    } else if (type.Is(TypeKind::kMap)) {
      NextField(open, items[i].AsList()[0].AsString());
      Add(items[i].AsList()[1], type.value());
    } else {
      NextField(open, type.fields()[i].name);
      Add(items[i], type.fields()[i].type);
    }
  }
  type.Is(TypeKind::kArray) ? EndArray(open) : EndObject(open);
}

void VariantBuilder::Add(const Variant& variant) {
  const bool is_object = variant.kind() == Variant::Kind::kObject;
  if (!is_object && variant.kind() != Variant::Kind::kArray) {
    value_ += variant.ScalarBytes();
    return;
  }
  Open open = Begin();
  for (std::size_t i = 0; i < variant.size(); ++i) {
    is_object ? NextField(open, variant.Key(i)) : NextElement(open);
    Add(variant.At(i));
  }
  is_object ? EndObject(open) : EndArray(open);
}

VariantBuilder::Open VariantBuilder::Begin() const {
  Open open;
  open.start_ = value_.size();
  return open;
}

void VariantBuilder::NextElement(Open& array) const {
  array.members_.push_back({.offset = value_.size() - array.start_});
}

void VariantBuilder::NextField(Open& object, std::string_view key) {
  const auto [entry, is_new] = ids_.try_emplace(std::string(key), keys_.size());
  if (is_new) keys_.push_back(&entry->first);
  object.members_.push_back({.id = entry->second, .offset = value_.size() - object.start_});
}

void VariantBuilder::EndArray(const Open& array) { InsertHeader(array, /*is_object=*/false); }

void VariantBuilder::EndObject(Open& object) {
  const auto key_of = [this](const Open::Member& member) -> std::string_view {
    return *keys_[member.id];
  };
  std::ranges::sort(object.members_, JavaLess, key_of);
  const auto repeated = std::ranges::adjacent_find(object.members_, {}, &Open::Member::id);
  if (repeated != object.members_.end()) {
    throw Error(kVariantDuplicateKey,
                {fmt::format("an object in a VARIANT cannot have the key '{}' twice",
                             Printable(key_of(*repeated))),
                 "remove the duplicate, or use try_parse_json to get NULL for such text"});
  }
  InsertHeader(object, /*is_object=*/true);
}

void VariantBuilder::InsertHeader(const Open& open, bool is_object) {
  RequireVariantFits(value_.size());
  const std::size_t bytes = value_.size() - open.start_;
  const std::size_t offset_width = WidthOfUnsigned(bytes);
  std::size_t id_width = is_object ? 1 : 0;
  for (const Open::Member& member : open.members_) {
    if (is_object) id_width = std::max(id_width, WidthOfUnsigned(member.id));
  }
  const std::size_t large = WidthOfUnsigned(open.members_.size()) > 1 ? 1 : 0;
  const std::size_t kind = is_object
                               ? (large << 6U) | ((id_width - 1) << 4U) | variant_encoding::kObject
                               : (large << 4U) | variant_encoding::kArray;
  std::string header(1, static_cast<char>(kind | ((offset_width - 1) << 2U)));
  AppendLittleEndian(header, open.members_.size(), large == 1 ? variant_encoding::kLengthBytes : 1);
  for (const Open::Member& member : open.members_) AppendLittleEndian(header, member.id, id_width);
  for (const Open::Member& member : open.members_) {
    AppendLittleEndian(header, member.offset, offset_width);
  }
  AppendLittleEndian(header, bytes, offset_width);
  value_.insert(open.start_, header);
}

std::string VariantBuilder::Finish() const {
  std::size_t key_bytes = 0;
  for (const std::string* key : keys_) key_bytes += key->size();
  RequireVariantFits(std::max(key_bytes, value_.size()));
  const std::size_t width = WidthOfUnsigned(std::max(key_bytes, keys_.size()));
  std::string held(1, static_cast<char>(variant_encoding::kVersion | ((width - 1) << 6U)));
  held.reserve(1 + ((keys_.size() + 2) * width) + key_bytes + value_.size());
  AppendLittleEndian(held, keys_.size(), width);
  std::size_t offset = 0;
  for (const std::string* key : keys_) {
    AppendLittleEndian(held, offset, width);
    offset += key->size();
  }
  AppendLittleEndian(held, offset, width);
  for (const std::string* key : keys_) held += *key;
  return held += value_;
}

std::string ToVariant(const Value& value, const DataType& type) {
  VariantBuilder builder;
  builder.Add(value, type);
  return builder.Finish();
}

std::string ToVariant(const Variant& part) {
  VariantBuilder builder;
  builder.Add(part);
  return builder.Finish();
}

}  // namespace weir
