#include "connectors/postgres/stream.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>
#include <utility>

#include "base/text.h"
#include "connectors/postgres/slot.h"

namespace weir::connectors::postgres {
namespace {

constexpr std::chrono::milliseconds kHeartbeat{200};
constexpr std::chrono::milliseconds kGathering{2};
constexpr int kFewPackets = 64;
constexpr Micros kQuietSpell = 50 * kMicrosPerMilli;

/// The replication commands have strings of their own, in which a backslash is plain.
std::string PublicationNames(const Settings& settings) {
  std::string names;
  for (const std::string& name : settings.publications) {
    if (!names.empty()) names += ',';
    for (const char c : Identifier(name)) names.append(c == '\'' ? 2 : 1, c);
  }
  return names;
}

}  // namespace

Stream::Stream(const Settings& settings, Lsn start)
    : session_(settings, Session::Kind::kReplication) {
  // For LeaveLandmark. Before 15, even a transaction with nothing to send is in the stream.
  const char* messages = session_.version() >= 150000 ? ", messages 'true'" : "";
  WhenSlotIsFree(settings, [&] {
    session_.StartCopy(fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}'{})",
        Identifier(settings.slot), FormatLsn(start), PublicationNames(settings), messages));
  });
  heart_ = std::jthread([this](const std::stop_token& stop) { KeepAlive(stop); });
}

const LogMessage& Stream::Next() {
  for (bool is_quiet = false;; is_quiet = !session_.AwaitInput(kQuietSpell)) {
    const std::lock_guard lock(mutex_);
    Session::Arrival arrival = session_.Take(packet_, /*may_receive=*/false);
    if (arrival == Session::Arrival::kNothingYet) {
      // The server sends each change by itself, which costs it far more if each wakes a reader.
      if (std::exchange(taken_, 0) < kFewPackets) std::this_thread::sleep_for(kGathering);
      arrival = session_.Take(packet_);
    }
    if (arrival == Session::Arrival::kPacket) break;
    if (arrival == Session::Arrival::kEnd)
      throw ServerError(session_.settings(), "", "the server ended the replication stream");
    // Log that has nothing to send is passed in silence, unless the server is asked where it is.
    if (is_quiet) session_.Put(StatusMessage(Now(), /*wants_keepalive=*/true));
  }
  ++taken_;
  ParseLogMessage({packet_.bytes().data(), packet_.bytes().size()}, message_);
  return message_;
}

void Stream::KeepAlive(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); }))
    session_.Put(StatusMessage(Now(), /*wants_keepalive=*/false));
}

}  // namespace weir::connectors::postgres
