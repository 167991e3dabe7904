#include "plan/session.h"

#include <utility>

#include "base/time_zone.h"

namespace weir::plan {
namespace {

const Session*& InnermostSession() {
  static const Session defaults;
  thread_local const Session* innermost = &defaults;
  return innermost;
}

}  // namespace

SessionScope::SessionScope(Session session)
    : session_(std::move(session)), outer_(std::exchange(InnermostSession(), &session_)) {}

SessionScope::~SessionScope() { InnermostSession() = outer_; }

const Session& CurrentSession() { return *InnermostSession(); }

TimeZone SessionZone(const Settings& settings) {
  return TimeZone::Find(settings.time_zone).value_or(TimeZone());
}

}  // namespace weir::plan
