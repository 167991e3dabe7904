#pragma once

// One connection to the server. No wait blocks: each ends with kCancelled on a request to stop.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/errors.h"

struct pg_conn;

namespace weir::connectors::postgres {

using Oid = std::uint32_t;

std::string Identifier(std::string_view name);
std::string Literal(std::string_view text);

/// A row of a result, as text. NULL is empty.
struct Row {
  std::vector<std::string> values;

  const std::string& operator[](std::size_t column) const { return values.at(column); }
  [[nodiscard]] bool Flag(std::size_t column) const { return values.at(column) == "t"; }
  [[nodiscard]] std::int64_t Number(std::size_t column) const;
  [[nodiscard]] Oid Id(std::size_t column) const { return static_cast<Oid>(Number(column)); }
};

/// A row of a COPY, or a message of a replication stream.
class Packet {
 public:
  [[nodiscard]] std::span<char> bytes() const { return {data_.get(), size_}; }

 private:
  friend class Session;
  struct Free {
    void operator()(char* data) const;
  };
  std::unique_ptr<char, Free> data_;
  std::size_t size_ = 0;
};

/// Calls throw ServerError. For one thread at a time.
class Session {
 public:
  enum class Kind : std::uint8_t { kQueries, kReplication };
  enum class Arrival : std::uint8_t { kPacket, kNothingYet, kEnd };

  /// Signs in, and pins the settings by which values are printed. `settings` must outlive it.
  Session(const Settings& settings, Kind kind);

  /// Without parameters, `sql` may be several statements; the rows are those of the last query.
  std::vector<Row> Run(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// For a query that gives one row.
  Row One(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// As Run, with no limit on waits for other transactions. Calls `on_delay` after some seconds.
  std::vector<Row> RunPatiently(const std::string& sql, const std::function<void()>& on_delay);

  /// Runs a COPY TO STDOUT or START_REPLICATION.
  void StartCopy(const std::string& sql);
  /// Does not wait, and leaves `packet` as it is unless there is another.
  Arrival Take(Packet& packet, bool may_receive = true);
  /// Waits for the next; false at the end.
  bool Next(Packet& packet);
  /// Queues a message to a replication stream, and sends what can be sent at once.
  void Put(std::string_view message);
  /// Waits for input for at most `limit`. Another thread may use the session meanwhile.
  bool AwaitInput(Micros limit) const;

  [[nodiscard]] bool IsInTransaction() const;
  /// It is outside any transaction and, as far as is known, still connected.
  [[nodiscard]] bool IsReusable() const;
  /// As 160004 for 16.4.
  [[nodiscard]] int version() const;
  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  struct Finish {
    void operator()(pg_conn* connection) const;
  };

  void Connect(Kind kind);
  void Pin();
  void Send(const std::string& sql, const std::vector<std::string>& parameters);
  /// Reads results up to the last, or to the start of a copy.
  std::vector<Row> Collect(std::function<void()> on_delay = {});
  [[noreturn]] void FailAsLost() const;

  const Settings& settings_;
  std::unique_ptr<pg_conn, Finish> connection_;
  int socket_ = -1;
};

}  // namespace weir::connectors::postgres
