#include "connectors/postgres/database.h"

#include <exception>
#include <utility>

namespace weir::connectors::postgres {

Database::Database(const SourceRequest& request)
    : settings_(ReadSettings(request)), notify_(request.notify) {}

Database::Lease Database::Borrow() {
  std::unique_ptr<Session> session;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [](const auto& each) { return !each->IsReusable(); });
    if (!idle_.empty()) {
      session = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (!session) session = std::make_unique<Session>(settings_, Session::Kind::kQueries);
  return {session.release(), [this](Session* used) {
            std::unique_ptr<Session> owned(used);
            if (std::uncaught_exceptions() > 0 || !owned->IsReusable()) return;
            const std::lock_guard lock(mutex_);
            idle_.push_back(std::move(owned));
          }};
}

void Database::Notify(const std::string& topic, Notice::Level level, const std::string& message) {
  {
    const std::lock_guard lock(mutex_);
    Micros& last = notified_[topic];
    if (Now() - last < 10 * kMicrosPerMinute) return;
    last = Now();
  }
  if (notify_) notify_({level, message});
}

}  // namespace weir::connectors::postgres
