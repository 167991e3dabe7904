#include "connectors/postgres/column_map.h"

#include <algorithm>

namespace weir::connectors::postgres {
namespace {

/// The one way in which the candidates, in order, can be the logged columns.
std::optional<std::vector<int>> OnlyReading(const std::vector<Candidate>& candidates,
                                            const std::vector<LoggedColumn>& logged, bool by_name) {
  using Life = Candidate::Life;
  const auto fits = [&](std::size_t i, std::size_t j) {
    const std::vector<std::string>& names = candidates[i].names;
    return !by_name || names.empty() || std::ranges::count(names, logged[j].name) > 0;
  };
  // ways[i][j] counts, up to two, the readings of the columns from j by the candidates from i.
  const std::size_t end = logged.size();
  std::vector ways(candidates.size() + 1, std::vector<std::uint8_t>(end + 1));
  ways.back()[end] = 1;
  for (std::size_t i = candidates.size(); i-- > 0;) {
    const Life life = candidates[i].life;
    if (life != Life::kThroughout) ways[i][end] = ways[i + 1][end];
    for (std::size_t j = 0; j < end; ++j) {
      const int present = fits(i, j) ? ways[i + 1][j + 1] : 0;
      const int absent = life == Life::kDropped || life == Life::kUnknown ? ways[i + 1][j] : 0;
      ways[i][j] = static_cast<std::uint8_t>(std::min(present + absent, 2));
    }
  }
  if (ways[0][0] != 1) return std::nullopt;
  std::vector<int> numbers;
  for (std::size_t i = 0; numbers.size() < end; ++i) {
    const std::size_t j = numbers.size();
    if (fits(i, j) && ways[i + 1][j + 1] > 0) numbers.push_back(candidates[i].number);
  }
  return numbers;
}

}  // namespace

std::optional<std::vector<int>> MapColumns(const std::vector<Candidate>& candidates,
                                           const std::vector<LoggedColumn>& logged,
                                           std::uint32_t transaction) {
  if (auto numbers = OnlyReading(candidates, logged, /*by_name=*/false)) return numbers;
  std::optional<std::vector<int>> numbers = OnlyReading(candidates, logged, /*by_name=*/true);
  if (!numbers || numbers->empty()) return std::nullopt;
  // A name may have passed from one column to another and on again, unseen. So the order of the
  // transactions' ids must agree on which of the dropped columns were still there.
  for (const Candidate& candidate : candidates) {
    if (candidate.life != Candidate::Life::kDropped || candidate.number > numbers->back()) continue;
    const auto since_drop = static_cast<std::int32_t>(transaction - candidate.dropped_by);
    const bool is_present = std::ranges::count(*numbers, candidate.number) > 0;
    if (is_present ? since_drop > 0 : since_drop < 0) return std::nullopt;
  }
  return numbers;
}

}  // namespace weir::connectors::postgres
