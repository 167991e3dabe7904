#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace weir::update {

/// Calls `run` for each task, on up to `workers` threads, once it has returned for all the tasks
/// in that one's `prerequisites`. Of ready tasks the lowest goes first. `run` must not throw.
void RunInOrder(const std::vector<std::vector<std::size_t>>& prerequisites, std::size_t workers,
                const std::function<void(std::size_t)>& run);

/// For each task, a number that it shares with exactly those that it is connected to.
std::vector<std::size_t> FindComponents(const std::vector<std::vector<std::size_t>>& prerequisites);

}  // namespace weir::update
