#include "connectors/postgres/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace weir::connectors::postgres {
namespace {

enum BuiltInType : Oid {
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kTextType = 25,
  kOidType = 26,
  kFloat4 = 700,
  kFloat8 = 701,
  kVarchar = 1043,
  kDateType = 1082,
  kTimestampType = 1114,
  kTimestampTz = 1184,
  kNumeric = 1700,
};

/// The modifier is 4 more than the precision in 16 bits above a signed scale in 11.
DataType NumericType(int modifier) {
  if (modifier < 4) return DataType::Decimal(kMaxDecimalPrecision, 18);
  const int precision = (modifier - 4) >> 16;
  const int declared_scale = (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400;
  const int scale = std::max(declared_scale, 0);
  const int digits = std::max(precision - declared_scale, 0) + scale;
  return digits > kMaxDecimalPrecision ? TypeKind::kString : DataType::Decimal(digits, scale);
}

char Unescaped(char c) {
  constexpr std::string_view kLetters = "bfnrtv";
  const std::size_t found = kLetters.find(c);
  return found == std::string_view::npos ? c : "\b\f\n\r\t\v"[found];
}

Cell UnescapeField(char* begin, const char* end) {
  if (end - begin == 2 && begin[0] == '\\' && begin[1] == 'N') return {};
  char* out = begin;
  for (const char* in = begin; in < end; ++in)
    *out++ = *in == '\\' && in + 1 < end ? Unescaped(*++in) : *in;
  return Cell::Text({begin, static_cast<std::size_t>(out - begin)});
}

int HexDigit(char c) { return c <= '9' ? c - '0' : c - 'a' + 10; }

}  // namespace

DataType TypeOf(Oid type, int modifier) {
  switch (type) {
    case kBool:
      return TypeKind::kBoolean;
    case kBytea:
      return TypeKind::kBinary;
    case kInt2:
      return TypeKind::kShort;
    case kInt4:
      return TypeKind::kInt;
    case kInt8:
    case kOidType:
      return TypeKind::kLong;
    case kFloat4:
      return TypeKind::kFloat;
    case kFloat8:
      return TypeKind::kDouble;
    case kNumeric:
      return NumericType(modifier);
    case kDateType:
      return TypeKind::kDate;
    case kTimestampType:
    case kTimestampTz:
      return TypeKind::kTimestamp;
    default:
      return TypeKind::kString;
  }
}

bool HasTimeZone(Oid type) { return type == kTimestampTz; }

bool KeepsValues(Oid from, Oid to) {
  const auto are_among = [&](Oid a, Oid b) {
    return (from == a && to == b) || (from == b && to == a);
  };
  return from == to || are_among(kTextType, kVarchar) || are_among(kTimestampType, kTimestampTz);
}

bool SplitCopyLine(std::span<char> line, std::span<Cell> fields) {
  if (line.empty() || line.back() != '\n') return false;
  char* at = line.data();
  char* const end = at + line.size() - 1;
  const auto find = [&](char c) {
    void* found = std::memchr(at, c, end - at);
    return found == nullptr ? end : static_cast<char*>(found);
  };
  const char* escape = find('\\');
  for (Cell& field : fields) {
    if (at > end) return false;
    if (escape < at) escape = find('\\');
    char* const stop = find('\t');
    field = escape < stop ? UnescapeField(at, stop)
                          : Cell::Text({at, static_cast<std::size_t>(stop - at)});
    at = stop + 1;
  }
  return at > end;
}

CellDecoder::CellDecoder(const std::vector<SourceColumn>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const TypeKind kind = columns[i].type.kind();
    if (kind == TypeKind::kBoolean || kind == TypeKind::kBinary || columns[i].type.IsTimestamp())
      steps_.push_back({i, kind});
  }
}

void CellDecoder::Decode(std::span<Cell> cells) {
  for (Step& step : steps_) {
    std::string_view& text = cells[step.column].text;
    if (step.kind == TypeKind::kBoolean) {
      if (text == "t") text = "true";
      if (text == "f") text = "false";
    } else if (step.kind != TypeKind::kBinary) {
      if (text.ends_with("+00")) text.remove_suffix(3);
    } else if (text.starts_with("\\x")) {
      step.bytes.resize((text.size() - 2) / 2);
      const char* digits = text.data() + 2;
      for (char& byte : step.bytes) {
        byte = static_cast<char>((HexDigit(digits[0]) << 4) | HexDigit(digits[1]));
        digits += 2;
      }
      text = step.bytes;
    }
  }
}

std::string CellLiteral(std::string_view text, const DataType& type) {
  if (!type.Is(TypeKind::kBinary)) return Literal(text);
  std::string hex = "\\x";
  for (const char byte : text) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return Literal(hex);
}

}  // namespace weir::connectors::postgres
