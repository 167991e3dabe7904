// Aggregates that DuckDB lacks, as functions of an array of a group's values, none of them NULL.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <utility>

#include "base/decimal.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

constexpr ErrorCode kInvalidBitmapPosition{"INVALID_BITMAP_POSITION"};
constexpr ErrorCode kNegativeFrequency{"NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION"};
constexpr std::size_t kBitmapBytes = 4096;

double AsMeasure(const Value& value, const DataType& type) {
  if (type.IsFloating()) return value.AsDouble();
  if (type.Is(kDecimal)) return std::strtod(FormatValue(value, type).c_str(), nullptr);
  return static_cast<double>(value.AsInt());
}

/// As Java converts a double: the fraction is dropped, and what is too large becomes the largest.
Value FromMeasure(double measure, const DataType& type) {
  if (type.IsFloating()) return {measure};
  if (type.Is(kDecimal)) {
    const std::optional<Int128> unscaled = Rescale(ShortestDecimal(measure), type);
    return unscaled ? Value{*unscaled} : Value();
  }
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  return {measure >= static_cast<double>(kLargest) ? kLargest : static_cast<std::int64_t>(measure)};
}

/// Distinct values in order, each with the number of rows up to and including its own.
class Distribution {
 public:
  Distribution(const Row& pairs, const DataType& type, bool descending) {
    std::map<Value, Int128, ValueLess> counts;
    for (const Value& pair : pairs) {
      const Row& fields = pair.AsList();
      if (fields[0].IsNull() || fields[1].IsNull() || fields[1].AsInt() == 0) continue;
      if (fields[1].AsInt() < 0) {
        throw Error(
            kNegativeFrequency,
            {.cause = fmt::format("percentile is given the frequency {}", fields[1].AsInt()),
             .remedy = "leave out the rows whose frequency is negative"});
      }
      counts[fields[0]] += fields[1].AsInt();
    }
    for (const auto& [value, count] : counts) {
      steps_.push_back({AsMeasure(value, type), static_cast<double>(count)});
    }
    if (descending) std::ranges::reverse(steps_);
    for (std::size_t i = 1; i < steps_.size(); ++i) steps_[i].rows += steps_[i - 1].rows;
  }

  [[nodiscard]] bool empty() const { return steps_.empty(); }

  [[nodiscard]] double Percentile(double fraction, bool discrete) const {
    const double rows = steps_.back().rows;
    if (discrete) return AtRank(std::ceil(rows * fraction));
    const double position = (rows - 1) * fraction;
    const double below = AtRank(std::floor(position) + 1);
    const double above = AtRank(std::ceil(position) + 1);
    if (below == above) return below;
    return ((std::ceil(position) - position) * below) + ((position - std::floor(position)) * above);
  }

 private:
  struct Step {
    double value;
    double rows;
  };

  [[nodiscard]] double AtRank(double rank) const {
    return std::ranges::lower_bound(steps_, std::min(rank, steps_.back().rows), {}, &Step::rows)
        ->value;
  }

  std::vector<Step> steps_;
};

std::string RenderPercentileOf(Rendering& call) {
  const DataType type = call.arg(0).type.element().fields().front().type;
  const auto compute = [type, is_array = call.type().Is(kArray)](
                           const Value& pairs, const Value& fractions, bool discrete,
                           bool descending) -> Value {
    const Distribution distribution(pairs.AsList(), type, descending);
    if (distribution.empty()) return {};
    Row results = is_array ? fractions.AsList() : Row{fractions};
    for (Value& result : results) {
      result = FromMeasure(distribution.Percentile(result.AsDouble(), discrete), type);
    }
    return is_array ? Value{std::move(results)} : results.front();
  };
  return call.Native(RowWise(compute));
}

Value ModeOf(const Value& values, bool takes_least) {
  std::map<Value, std::int64_t, ValueLess> counts;
  for (const Value& value : values.AsList()) ++counts[value];
  Value mode;
  std::int64_t most = 0;
  for (const auto& [value, count] : counts) {
    if (count < most || (count == most && takes_least)) continue;
    mode = value;
    most = count;
  }
  return mode;
}

/// The streaming histogram of Ben-Haim and Tom-Tov: one bin too many merges the nearest two.
class Histogram {
 public:
  struct Bin {
    double centre;
    double rows;
  };

  explicit Histogram(std::size_t most_bins) : most_bins_(most_bins) {}

  void Add(double value) {
    const auto place = std::ranges::lower_bound(bins_, value, {}, &Bin::centre);
    if (place != bins_.end() && place->centre == value) {
      ++place->rows;
      return;
    }
    bins_.insert(place, {value, 1});
    if (bins_.size() <= most_bins_) return;
    const auto left = bins_.begin() + NearestPair();
    const Bin right = left[1];
    const double rows = left->rows + right.rows;
    *left = {(left->centre * (left->rows / rows)) + (right.centre / rows * right.rows), rows};
    bins_.erase(left + 1);
  }

  [[nodiscard]] const std::vector<Bin>& bins() const { return bins_; }

 private:
  std::ptrdiff_t NearestPair() {
    std::size_t nearest = 0;
    int ties = 1;
    const auto gap = [this](std::size_t i) { return bins_[i + 1].centre - bins_[i].centre; };
    for (std::size_t i = 1; i + 1 < bins_.size(); ++i) {
      if (gap(i) < gap(nearest)) {
        nearest = i;
        ties = 1;
      } else if (gap(i) == gap(nearest) && Draw() <= 1.0 / ++ties) {
        nearest = i;
      }
    }
    return static_cast<std::ptrdiff_t>(nearest);
  }

  /// Spark breaks ties with the doubles of a java.util.Random that has a fixed seed.
  double Draw() {
    const auto next = [this](unsigned bits) {
      state_ = ((state_ * kMultiplier) + 11) & ((1ULL << 48U) - 1);
      return state_ >> (48 - bits);
    };
    const std::uint64_t high = next(26) << 27U;
    return std::ldexp(static_cast<double>(high + next(27)), -53);
  }

  static constexpr std::uint64_t kMultiplier = 0x5DEECE66D;
  std::uint64_t state_ = 31183 ^ kMultiplier;
  std::size_t most_bins_;
  std::vector<Bin> bins_;
};

std::string RenderHistogramOf(Rendering& call) {
  const auto compute = [type = call.arg(0).type.element()](const Value& values, std::int64_t most) {
    Histogram histogram(static_cast<std::size_t>(most));
    for (const Value& value : values.AsList()) histogram.Add(AsMeasure(value, type));
    Row bins;
    for (const auto& [centre, rows] : histogram.bins()) {
      bins.push_back({Row{FromMeasure(centre, type), {rows}}});
    }
    return bins.empty() ? Value() : Value{std::move(bins)};
  };
  return call.Native(NeverFails(RowWise(compute)));
}

std::string BitmapOfPositions(const Value& positions) {
  std::string bitmap(kBitmapBytes, '\0');
  for (const Value& value : positions.AsList()) {
    const auto position = static_cast<std::uint64_t>(value.AsInt());
    if (position >= 8 * kBitmapBytes) {
      throw Error(kInvalidBitmapPosition,
                  {.cause = fmt::format("a bitmap has no position {}", value.AsInt()),
                   .remedy = "group by bitmap_bucket_number(x), and give bitmap_bit_position(x)"});
    }
    char& byte = bitmap[position / 8];
    byte = static_cast<char>(static_cast<unsigned char>(byte) | (1U << (position % 8)));
  }
  return bitmap;
}

/// A short bitmap is padded with zeros.
Kernel MergedBitmaps(bool intersects) {
  return NeverFails(RowWise([intersects](const Value& bitmaps) {
    std::string merged(kBitmapBytes, intersects ? '\xFF' : '\0');
    for (const Value& value : bitmaps.AsList()) {
      const std::string& bitmap = value.AsString();
      for (std::size_t i = 0; i < kBitmapBytes; ++i) {
        const auto ours = static_cast<unsigned char>(merged[i]);
        const auto theirs = static_cast<unsigned char>(i < bitmap.size() ? bitmap[i] : '\0');
        merged[i] = static_cast<char>(intersects ? ours & theirs : ours | theirs);
      }
    }
    return merged;
  }));
}

}  // namespace

std::vector<Function> StatisticsFunctions() {
  return {
      {"percentile-of", RenderPercentileOf},
      {"mode-of", Native(NeverFails(RowWise(ModeOf)))},
      {"histogram-of", RenderHistogramOf},
      {"bitmap_construct_agg-of", Native(RowWise(BitmapOfPositions))},
      {"bitmap_or_agg-of", Native(MergedBitmaps(false))},
      {"bitmap_and_agg-of", Native(MergedBitmaps(true))},
  };
}

}  // namespace weir::engine::duck::functions
