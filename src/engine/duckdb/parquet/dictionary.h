#pragma once

#include <duckdb.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "engine/duckdb/vectors.h"

namespace weir::engine::duck::parquet {

/// Numbers the distinct values of a column, in order of arrival. Values are the same if their bytes
/// are, so -0.0 is not 0.0.
template <class T>
class Dictionary {
 public:
  static constexpr std::size_t kMostEntries = 1 << 15;

  [[nodiscard]] const std::vector<T>& entries() const { return entries_; }

  /// Requires fewer than kMostEntries.
  std::uint16_t IndexOf(const T& value) {
    for (std::size_t slot = Hash(value) >> shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
      const std::uint16_t index = slots_[slot];
      if (index == kFree) return Insert(value, slot);
      if (Same(entries_[index], value)) return index;
    }
  }

  void Clear() {
    entries_.clear();
    texts_.clear();
    slots_.assign(slots_.size(), kFree);
  }

 private:
  static constexpr bool kIsText = std::is_same_v<T, duckdb_string_t>;
  static constexpr std::uint16_t kFree = 0xFFFF;
  static constexpr unsigned kFirstBits = 7;
  /// A collision costs a mispredicted branch, so the table is kept nearly empty.
  static constexpr std::size_t kSlotsPerEntry = 8;

  /// A short text lies in the value itself, padded with zeros.
  static bool PointsElsewhere(const T& value) {
    if constexpr (kIsText) return value.value.inlined.length > sizeof(value.value.inlined.inlined);
    return false;
  }

  static std::uint64_t Hash(const T& value) {
    if constexpr (kIsText) {
      if (PointsElsewhere(value)) return std::hash<std::string_view>()(ViewOf(value));
    }
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), &value, sizeof(value));
    constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = (words[0] + (words[1] * kOdd)) * kOdd;
    // One multiplication spreads a dense range of numbers with no collision at all.
    if constexpr (std::is_same_v<T, std::int32_t>) return mixed;
    return (mixed ^ (mixed >> 32U)) * kOdd;
  }

  static bool Same(const T& a, const T& b) {
    if constexpr (kIsText) {
      if (PointsElsewhere(b)) return ViewOf(a) == ViewOf(b);
    }
    return std::memcmp(&a, &b, sizeof(a)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }

  [[gnu::noinline]] std::uint16_t Insert(T value, std::size_t slot) {
    if constexpr (kIsText) {
      if (PointsElsewhere(value))
        value.value.pointer.ptr = texts_.emplace_back(ViewOf(value)).data();
    }
    const auto index = static_cast<std::uint16_t>(entries_.size());
    slots_[slot] = index;
    entries_.push_back(value);
    if (entries_.size() * kSlotsPerEntry > slots_.size()) Grow();
    return index;
  }

  void Grow() {
    slots_.assign(2 * slots_.size(), kFree);
    --shift_;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      std::size_t slot = Hash(entries_[i]) >> shift_;
      while (slots_[slot] != kFree) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = static_cast<std::uint16_t>(i);
    }
  }

  std::vector<T> entries_;
  std::deque<std::string> texts_;  // What entries point to.
  std::vector<std::uint16_t> slots_ = std::vector<std::uint16_t>(1U << kFirstBits, kFree);
  unsigned shift_ = 64 - kFirstBits;
};

}  // namespace weir::engine::duck::parquet
