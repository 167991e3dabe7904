#pragma once

// librdkafka's handle, for this folder alone.

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/kafka/settings.h"

namespace weir::connectors::kafka {

/// The longest that one call may block, so that a request to stop is seen.
inline constexpr int kPollMillis = 50;

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
template <class Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

/// A handle with its connections, and what its callbacks have reported.
struct Session {
  std::string last_fault;
  bool is_refused = false;
  bool is_cut_off = false;  ///< No broker was connected at some time since the last progress.
  /// What it knows of each topic. librdkafka is slow to notice that one has grown or is another.
  std::map<std::string, std::string> topics;

  std::int64_t delivered = 0;
  rd_kafka_resp_err_t delivery_error = RD_KAFKA_RESP_ERR_NO_ERROR;  ///< The first.
  std::string failed_topic;

  /// Last, since its callbacks use the rest.
  Owned<rd_kafka_t, rd_kafka_destroy> handle;
};

/// Closes the sessions that no Client has borrowed, as the end of the process does.
void CloseIdleConnections();

/// Borrows a session, so that a continuous pipeline does not sign in again in every cycle. One that
/// is left by an exception is closed. For one thread at a time.
class Client {
 public:
  /// Throws kInvalidOption for settings that librdkafka turns down.
  explicit Client(Settings settings);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  [[nodiscard]] rd_kafka_t* handle() const { return session_->handle.get(); }
  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Requires that nothing made from the handle is left.
  void Reconnect();

  /// Starts a wait, or prolongs it because something has come.
  void NoteProgress();
  /// Throws kCancelled, kSourceRefused if sign-in or TLS has failed, and kSourceUnavailable if the
  /// wait has lasted too long.
  void KeepWaiting();

  /// kSourceRefused or kSourceUnavailable. `doing` completes "Kafka would not ...".
  [[nodiscard]] Error Failure(rd_kafka_resp_err_t code, std::string_view doing) const;

 private:
  using Clock = std::chrono::steady_clock;

  Settings settings_;
  std::string identity_;
  int exceptions_;
  std::unique_ptr<Session> session_;
  Clock::time_point progress_;
  std::optional<Clock::time_point> cut_off_;
};

}  // namespace weir::connectors::kafka
