#include "connectors/postgres/log_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "connectors/postgres/checkup.h"
#include "connectors/postgres/description.h"
#include "connectors/postgres/publication.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/stream.h"
#include "connectors/postgres/table_feed.h"
#include "connectors/postgres/table_reader.h"

namespace weir::connectors::postgres {
namespace {

constexpr const char* kGoneBack = "the server has gone back to a time before its position";

Error PositionLost(const Follower& follower, const std::string& reason) {
  const TableRequest& request = follower.reading->request;
  return {codes::kPositionLost,
          request.location,
          {.cause = fmt::format("changes to {} are lost: {}", request.id.ToString(), reason),
           .remedy = "take a new snapshot of the table with --full-refresh"}};
}

/// Gives the follower the error of `step`, which leaves the others to go on.
template <class Step>
void ForFollower(Follower& follower, const Step& step) {
  if (follower.error) return;
  try {
    step();
  } catch (const Error& error) {
    if (error.Is(codes::kCancelled)) throw;
    follower.error = error;
  }
}

class LogReader {
 public:
  LogReader(Database& database, std::span<Follower> followers)
      : database_(database), settings_(database.settings()), followers_(followers) {}

  void Read() {
    RequireLogAccess(*database_.Borrow());
    // The catalog is checked after this, so nothing before it is of a later shape than described.
    end_ = EndOfLog(*database_.Borrow());
    has_publications_ = MissingPublications(*database_.Borrow()).empty();
    for (Follower& follower : followers_) ForFollower(follower, [&] { Admit(follower); });
    const Lsn start = CheckAgainstSlot();
    try {
      if (start < end_.lsn) Follow(start);
    } catch (const ServerError& error) {
      // The slot may have gone meanwhile, or the log be from a time without the publication.
      CheckAgainstSlot();
      if (!error.Has(states::kUndefinedObject)) throw;
      LoseAll("a publication did not exist when they were made");
    }
    for (Tap& tap : taps_) {
      ForFollower(tap.follower, [&] {
        RequireSameHistory(tap);
        ReadDoubtfulKeys(tap);
      });
      if (tap.follower.error) continue;
      if (last_.lsn >= tap.position.lsn) tap.position.last = last_;
      tap.position.boot = end_.boot;
      tap.position.lsn = end_.lsn;
      tap.position.timeline = end_.timeline;
      tap.follower.position = tap.position.ToString();
    }
  }

 private:
  struct Tap {
    Follower& follower;
    LogPosition position;
    TableFeed feed;
    Lsn start = 0;  ///< As LogPosition::Start.
    Landmark met;   ///< The last transaction between there and the position.
  };

  void Admit(Follower& follower) {
    const Reading& reading = *follower.reading;
    const std::optional<LogPosition> position = LogPosition::Parse(follower.position);
    if (!position || position->system != end_.system)
      throw PositionLost(follower, "its position is in the log of another database");
    if (position->lsn > end_.lsn || !IsOnThisTimeline(*position))
      throw PositionLost(follower, kGoneBack);
    const Database::Lease session = database_.Borrow();
    Relation relation = RequireAsDescribed(*session, reading);
    const Membership membership = FindMembership(*session, relation, reading.table);
    if (membership.fault) throw Refusal(*membership.fault, reading.request.location);
    if (!has_publications_) throw PositionLost(follower, "a publication was dropped");
    if (membership.id != position->membership) {
      throw PositionLost(follower,
                         "it has been out of the publication " + Printable(membership.publication));
    }
    if (membership.options != position->options)
      throw SchemaChanged(reading, "may have changes that its altered publication left out");
    const Oid table = relation.oid;
    taps_.push_back({follower, *position, {reading, std::move(relation), *follower.sink}});
    by_table_[table].push_back(&taps_.back());
  }

  /// A restored server may have written other log up to the position, on the same timeline. Its
  /// slot is no further than the backup, so the stream has all in which the two histories differ.
  static void RequireSameHistory(const Tap& tap) {
    const Landmark& last = tap.position.last;
    const bool is_due = last.time != 0 && last.lsn >= tap.start;
    if (tap.met != (is_due ? last : Landmark())) throw PositionLost(tap.follower, kGoneBack);
  }

  void Meet(const Landmark& transaction) {
    last_ = transaction;
    if (transaction.lsn >= reread_until_) return;
    for (Tap& tap : taps_) {
      if (transaction.lsn >= tap.start && transaction.lsn < tap.position.lsn) tap.met = transaction;
    }
  }

  void ReadDoubtfulKeys(const Tap& tap) {
    const std::vector<std::vector<std::string>> keys = tap.feed.DoubtfulKeys();
    if (keys.empty()) return;
    const Database::Lease session = database_.Borrow();
    TableReader reader(*session, *tap.follower.reading);
    reader.ReadKeys(keys, *tap.follower.sink);
    reader.Commit();
  }

  bool IsOnThisTimeline(const LogPosition& position) {
    if (position.timeline >= end_.timeline) return position.timeline == end_.timeline;
    if (history_.empty()) {
      Session session(settings_, Session::Kind::kReplication);
      history_ = session.One(fmt::format("TIMELINE_HISTORY {}", end_.timeline))[1];
    }
    return IsInHistory(history_, position);
  }

  void LoseAll(const std::string& reason) {
    for (Tap& tap : taps_) {
      if (!tap.follower.error) tap.follower.error = PositionLost(tap.follower, reason);
    }
  }

  /// The server would start later than it is asked to without a word. Returns the least position
  /// that can be read.
  Lsn CheckAgainstSlot() {
    const std::optional<Slot> slot = FindSlot(*database_.Borrow());
    const std::string name = "the replication slot " + settings_.slot;
    if (!slot || !slot->is_suitable || slot->confirmed == 0) {
      LoseAll(name + " is gone");
    } else if (slot->is_lost) {
      LoseAll("the server has removed log that " + name + " needed");
    } else {
      WarnOfRetention(database_, *slot);
    }
    Lsn least = end_.lsn;
    for (Tap& tap : taps_) {
      ForFollower(tap.follower, [&] {
        if (tap.position.lsn < slot->confirmed)
          throw PositionLost(tap.follower, name + " was made anew, or another reader has moved it");
        tap.start = tap.position.Start(end_.boot, slot->confirmed);
        if (tap.start < tap.position.lsn) reread_until_ = std::max(reread_until_, tap.position.lsn);
        least = std::min(least, tap.start);
      });
    }
    return least;
  }

  void Follow(Lsn start) {
    using Kind = LogMessage::Kind;
    Stream stream(settings_, start);
    // Only now can nobody else move the slot.
    if (CheckAgainstSlot() == end_.lsn) return;
    Lsn commit = 0;  // Of the transaction that is being read.
    Oid named = 0;   // A partition is named after its root, just before its first change.
    while (true) {
      const LogMessage& message = stream.Next();
      switch (message.kind) {
        case Kind::kKeepalive:
          if (commit == 0 && message.lsn >= end_.lsn) return;
          break;
        case Kind::kBegin:
        case Kind::kCommit:
          if (message.lsn >= end_.lsn) return;
          commit = message.kind == Kind::kBegin ? message.lsn : 0;
          if (commit != 0) Meet({commit, message.time});
          break;
        case Kind::kRelation:
          for (Tap* tap : by_table_[message.table]) tap->feed.Redefine(message.columns);
          named = message.table;
          break;
        case Kind::kTruncate:
          for (const Oid table : message.tables) Deliver(message, table, commit, 0);
          named = 0;
          break;
        case Kind::kInsert:
        case Kind::kUpdate:
        case Kind::kDelete:
          Deliver(message, message.table, commit, named == message.table ? 0 : named);
          named = 0;
          break;
        case Kind::kOther:
          break;
      }
    }
  }

  void Deliver(const LogMessage& message, Oid table, Lsn commit, Oid partition) {
    for (Tap* tap : by_table_[table]) {
      if (commit >= tap->position.lsn)
        ForFollower(tap->follower, [&] { tap->feed.Apply(message, partition); });
    }
  }

  Database& database_;
  const Settings& settings_;
  std::span<Follower> followers_;
  LogPosition end_;
  Landmark last_;
  Lsn reread_until_ = 0;
  bool has_publications_ = false;
  std::string history_;
  std::list<Tap> taps_;
  std::unordered_map<Oid, std::vector<Tap*>> by_table_;
};

}  // namespace

void ReadLog(Database& database, std::span<Follower> followers) {
  if (followers.empty()) return;
  try {
    LogReader(database, followers).Read();
  } catch (const Error& error) {
    if (error.Is(codes::kCancelled)) throw;
    for (Follower& follower : followers) {
      if (!follower.error) follower.error = error;
    }
  }
}

}  // namespace weir::connectors::postgres
