#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "connectors/postgres/pgoutput.h"

namespace weir::connectors::postgres {

/// Holds the slot and reads from it. A thread tells the server that the reader is alive, however
/// long the caller takes over a message. It confirms nothing.
class Stream {
 public:
  Stream(const Settings& settings, Lsn start);

  /// The message is good until the next call. A change has its transaction's time and id.
  const LogMessage& Next();

 private:
  void KeepAlive(const std::stop_token& stop);

  Session session_;
  Packet packet_;
  int taken_ = 0;  // Packets since the socket was last read.
  LogMessage message_;
  std::mutex mutex_;  // For the session.
  std::condition_variable_any stopped_;
  std::jthread heart_;
};

}  // namespace weir::connectors::postgres
