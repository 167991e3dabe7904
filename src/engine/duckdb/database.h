#pragma once

// DuckDB in this process, set up as weir needs it.

#include <duckdb.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/value.h"
#include "engine/duckdb/handles.h"

namespace weir::engine::duck {

struct DatabaseOptions {
  int threads = 1;
  std::int64_t memory_limit_bytes = 0;
  std::string spill_folder;  ///< Its parent must exist.
};

class Connection;

/// An in-memory database that spills to disk, loads no extensions and opens no sockets. It must
/// outlive its connections.
class Database {
 public:
  explicit Database(DatabaseOptions options);
  ~Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  [[nodiscard]] const DatabaseOptions& options() const { return options_; }

  /// Calls `define` the first time that `name` is given. On return, it has finished.
  void DefineOnce(const std::string& name, const std::function<void(Connection&)>& define);

 private:
  friend class Connection;

  void InterruptWhenCancelled();

  DatabaseOptions options_;
  Handle<duckdb_database, duckdb_close> database_;

  std::mutex define_mutex_;
  std::set<std::string> defined_;

  std::mutex mutex_;  // Guards connections_ and closing_.
  std::vector<duckdb_connection> connections_;
  bool closing_ = false;
  std::condition_variable closed_;
  std::thread watcher_;
};

/// For one thread at a time. Each call runs one statement, throws DuckDB's errors as Explain words
/// them, and stops with kCancelled soon after RequestCancel.
class Connection {
 public:
  explicit Connection(Database& database);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] duckdb_connection get() const { return connection_.get(); }

  /// Runs a statement for its effect.
  void Run(const std::string& sql);
  /// Passes rows on as they are made. The result's first columns must have `schema`'s types.
  void Stream(const std::string& sql, const Schema& schema,
              const std::function<void(std::vector<Row>)>& consume);
  /// As Stream, for a small result.
  std::vector<Row> Fetch(const std::string& sql, const Schema& schema);

 private:
  Database& database_;
  Handle<duckdb_connection, duckdb_disconnect> connection_;
};

}  // namespace weir::engine::duck
