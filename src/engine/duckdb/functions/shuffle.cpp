#include "engine/duckdb/functions/shuffle.h"

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <utility>

#include "engine/duckdb/functions/random.h"

namespace weir::engine::duck::functions {
namespace {

/// The Mersenne Twister's own way of seeding with an array, here the two halves of a number.
struct TwisterSeed {
  using result_type = std::uint32_t;

  template <class Iterator>
  void generate(Iterator first, Iterator last) const {
    const std::span state(first, last);
    const auto size = static_cast<std::uint32_t>(state.size());
    const auto mixed = [&](std::uint32_t i) -> std::uint32_t {
      return state[i - 1] ^ (state[i - 1] >> 30U);
    };
    state[0] = 19650218;
    for (std::uint32_t i = 1; i < size; ++i) state[i] = (1812433253U * mixed(i)) + i;
    std::uint32_t i = 1;
    const auto step = [&](std::uint32_t factor, std::uint32_t term) {
      state[i] = static_cast<std::uint32_t>((state[i] ^ (mixed(i) * factor)) + term);
      if (++i < size) return;
      state[0] = state.back();
      i = 1;
    };
    for (std::uint32_t k = 0; k < size; ++k) step(1664525, halves.at(k % 2) + (k % 2));
    for (std::uint32_t k = 1; k < size; ++k) step(1566083941, 0 - i);
    state[0] = 0x80000000;
  }

  std::array<std::uint32_t, 2> halves;
};

class Shuffler {
 public:
  explicit Shuffler(std::uint64_t seed) {
    TwisterSeed sequence = {
        {static_cast<std::uint32_t>(seed >> 32U), static_cast<std::uint32_t>(seed)}};
    twister_.seed(sequence);
  }

  Value Shuffle(Row values) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < values.size(); ++i) std::swap(values[i], values[Below(i + 1)]);
    return {std::move(values)};
  }

 private:
  /// Java's nextInt.
  std::uint64_t Below(std::uint64_t bound) {
    constexpr unsigned kBits = 31;
    while (true) {
      const std::uint64_t bits = twister_() >> 1U;
      if (std::has_single_bit(bound)) return (bound * bits) >> kBits;
      if ((bits - (bits % bound) + bound - 1) >> kBits == 0) return bits % bound;
    }
  }

  std::mutex mutex_;
  std::mt19937 twister_;
};

}  // namespace

std::string RenderShuffle(Rendering& call) {
  const std::int64_t seed = call.size() == 1 ? RandomSeed() : call.Constant(1).value().AsInt();
  Kernel kernel =
      NeverFails(RowWise([shuffler = std::make_shared<Shuffler>(seed)](const Value& array) {
        return shuffler->Shuffle(array.AsList());
      }));
  kernel.is_random = true;
  return call.Native(std::move(kernel), {call.arg(0)}, call.type());
}

}  // namespace weir::engine::duck::functions
