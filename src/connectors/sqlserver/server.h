#pragma once

// Connections to the databases of one server, and what its errors mean.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "connectors/odbc/session.h"
#include "connectors/sqlserver/login.h"

namespace weir::connectors::sqlserver {

/// An open connection, and its database as it was a moment ago. A restore ends connections.
struct Database {
  odbc::Session session;
  Micros last_used = 0;
  std::string name;
  std::string user;
  std::string version;  ///< The server's.
  std::string fork;     ///< A restore changes it. Empty if the server does not tell.
  std::int64_t code_page = 0;
  /// Snapshot isolation is allowed, and so every statement runs under it.
  bool has_snapshots = false;
  bool has_cdc = false;
  bool has_tracking = false;
  std::optional<Micros> tracking_retention;  ///< Absent if nothing is cleaned up.
  std::optional<Micros> capture_retention;   ///< Absent until it is needed.

  /// The one row of a query that always has one.
  odbc::Record One(const odbc::Query& query);
  /// Nothing if the user may not run the query, or the server lacks what it names.
  std::optional<std::vector<odbc::Record>> Try(const odbc::Query& query);
  /// The server's time.
  Micros Clock();
  /// Azure SQL calls itself version 12, whatever it can do.
  [[nodiscard]] bool IsAzure() const { return version.starts_with("12.0.2000."); }
};

/// A whole number of a result; 0 for NULL.
std::int64_t NumberOf(const std::optional<std::string>& value);

/// "3 days", "5 hours" or "40 minutes", rounded down.
std::string RoughDuration(Micros duration);

class Server {
 public:
  explicit Server(Login login) : login_(std::move(login)) {}

  /// Runs `work` on a connection that no other thread has. If `work` throws, it is closed, which
  /// also ends its transaction. An empty name is the login's own database.
  void With(const std::string& database, const std::function<void(Database&)>& work);

  [[nodiscard]] const Login& login() const { return login_; }

 private:
  /// Null if there is none that still answers.
  std::unique_ptr<Database> TakeIdle(const std::string& name);
  [[nodiscard]] std::unique_ptr<Database> Connect(const std::string& name) const;

  Login login_;
  std::mutex mutex_;
  std::multimap<std::string, std::unique_ptr<Database>> idle_;
};

}  // namespace weir::connectors::sqlserver
