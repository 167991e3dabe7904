#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/postgres/session.h"

namespace weir::connectors::postgres {

/// What all parts of the connector share: the settings, idle sessions, and the way to the user.
/// Thread-safe.
class Database {
 public:
  /// A session that goes back to the pool, unless an error or a transaction has spoilt it.
  using Lease = std::unique_ptr<Session, std::function<void(Session*)>>;

  explicit Database(const SourceRequest& request);

  Lease Borrow();
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Says nothing if a notice on `topic` was given in the last ten minutes.
  void Notify(const std::string& topic, Notice::Level level, const std::string& message);

 private:
  const Settings settings_;
  const std::function<void(const Notice&)> notify_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
  std::map<std::string, Micros> notified_;
};

}  // namespace weir::connectors::postgres
