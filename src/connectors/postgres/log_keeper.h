#pragma once

#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/database.h"

namespace weir::connectors::postgres {

/// Makes the server keep the changes that tables need, and no others. Its calls are those of
/// Connector.
class LogKeeper {
 public:
  explicit LogKeeper(Database& database) : database_(database) {}

  void RequireUnclaimed();
  std::string Begin(const Reading& reading);
  void Acknowledge(std::span<const std::string> positions);
  std::vector<std::string> Drop();

 private:
  void EnsurePublications(Session& session);
  /// Waits until the transactions that have written to the table so far have ended.
  void AwaitWriters(Session& session, const Relation& relation);

  Database& database_;
  std::mutex mutex_;             // For the slot and the publications, which all tables share.
  std::set<std::string> begun_;  // Memberships that may be in no durable position yet.
};

}  // namespace weir::connectors::postgres
