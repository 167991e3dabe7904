#pragma once

// A system whose tables weir copies. One driver, in flows/ingest, serves every connector:
//
//   1. Describe    the table as it is now, against what was known of it
//   2. Begin       the position from which changes must be replayed over a snapshot
//   3. Copy        the snapshot, a piece at a time; each piece ends at a bookmark
//   4. ReadChanges from a position to the present, now and in every later update
//   5. Acknowledge once the rows are released
//
// Positions, bookmarks and memos are the connector's own text, in UTF-8. They are kept in the
// warehouse, so they hold no secret, and later releases must understand them.
//
// Errors:
//   kSourceUnavailable    it may pass, and the update is tried again
//   kSourceRefused        sign-in, a permission, a limit or a prerequisite; the remedy says the fix
//   kUnknownTable         the source has no such table
//   kSourceSchemaChanged  the table is no longer as described; the driver describes it again
//   kPositionLost         changes since a position are gone, or a bookmark has expired

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/types.h"
#include "connectors/connection.h"
#include "formats/packed_rows.h"

namespace weir::connectors {

/// A part that the project leaves out is empty.
struct TableId {
  std::string catalog;
  std::string schema;
  std::string name;

  /// For messages: `schema.name`, or the name alone.
  [[nodiscard]] std::string ToString() const;
  auto operator<=>(const TableId&) const = default;
};

/// How far before its mark a cursor is read again, for rows that were committed late.
struct Overlap {
  Micros time = 5 * kMicrosPerMinute;  ///< For a date or a timestamp.
  std::int64_t count = 0;              ///< For a number.
};

/// What the project says about one table, as far as a connector must know.
struct TableRequest {
  TableId id;
  std::vector<std::string> primary_keys;  ///< Empty: the source's own.
  bool is_append_only = false;            ///< Deletes are not wanted, and no key is needed.
  std::string cursor;                     ///< Empty: the source's own, if it has one.
  Overlap overlap;
  Options options;  ///< Its connector_options, with dots between the levels of their keys.
  Location location;
};

struct SourceColumn {
  /// Stays the same through a rename where the source can prove one; else it is the name.
  std::string id;
  std::string name;
  DataType type;            ///< Not nested.
  std::string source_type;  ///< As the source spells it.
  std::string memo;
  /// Its values change with no trace in the changes, so it is read in full in every update.
  bool is_formula = false;
  /// Its type follows from the values seen so far, and may become any type that holds them too.
  bool is_inferred = false;
  /// Since it was last described, or when it was added, rows may have got values in it with no
  /// trace in the changes.
  bool needs_backfill = false;
  std::string unreadable;  ///< If it cannot be copied, why: "the log leaves out generated columns".
};

enum class Capture : std::uint8_t {
  kLog,   ///< Each change comes once, in order.
  kPoll,  ///< Rows come as they are now, in any order, and may come again unchanged.
  kNone,  ///< There are no changes to read, so every update compares a snapshot.
};

struct SourceTable {
  std::vector<SourceColumn> columns;
  /// The ids of the columns that identify a row, the request's if it names some. Empty if none do.
  std::vector<std::string> keys;
  bool keys_are_unique = false;  ///< The source enforces it.
  Capture capture = Capture::kNone;
  std::string cursor;         ///< The id of the column by which it is polled, if any.
  bool sees_deletes = false;  ///< All of them are among its changes.
  /// Unless the project says otherwise, its keys are compared with the table's so often.
  std::optional<Micros> sweep_interval;
  std::string memo;
  std::optional<std::int64_t> rows;  ///< An estimate, for the progress bar.
  /// Why its changes no longer follow from when it was last described, as a clause: "it was dropped
  /// and created again". Only a new snapshot mends that. Empty if they do.
  std::string broken;

  /// Null if there is none.
  [[nodiscard]] const SourceColumn* Find(std::string_view id) const;
};

/// Which of a table's columns are wanted.
struct Reading {
  TableRequest request;
  SourceTable table;
  /// Each row has these, in this order. The keys are among them, and with Capture::kPoll so is the
  /// cursor, but for a Copy that only sweeps keys. In ReadChanges with Capture::kLog, some may be
  /// columns that `table` has lost; they are NULL from where the changes lack them.
  std::vector<SourceColumn> columns;
  /// In ReadChanges: the table as it was described at about the follower's position.
  SourceTable earlier;
};

using formats::Cell;

enum class Change : std::uint8_t {
  kUpsert,
  kDelete,  ///< Only its keys count.
  /// As kDelete, but the next change is the upsert of the same row under another key.
  kMove,
  kTruncate,  ///< It has no cells.
};

class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Copies the cells, one for each column of the Reading. `time` is when the source committed the
  /// change, or 0 if that is not known. It may wait for a throttle, and throws kCancelled.
  virtual void Add(Change change, std::span<const Cell> cells, Micros time) = 0;
};

/// How far a snapshot has come.
struct Bookmark {
  /// Changes are replayed over the snapshot from here. It is what Begin gave, unless Copy moves it.
  std::string position;
  std::string after;  ///< Empty at the start.
  bool is_done = false;
};

/// One reader of a table's changes. A table may have two, at different positions.
struct Follower {
  const Reading* reading = nullptr;
  std::string position;  ///< Moved past all that `sink` was given.
  RowSink* sink = nullptr;
  std::optional<Error> error;  ///< With one, what `sink` was given is thrown away.
};

/// One line of `weir connection test`.
struct Finding {
  enum class Level : std::uint8_t { kGood, kWarning, kFault };
  Level level = Level::kGood;
  std::string text;
  std::vector<std::string> fixes;  ///< Statements to run at the source, or steps to take.
};

/// Opening one makes no contact. Describe, Begin, Copy and Lookup may be called from several
/// threads at once, each for another table. Every wait ends with kCancelled on a request to stop.
class Connector {
 public:
  virtual ~Connector() = default;

  /// Checks sign-in, prerequisites and access to `tables`, and changes nothing.
  virtual std::vector<Finding> Test(std::span<const TableRequest> tables) = 0;

  /// The tables of a schema that can be copied. The name in `schema` is empty.
  virtual std::vector<TableId> ListTables(const TableId& schema) = 0;

  /// Changes nothing at the source. `earlier` is null for a table that is not yet known. Throws
  /// kSourceRefused if the table's changes cannot be captured as the request wants.
  virtual SourceTable Describe(const TableRequest& request, const SourceTable* earlier) = 0;

  /// Called before a warehouse first calls Begin. Throws kSourceRefused if the source keeps a log
  /// for this pipeline already, since two readers would take each other's changes.
  virtual void RequireUnclaimed() {}

  /// Makes the source keep the table's changes, and gives a position such that every change that a
  /// later Copy may miss comes after it. Not called with Capture::kNone.
  virtual std::string Begin(const Reading& reading) = 0;

  /// Gives `sink` about `rows` more of the table's rows as upserts, or all of them where it cannot
  /// resume, and moves the bookmark. The bookmark may be one that another process left. Rows that
  /// change meanwhile may be given in any state, or not at all, but no key comes twice unless the
  /// replay will bring it too. A table without keys is given as it is at the bookmark's position.
  virtual void Copy(const Reading& reading, Bookmark& bookmark, std::int64_t rows,
                    RowSink& sink) = 0;

  /// Gives each follower all that was committed between its position and some moment after this
  /// call began, or else an error. By default it calls ReadTableChanges for each.
  virtual void ReadChanges(std::span<Follower> followers);

  /// Gives the present rows that have these keys, each as text in the order of the table's keys.
  /// Only a connector that gives Cell::kUnchanged is asked.
  virtual void Lookup(const Reading& reading, std::span<const std::vector<std::string>> keys,
                      RowSink& sink);

  /// Lets the source forget what none of `positions` needs. They are all that any table or
  /// unfinished snapshot is at, and all are durable.
  virtual void Acknowledge(std::span<const std::string> /*positions*/) {}

  /// Removes what weir made at the source, and says what, a clause for each.
  virtual std::vector<std::string> Drop() { return {}; }

 protected:
  virtual void ReadTableChanges(Follower& follower);
};

/// What a pipeline says about its source as a whole.
struct SourceRequest {
  Connection connection;
  std::string pipeline;
  bool wants_log = false;  ///< connector_type is CDC.
  /// Its source_configurations, with dots between the levels of their keys.
  Options options;
  /// For warnings, such as that the source's log retention is running out. Thread-safe.
  std::function<void(const Notice&)> notify;
};

/// Throws kInvalidProject or kInvalidOption for a wrong setting, and kUnknownSecret.
std::unique_ptr<Connector> OpenConnector(const SourceRequest& request);

/// The values that a connection's `type` may have.
std::vector<std::string> ConnectionTypes();

}  // namespace weir::connectors
