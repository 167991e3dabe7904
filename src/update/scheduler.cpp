#include "update/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

namespace weir::update {

void RunInOrder(const std::vector<std::vector<std::size_t>>& prerequisites, std::size_t workers,
                const std::function<void(std::size_t)>& run) {
  std::vector<std::size_t> waiting_for(prerequisites.size());
  std::vector<std::vector<std::size_t>> followers(prerequisites.size());
  std::set<std::size_t> ready;
  for (std::size_t task = 0; task < prerequisites.size(); ++task) {
    waiting_for[task] = prerequisites[task].size();
    for (const std::size_t earlier : prerequisites[task]) followers[earlier].push_back(task);
    if (waiting_for[task] == 0) ready.insert(task);
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::size_t unfinished = prerequisites.size();
  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !ready.empty() || unfinished == 0; });
      if (ready.empty()) return;
      const std::size_t task = ready.extract(ready.begin()).value();
      lock.unlock();
      run(task);
      lock.lock();
      --unfinished;
      for (const std::size_t follower : followers[task]) {
        if (--waiting_for[follower] == 0) ready.insert(follower);
      }
      changed.notify_all();
    }
  };
  std::vector<std::jthread> threads;
  for (std::size_t i = 1; i < std::min(workers, prerequisites.size()); ++i)
    threads.emplace_back(work);
  work();
}

std::vector<std::size_t> FindComponents(
    const std::vector<std::vector<std::size_t>>& prerequisites) {
  std::vector<std::size_t> parent(prerequisites.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t task) {
    while (parent[task] != task) task = parent[task] = parent[parent[task]];
    return task;
  };
  for (std::size_t task = 0; task < prerequisites.size(); ++task) {
    for (const std::size_t earlier : prerequisites[task]) {
      const std::size_t joined = root(earlier);
      parent[root(task)] = joined;
    }
  }
  for (std::size_t task = 0; task < parent.size(); ++task) parent[task] = root(task);
  return parent;
}

}  // namespace weir::update
