#include "engine/duckdb/parquet/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <vector>

#include "engine/duckdb/parquet/dictionary.h"
#include "engine/duckdb/parquet/runs.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck::parquet {
namespace {

// The most digits of a decimal in each size of integer, for DuckDB and for Parquet alike.
constexpr int kDigitsIn16Bits = 4;
constexpr int kDigitsIn32Bits = 9;
constexpr int kDigitsIn64Bits = 18;

constexpr std::size_t kLongestBound = 256;

template <class Number>
void AppendNumbers(std::string& out, std::span<const Number> numbers) {
  const std::size_t start = out.size();
  out.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
  if constexpr (std::is_same_v<Number, Int128>) {  // Parquet has wide decimals in big-endian.
    for (auto at = out.begin() + static_cast<std::ptrdiff_t>(start); at != out.end();
         at += sizeof(Number)) {
      std::reverse(at, at + sizeof(Number));
    }
  }
}

/// Some readers put -0.0 below 0.0, and bounds in that order suit the others too.
template <class Number>
bool IsBelow(Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (a == b) return std::signbit(a) && !std::signbit(b);
  }
  return a < b;
}

/// Values in the plain encoding, and their bounds.
template <class T>
class Plain {
 public:
  /// Requires at least one value.
  void Add(std::span<const T> values) {
    T min = bytes_.empty() ? values[0] : min_;
    T max = bytes_.empty() ? values[0] : max_;
    for (const T value : values) {
      min = IsBelow(value, min) ? value : min;
      max = IsBelow(max, value) ? value : max;
      if constexpr (std::is_floating_point_v<T>) has_nan_ |= std::isnan(value);
    }
    min_ = min;
    max_ = max;
    AppendNumbers(bytes_, values);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  [[nodiscard]] std::optional<Bounds> bounds() const {
    if (bytes_.empty() || has_nan_) return std::nullopt;
    Bounds bounds;
    AppendNumbers<T>(bounds.min, {&min_, 1});
    AppendNumbers<T>(bounds.max, {&max_, 1});
    return bounds;
  }

  void Clear() {
    bytes_.clear();
    has_nan_ = false;
  }

 private:
  std::string bytes_;
  T min_{};
  T max_{};
  bool has_nan_ = false;
};

template <>
class Plain<duckdb_string_t> {
 public:
  void Add(std::span<const duckdb_string_t> values) {
    std::string_view min = bytes_.empty() ? ViewOf(values[0]) : min_;
    std::string_view max = bytes_.empty() ? ViewOf(values[0]) : max_;
    std::size_t end = bytes_.size();
    std::size_t size = end;
    for (const duckdb_string_t& value : values)
      size += sizeof(std::uint32_t) + ViewOf(value).size();
    bytes_.resize(size);
    for (const duckdb_string_t& value : values) {
      const std::string_view text = ViewOf(value);
      const auto length = static_cast<std::uint32_t>(text.size());
      std::memcpy(&bytes_[end], &length, sizeof(length));
      std::memcpy(&bytes_[end + sizeof(length)], text.data(), length);
      end += sizeof(length) + length;
      if (text < min) min = text;
      if (text > max) max = text;
    }
    min_ = min.substr(0, kLongestBound + 1);
    max_ = max.substr(0, kLongestBound + 1);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  [[nodiscard]] std::optional<Bounds> bounds() const {
    if (bytes_.empty()) return std::nullopt;
    Bounds bounds{min_, max_, min_.size() <= kLongestBound, max_.size() <= kLongestBound};
    if (!bounds.min_is_exact) {
      const auto continues = [](char c) { return (static_cast<unsigned char>(c) >> 6U) == 2; };
      std::size_t size = kLongestBound;
      while (size > 0 && continues(min_[size])) --size;
      bounds.min.resize(size);
    }
    if (bounds.max_is_exact) return bounds;
    // Only an ASCII character is sure to have one after it.
    bounds.max.resize(kLongestBound);
    while (!bounds.max.empty() && static_cast<unsigned char>(bounds.max.back()) >= 0x7F) {
      bounds.max.pop_back();
    }
    if (bounds.max.empty()) return std::nullopt;
    ++bounds.max.back();
    return bounds;
  }

  void Clear() { bytes_.clear(); }

 private:
  std::string bytes_;
  // Cut one byte after the longest bound, which changes neither of the bounds that they give.
  std::string min_;
  std::string max_;
};

/// Values that DuckDB holds as `Held` and Parquet as `T`. They go to a dictionary until that
/// proves useless.
template <class Held, class T = Held>
class TypedValues final : public Values {
 public:
  void AddRange(duckdb_vector vector, idx_t first, idx_t count) override {
    const Held* held = VectorData<Held>(vector) + first;
    if constexpr (std::is_same_v<Held, T>) {
      Add({held, count});
    } else {
      AddEach(count, [&](std::size_t i) { return Convert(held[i]); });
    }
  }

  void AddRows(duckdb_vector vector, std::span<const idx_t> rows) override {
    const Held* held = VectorData<Held>(vector);
    AddEach(rows.size(), [&](std::size_t i) { return Convert(held[rows[i]]); });
  }

  EncodedValues Encode() override {
    const std::vector<T>& entries = dictionary_.entries();
    if (!is_plain_ && (entries.empty() || 2 * entries.size() > indices_.size())) BecomePlain();
    if (is_plain_) return {.count = count_, .data = plain_.bytes(), .bounds = plain_.bounds()};
    plain_.Add(entries);
    const auto bits = std::max<unsigned>(1, std::bit_width(entries.size() - 1));
    runs_.assign(1, static_cast<char>(bits));
    AppendRuns(runs_, indices_, bits);
    return {count_, std::ssize(entries), plain_.bytes(), runs_, plain_.bounds()};
  }

  void Clear() override {
    count_ = 0;
    is_plain_ = false;
    dictionary_.Clear();
    indices_.clear();
    plain_.Clear();
  }

 private:
  static constexpr std::size_t kBlock = 512;

  static T Convert(const Held& value) {
    if constexpr (std::is_same_v<Held, duckdb_hugeint>) {
      return (Int128{value.upper} << 64) | value.lower;
    } else {
      return value;
    }
  }

  /// Passes `value_at(i)` for each i below `count` to `take`, in blocks.
  template <class ValueAt, class Take>
  static void Gather(std::size_t count, const ValueAt& value_at, const Take& take) {
    std::array<T, kBlock> block;
    for (std::size_t first = 0; first < count; first += kBlock) {
      const std::size_t size = std::min(kBlock, count - first);
      for (std::size_t i = 0; i < size; ++i) block[i] = value_at(first + i);
      take(std::span<const T>(block.data(), size));
    }
  }

  template <class ValueAt>
  void AddEach(std::size_t count, const ValueAt& value_at) {
    Gather(count, value_at, [this](std::span<const T> values) { Add(values); });
  }

  void Add(std::span<const T> values) {
    count_ += std::ssize(values);
    while (!is_plain_ && !values.empty()) {
      const std::size_t size = std::min(kBlock, values.size());
      const std::size_t start = indices_.size();
      indices_.resize(start + size);
      std::uint16_t* indices = &indices_[start];
      for (std::size_t i = 0; i < size; ++i) indices[i] = dictionary_.IndexOf(values[i]);
      values = values.subspan(size);
      if (HasTooManyEntries()) BecomePlain();
    }
    if (!values.empty()) plain_.Add(values);
  }

  /// Values that hardly repeat at first would overflow the dictionary later.
  [[nodiscard]] bool HasTooManyEntries() const {
    constexpr std::size_t kSample = 4096;
    const std::size_t entries = dictionary_.entries().size();
    return entries + kBlock > Dictionary<T>::kMostEntries ||
           (indices_.size() >= kSample && 16 * entries > 15 * indices_.size());
  }

  void BecomePlain() {
    Gather(
        indices_.size(), [this](std::size_t i) { return dictionary_.entries()[indices_[i]]; },
        [this](std::span<const T> values) { plain_.Add(values); });
    is_plain_ = true;
  }

  std::int64_t count_ = 0;
  bool is_plain_ = false;
  Dictionary<T> dictionary_;
  std::vector<std::uint16_t> indices_;
  std::string runs_;
  Plain<T> plain_;
};

class BooleanValues final : public Values {
 public:
  void AddRange(duckdb_vector vector, idx_t first, idx_t count) override {
    for (const bool value : std::span(VectorData<bool>(vector) + first, count)) Add(value);
  }

  void AddRows(duckdb_vector vector, std::span<const idx_t> rows) override {
    const bool* values = VectorData<bool>(vector);
    for (const idx_t row : rows) Add(values[row]);
  }

  EncodedValues Encode() override {
    if (count_ == 0) return {};
    return {.count = count_,
            .data = bits_,
            .bounds = Bounds{{trues_ == count_ ? '\1' : '\0'}, {trues_ > 0 ? '\1' : '\0'}}};
  }

  void Clear() override {
    bits_.clear();
    count_ = trues_ = 0;
  }

 private:
  void Add(bool value) {
    if (count_ % 8 == 0) bits_ += '\0';
    bits_.back() = static_cast<char>(bits_.back() | (int{value} << (count_++ % 8)));
    trues_ += int{value};
  }

  std::string bits_;
  std::int64_t count_ = 0;
  std::int64_t trues_ = 0;
};

}  // namespace

Physical PhysicalOf(const DataType& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return Physical::kBoolean;
    case TypeKind::kLong:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
    case TypeKind::kDayTimeInterval:
      return Physical::kInt64;
    case TypeKind::kFloat:
      return Physical::kFloat;
    case TypeKind::kDouble:
      return Physical::kDouble;
    case TypeKind::kString:
    case TypeKind::kBinary:
      return Physical::kBytes;
    case TypeKind::kDecimal:
      if (type.precision() <= kDigitsIn32Bits) return Physical::kInt32;
      return type.precision() <= kDigitsIn64Bits ? Physical::kInt64 : Physical::kFixedBytes;
    default:
      return Physical::kInt32;
  }
}

std::unique_ptr<Values> MakeValues(const DataType& type) {
  if (type.Is(TypeKind::kByte)) return std::make_unique<TypedValues<std::int8_t, std::int32_t>>();
  if (type.Is(TypeKind::kShort) ||
      (type.Is(TypeKind::kDecimal) && type.precision() <= kDigitsIn16Bits)) {
    return std::make_unique<TypedValues<std::int16_t, std::int32_t>>();
  }
  switch (PhysicalOf(type)) {
    case Physical::kBoolean:
      return std::make_unique<BooleanValues>();
    case Physical::kInt32:
      return std::make_unique<TypedValues<std::int32_t>>();
    case Physical::kInt64:
      return std::make_unique<TypedValues<std::int64_t>>();
    case Physical::kFloat:
      return std::make_unique<TypedValues<float>>();
    case Physical::kDouble:
      return std::make_unique<TypedValues<double>>();
    case Physical::kBytes:
      return std::make_unique<TypedValues<duckdb_string_t>>();
    case Physical::kFixedBytes:
      break;
  }
  return std::make_unique<TypedValues<duckdb_hugeint, Int128>>();
}

}  // namespace weir::engine::duck::parquet
