#include "connectors/sqlserver/sqlserver.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "connectors/sqlserver/capture_jobs.h"
#include "connectors/sqlserver/checks.h"
#include "connectors/sqlserver/reads.h"

namespace weir::connectors::sqlserver {
namespace {

bool KeepsChanges(Method method) {
  return method == Method::kTracking || method == Method::kCapture;
}

bool IsSameTable(const SourceTable& a, const SourceTable& b) {
  const auto essence = [](const SourceColumn& column) {
    return std::tie(column.id, column.name, column.source_type, column.memo, column.unreadable);
  };
  return a.memo == b.memo && a.keys == b.keys &&
         std::ranges::equal(a.columns, b.columns, {}, essence, essence);
}

/// Throws kPositionLost unless the table, as surveyed, has every change since `position`.
void RequireUnbroken(const TableRead& read, const Position& position) {
  const std::string why = read.survey.ancestry.BreakSince(position.ancestry);
  if (!why.empty()) read.Lose(why);
  if (position.ancestry.method == Method::kTracking) RequireTracked(read, position);
  if (position.ancestry.method == Method::kCapture) RequireCaptured(read, position);
}

class SqlServer : public Connector {
 public:
  explicit SqlServer(const SourceRequest& request)
      : server_(ReadLogin(request.connection)),
        wants_log_(request.wants_log),
        notify_(request.notify) {
    formats::OptionReader options(request.options);
    database_ = options.Text("catalog.source_catalog").value_or(server_.login().database);
    options.RefuseUnknown();
  }

  std::vector<Finding> Test(std::span<const TableRequest> tables) override {
    std::vector<Finding> findings;
    const auto check = [&](const TableId& id,
                           const std::function<std::vector<Finding>(Database&)>& find) {
      try {
        std::vector<Finding> found;
        server_.With(DatabaseOf(id), [&](Database& database) { found = find(database); });
        for (Finding& each : found) AddFinding(findings, std::move(each));
        return true;
      } catch (const Error& error) {
        if (error.Is(codes::kCancelled)) throw;
        AddFinding(findings, {Finding::Level::kFault, error.cause(), {error.remedy()}});
        return false;
      }
    };
    const auto sign_in = [&](Database& database) { return CheckSignIn(database, server_.login()); };
    if (!check(tables.empty() ? TableId{} : tables.front().id, sign_in)) return findings;
    for (const TableRequest& request : tables)
      check(request.id, [&](Database& open) { return CheckTable(open, request, wants_log_); });
    return findings;
  }

  std::vector<TableId> ListTables(const TableId& schema) override {
    std::vector<TableId> tables;
    server_.With(DatabaseOf(schema), [&](Database& database) {
      tables = ListCatalog(database, schema);
      if (tables.empty()) RequireSchema(database, schema);
    });
    return tables;
  }

  SourceTable Describe(const TableRequest& request, const SourceTable* earlier) override {
    SourceTable table;
    server_.With(DatabaseOf(request.id), [&](Database& database) {
      const Survey survey = SurveyTable(database, request, wants_log_, earlier);
      RequireReadable(survey, request);
      table = earlier == nullptr ? survey.table : CompareTable(database, survey, *earlier);
    });
    return table;
  }

  std::string Begin(const Reading& reading) override {
    Position position;
    Read(reading, nullptr, [&](const TableRead& read) {
      const Method method = read.survey.ancestry.method;
      position = method == Method::kTracking  ? BeginTracking(read)
                 : method == Method::kCapture ? BeginCapture(read)
                                              : BeginCursor(read);
      if (KeepsChanges(method)) position.time = read.database.Clock();
    });
    return position.ToText();
  }

  void Copy(const Reading& reading, Bookmark& bookmark, std::int64_t rows, RowSink& sink) override {
    std::optional<Position> position;
    if (!bookmark.position.empty()) position = Position::FromText(bookmark.position);
    Bookmark next = bookmark;
    Read(reading, position ? &*position : nullptr, [&](const TableRead& read) {
      if (bookmark.after.empty()) WarnOfCautions(read);
      if (position) WarnOfRetention(read, *position, "the snapshot of {} began {} ago");
      CopyPage(read, next, std::max<std::int64_t>(rows, 1), sink);
      if (!next.is_done || !position || position->ancestry.method != Method::kCapture) return;
      position->snapshot_end = ReadCaptureProgress(read.database).now;
      next.position = position->ToText();
    });
    bookmark = std::move(next);
  }

 protected:
  void ReadTableChanges(Follower& follower) override {
    const Position from = Position::FromText(follower.position);
    if (from.snapshot_end != 0)
      CatchUp(DatabaseOf(follower.reading->request.id), from.snapshot_end);
    Position to = from;
    to.snapshot_end = 0;
    Read(*follower.reading, &from, [&](const TableRead& read) {
      const Method method = from.ancestry.method;
      to.ancestry = read.survey.ancestry;
      if (method == Method::kCursor) return ReadCursor(read, to, *follower.sink);
      const auto [now, is_dated] = WarnOfRetention(read, from, "{} was last read {} ago");
      if (method == Method::kTracking) {
        ReadTracking(read, to, *follower.sink);
      } else {
        const std::optional<Finding> job =
            CheckCaptureJob(read.database, ReadCaptureProgress(read.database));
        if (job) Warn(read.database.name, job->text + "; run: " + job->fixes.front());
        ReadCapture(read, to, *follower.sink);
      }
      if (to.mark != from.mark || is_dated) to.time = now;
    });
    follower.position = to.ToText();
  }

 private:
  struct Age {
    Micros now = 0;
    bool is_dated = false;  ///< The position's time is worth a commit even if nothing has changed.
  };

  /// What concerns a whole database is found with each of its tables, but is said once.
  static void AddFinding(std::vector<Finding>& findings, Finding finding) {
    if (std::ranges::count(findings, finding.text, &Finding::text) > 0) return;
    std::erase_if(finding.fixes, [&](const std::string& fix) {
      return std::ranges::any_of(
          findings, [&](const Finding& old) { return std::ranges::count(old.fixes, fix) > 0; });
    });
    findings.push_back(std::move(finding));
  }

  [[nodiscard]] const std::string& DatabaseOf(const TableId& id) const {
    return id.catalog.empty() ? database_ : id.catalog;
  }

  /// Changes that a snapshot holds would otherwise come after it, as if they were new.
  void CatchUp(const std::string& name, Micros time) {
    const std::scoped_lock lock(catching_up_);
    Micros& reached = captured_to_[name];
    if (reached > time) return;
    server_.With(name, [&](Database& database) {
      reached = AwaitCapture(database, time, server_.login().query_timeout);
    });
  }

  /// Runs `work` between two surveys. The server cleans up and alters tables with no word to a
  /// query, so only the second proves that what was read is whole.
  void Read(const Reading& reading, const Position* position,
            const std::function<void(const TableRead&)>& work) {
    const TableRequest& request = reading.request;
    server_.With(DatabaseOf(request.id), [&](Database& database) {
      const auto verified = [&] {
        Survey survey = SurveyTable(database, request, wants_log_, &reading.table);
        RequireReadable(survey, request);
        if (!IsSameTable(survey.table, reading.table)) {
          throw Error(codes::kSourceSchemaChanged, request.location,
                      {.cause = request.id.ToString() + " was altered while it was read",
                       .remedy = "run the update again"});
        }
        if (position != nullptr) RequireUnbroken({database, survey, reading}, *position);
        return survey;
      };
      work({database, verified(), reading});
      verified();
    });
  }

  void WarnOfCautions(const TableRead& read) {
    const std::string name = read.reading.request.id.ToString();
    for (const Finding& each : Cautions(read.database, read.survey, read.reading.columns, name))
      Warn(each.text, each.text + "; " + each.fixes.front());
  }

  /// `what` has a place for the table and one for the position's age.
  Age WarnOfRetention(const TableRead& read, const Position& position, const char* what) {
    const Method method = position.ancestry.method;
    if (!KeepsChanges(method)) return {};
    const Micros now = read.database.Clock();
    const Micros age = now - position.time;
    const std::optional<Micros> retention = RetentionOf(read.database, method);
    if (!retention) return {now};
    const std::string name = read.reading.request.id.ToString();
    if (age > *retention / 2) {
      Warn(name, fmt::format("{}, and {} keeps changes for only {}; to keep them longer, run: {}",
                             fmt::format(fmt::runtime(what), name, RoughDuration(age)),
                             MethodName(method), RoughDuration(*retention),
                             LongerRetention(read.database, method, *retention)));
    }
    return {now, age > *retention / 10};
  }

  static std::optional<Micros> RetentionOf(Database& database, Method method) {
    if (method == Method::kTracking) return database.tracking_retention;
    if (!database.capture_retention) database.capture_retention = CaptureRetention(database);
    return database.capture_retention;
  }

  /// At most once an hour for each subject.
  void Warn(const std::string& subject, std::string message) {
    {
      const std::scoped_lock lock(mutex_);
      const auto [last, is_new] = warned_.try_emplace(subject, Now());
      if (!is_new && Now() - last->second < kMicrosPerHour) return;
      last->second = Now();
    }
    if (notify_) notify_({Notice::Level::kWarning, std::move(message)});
  }

  Server server_;
  bool wants_log_;
  std::function<void(const Notice&)> notify_;
  std::string database_;
  std::mutex mutex_;
  std::map<std::string, Micros> warned_;
  std::mutex catching_up_;
  std::map<std::string, Micros> captured_to_;  ///< What AwaitCapture gave for each database.
};

}  // namespace

std::unique_ptr<Connector> Open(const SourceRequest& request) {
  return std::make_unique<SqlServer>(request);
}

}  // namespace weir::connectors::sqlserver
