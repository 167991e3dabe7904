#include "connectors/api/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "base/secrets.h"
#include "base/text.h"
#include "connectors/api/checks.h"
#include "connectors/api/columns.h"
#include "connectors/api/held_pages.h"
#include "connectors/api/progress.h"
#include "connectors/cursor.h"
#include "connectors/web_settings.h"

namespace weir::connectors::api {
namespace {

/// What is remembered of a table between calls.
///
/// Only its records tell an API's columns. When a page does not fit, the reading goes on a while to
/// learn more, and throws kSourceSchemaChanged. Describe then gives what was learnt, and a snapshot
/// takes the same pages again from here.
struct Memory {
  Sightings sightings;
  bool has_news = false;         ///< A page did not fit, and no reading has begun since.
  bool news_is_of_load = false;  ///< That was in a snapshot, which has seen all rows before it.
  HeldPages pages;               ///< None is older than the table's rows.
  std::string bookmark;          ///< The last that this process made.
  std::optional<std::int64_t> rows;
};

/// Changes with all that a bookmark depends on.
std::string OptionsDigest(const TableRequest& request) {
  std::string text = fmt::format("{:?} {:?} {:?}", request.id.name, request.cursor,
                                 Join(request.primary_keys, ","));
  for (const Option& option : request.options)
    text += fmt::format(" {:?} {:?}", option.name, option.value);
  return Sha256Hex(text).substr(0, 16);
}

/// Bookmarks are stored, so a link with a secret in it is no place to stop.
bool MayStopAt(const std::string& after) { return !after.empty() && Redact(after) == after; }

class HttpApi final : public Connector {
 public:
  explicit HttpApi(const SourceRequest& request) : service_(request) {}

  std::vector<Finding> Test(std::span<const TableRequest> tables) override {
    service_.client().LimitRetries(1);
    std::vector<Finding> findings;
    for (const TableRequest& request : tables) {
      try {
        if (request.id.name.empty()) ListTables(request.id);
        CheckEndpoint(service_, request, Describe(request, nullptr), findings);
      } catch (const Error& error) {
        findings.push_back(FaultOf(error));
      }
    }
    if (tables.empty()) findings.push_back(TestAddress());
    return findings;
  }

  std::vector<TableId> ListTables(const TableId& /*schema*/) override {
    throw Error(codes::kSourceRefused, {.cause = "an HTTP API has no list of its tables",
                                        .remedy = "give each as a `table` in `objects`"});
  }

  SourceTable Describe(const TableRequest& request, const SourceTable* earlier) override {
    const Endpoint endpoint = Endpoint::Read(service_.base(), request);
    Memory& memory = MemoryOf(request);
    SourceTable table{.capture = request.cursor.empty() ? Capture::kNone : Capture::kPoll,
                      .memo = endpoint.Digest()};
    if (earlier != nullptr) memory.sightings.Recall(earlier->columns);
    if (!memory.has_news) {
      memory.pages = {};
      memory.rows = Sample(endpoint, request, memory);
    }
    table.rows = memory.rows;
    memory.pages.Rewind();
    table.columns = memory.sightings.Grow(earlier == nullptr ? table.columns : earlier->columns,
                                          endpoint, request);
    if (table.columns.empty()) {
      endpoint.Refuse("has no record yet that would show its columns",
                      "name one in `primary_keys` or `column_types`");
    }
    for (const std::string& key : request.primary_keys)
      table.keys.push_back(RequireColumn(table, request, key, "primary_keys").id);
    if (table.capture == Capture::kNone) return table;

    table.cursor = RequireColumn(table, request, request.cursor, "cursor_columns").id;
    if (earlier == nullptr) return table;
    if (earlier->memo != table.memo)
      table.broken = "its address, `query`, `records_path` or `cursor_type` has changed";
    // An API that gains a field gives it to old records too, and their cursors do not move.
    for (std::size_t i = earlier->columns.size(); i < table.columns.size(); ++i)
      table.columns[i].needs_backfill = !memory.has_news || !memory.news_is_of_load;
    return table;
  }

  /// The snapshot moves the position as it ends. Until then it stands for all records.
  std::string Begin(const Reading& /*reading*/) override { return "{}"; }

  void Copy(const Reading& reading, Bookmark& bookmark, std::int64_t rows, RowSink& sink) override {
    const Endpoint endpoint = Endpoint::Read(service_.base(), reading.request);
    Memory& memory = MemoryOf(reading.request);
    memory.has_news = false;
    Walk walk(service_, endpoint, std::nullopt, Holding(memory));
    http::TextMap saved = http::ParseTextMap(bookmark.after);
    const std::string digest = OptionsDigest(reading.request) + endpoint.Digest();
    if (!saved.empty() && saved["options"] != digest) {
      throw Error(
          codes::kPositionLost, endpoint.location,
          {.cause = fmt::format("the reading of {} began with other options", endpoint.name),
           .remedy = "run again to read it from the start"});
    }
    CursorProgress progress(reading, endpoint, saved["progress"]);
    walk.Resume(std::move(saved), /*may_have_expired=*/bookmark.after != memory.bookmark);

    RowMaker maker(reading, endpoint);
    std::string after;
    do {
      const Page page = walk.Next();
      if (!Fits(page, reading, endpoint)) {
        // The pages so far are a piece of their own, which the driver can keep.
        if (MayStopAt(after)) {
          memory.pages.TakeBack();
          memory.bookmark = bookmark.after = after;
          return;
        }
        LookAhead(walk, reading, endpoint);
        ThrowNews(reading, endpoint, /*is_of_load=*/HasCursor(reading));
      }
      progress.Note(page, walk);
      for (const Record& record : page.records) maker.Give(record, sink);
      rows -= std::ssize(page.records);
      saved = walk.Save();
      saved.insert({{"options", digest}, {"progress", progress.Position(walk)}});
      after = http::ToJson(saved);
    } while (!walk.is_done() && (rows > 0 || !MayStopAt(after)));

    bookmark.is_done = walk.is_done();
    memory.bookmark = bookmark.after = bookmark.is_done ? "{}" : after;
    if (!bookmark.is_done) return;
    memory.pages = {};
    if (reading.table.capture == Capture::kPoll) bookmark.position = progress.Position(walk);
  }

 protected:
  void ReadTableChanges(Follower& follower) override {
    const Reading& reading = *follower.reading;
    const Endpoint endpoint = Endpoint::Read(service_.base(), reading.request);
    Memory& memory = MemoryOf(reading.request);
    memory.has_news = false;
    memory.pages = {};
    CursorProgress progress(reading, endpoint, follower.position);
    Walk walk(service_, endpoint, progress.Bound());
    RowMaker maker(reading, endpoint);
    bool fits = true;
    while (!walk.is_done()) {
      const Page page = walk.Next();
      fits = Fits(page, reading, endpoint) && fits;
      if (!fits) continue;
      progress.Note(page, walk);
      for (const Record& record : page.records) maker.Give(record, *follower.sink);
    }
    if (!fits) ThrowNews(reading, endpoint, /*is_of_load=*/false);
    follower.position = progress.Position(walk);
  }

 private:
  static bool HasCursor(const Reading& reading) {
    return std::ranges::count(reading.columns, reading.table.cursor, &SourceColumn::id) > 0;
  }

  Memory& MemoryOf(const TableRequest& request) {
    const std::scoped_lock lock(mutex_);
    // Two tables may have one source, and be read at once.
    return memories_[request.location.ToString() + OptionsDigest(request)];
  }

  Walk::Fetch Holding(Memory& memory) {
    return [this, &memory](const http::Url& url) { return memory.pages.Get(service_, url); };
  }

  /// Reads up to the first record, and gives the number of all if the API tells it.
  std::optional<std::int64_t> Sample(const Endpoint& endpoint, const TableRequest& request,
                                     Memory& memory) {
    Walk walk(service_, endpoint, std::nullopt, Holding(memory));
    Page page;
    while (!walk.is_done() && page.records.empty()) page = walk.Next();
    memory.sightings.Note(page, endpoint, request);
    return walk.total();
  }

  bool Fits(const Page& page, const Reading& reading, const Endpoint& endpoint) {
    Sightings& sightings = MemoryOf(reading.request).sightings;
    sightings.Note(page, endpoint, reading.request);
    const std::vector<SourceColumn>& known = reading.table.columns;
    return FirstChange(known, sightings.Grow(known, endpoint, reading.request)) == nullptr;
  }

  void LookAhead(Walk& walk, const Reading& reading, const Endpoint& endpoint) {
    Memory& memory = MemoryOf(reading.request);
    const std::size_t end = memory.pages.bytes_given() + (HeldPages::kMostBytes / 2);
    try {
      while (!walk.is_done() && memory.pages.bytes_given() < end)
        memory.sightings.Note(walk.Next(), endpoint, reading.request);
    } catch (const Error& error) {
      // The snapshot meets a failure again, when it has kept the pages before it.
      if (error.Is(codes::kCancelled)) throw;
    }
  }

  [[noreturn]] void ThrowNews(const Reading& reading, const Endpoint& endpoint, bool is_of_load) {
    Memory& memory = MemoryOf(reading.request);
    memory.has_news = true;
    memory.news_is_of_load = is_of_load;
    const auto grown = memory.sightings.Grow(reading.table.columns, endpoint, reading.request);
    throw Error(codes::kSourceSchemaChanged, endpoint.location,
                {.cause = fmt::format("{} has shown a new field or type in '{}'", endpoint.name,
                                      Printable(FirstChange(reading.table.columns, grown)->name)),
                 .remedy = "run again; if it lasts, give the column's type in `column_types`"});
  }

  Finding TestAddress() {
    try {
      const http::Reply reply = service_.Get(service_.base());
      if (reply.status == 401 || http::IsPassing(reply)) service_.Refuse(reply, "its base address");
      return {.text = fmt::format("{} answers, with status {}", service_.base().Origin(),
                                  reply.status)};
    } catch (const Error& error) {
      return FaultOf(error);
    }
  }

  Service service_;
  std::mutex mutex_;
  std::map<std::string, Memory> memories_;
};

}  // namespace
}  // namespace weir::connectors::api

namespace weir::connectors {

std::unique_ptr<Connector> OpenHttpApi(const SourceRequest& request) {
  return std::make_unique<api::HttpApi>(request);
}

}  // namespace weir::connectors
