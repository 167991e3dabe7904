#include "engine/profiler.h"

#include <memory>
#include <utility>

namespace weir::engine {
namespace {

Profiler*& InnermostProfiler() {
  thread_local Profiler* profiler = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
  return profiler;
}

}  // namespace

Profiler::Profiler() : outer_(std::exchange(InnermostProfiler(), this)) {}

Profiler::~Profiler() { InnermostProfiler() = outer_; }

Profiler* Profiler::OfThisThread() {
  Profiler* profiler = InnermostProfiler();
  return profiler == nullptr || profiler->is_being_told_ ? nullptr : profiler;
}

void Profiler::Tell(const CallProfile& call) {
  is_being_told_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> reset(&is_being_told_,
                                                     [](bool* flag) { *flag = false; });
  OnCall(call);
}

}  // namespace weir::engine
