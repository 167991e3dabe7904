#include "connectors/sqlserver/checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/sqlserver/capture_jobs.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

using Level = Finding::Level;

constexpr Micros kAdvisedRetention = 7 * kMicrosPerDay;
constexpr std::int64_t kOldestVersion = 13;

void CheckColumns(const Database& database, const Survey& survey, const std::string& name,
                  std::vector<Finding>& findings) {
  std::vector<std::string> uncaptured;
  for (const SourceColumn& column : survey.table.columns) {
    if (column.unreadable.empty()) continue;
    const CatalogColumn& own = survey.catalog.Column(column.id);
    if (own.column.unreadable.empty() && !own.is_computed) {
      uncaptured.push_back(column.name);
    } else {
      findings.push_back(
          {Level::kWarning, fmt::format("'{}' of {} is not copied: {}", Printable(column.name),
                                        name, column.unreadable)});
      if (own.is_masked)
        findings.back().fixes = {fmt::format("GRANT UNMASK TO {};", Identifier(database.user))};
    }
  }
  if (uncaptured.empty()) return;
  const CatalogTable& catalog = survey.catalog;
  Finding finding{Level::kWarning,
                  fmt::format("the capture instance '{}' lacks {} of {}; weir moves to a newer one "
                              "by itself, and after that update the older one may be dropped",
                              Printable(survey.instance().name), ListNames(uncaptured), name)};
  // A table may have two.
  if (!survey.passed_over.empty()) {
    finding.fixes = {fmt::format("wait for the capture job to reach '{}', or replace that instance",
                                 Printable(survey.passed_over))};
    return findings.push_back(std::move(finding));
  }
  if (catalog.instances.size() > 1) {
    finding.fixes.push_back(fmt::format(
        "EXEC sys.sp_cdc_disable_table @source_schema = {}, @source_name = {}, "
        "@capture_instance = {};",
        Literal(catalog.schema), Literal(catalog.name), Literal(catalog.instances.front().name)));
  }
  const std::string next =
      fmt::format("{}_{}_{}", catalog.schema, catalog.name, catalog.columns.back().column.id);
  finding.fixes.push_back(EnableCapture(catalog, next));
  findings.push_back(std::move(finding));
}

void CheckMethod(Database& database, const Survey& survey, const std::string& name,
                 std::vector<Finding>& findings) {
  const Method method = survey.ancestry.method;
  std::optional<Micros> retention;
  if (method == Method::kTracking) retention = database.tracking_retention;
  if (method == Method::kCapture) {
    const std::string& changes = survey.instance().change_table;
    if (!database.Try({fmt::format("SELECT TOP (0) c.[__$command_id] FROM {} AS c", changes)})) {
      findings.push_back(
          {Level::kFault,
           fmt::format("the user may not read {}, or it has no __$command_id", changes),
           {fmt::format("GRANT SELECT ON {} TO {};", changes, Identifier(database.user)),
            "EXEC sys.sp_cdc_vupgrade;"}});
    }
    if (auto job = CheckCaptureJob(database, ReadCaptureProgress(database)))
      findings.push_back(*std::move(job));
    retention = CaptureRetention(database);
  }
  if (retention && *retention < kMicrosPerDay) {
    findings.push_back({Level::kWarning,
                        fmt::format("{} keeps changes for only {}, which must outlast a first load "
                                    "and every pause",
                                    MethodName(method), RoughDuration(*retention)),
                        {LongerRetention(database, method, *retention)}});
  }
  if (!database.has_snapshots) {
    findings.push_back(
        {Level::kWarning,
         fmt::format("'{}' does not allow snapshot isolation, so weir and writers may wait for "
                     "each other",
                     Printable(database.name)),
         {fmt::format("ALTER DATABASE {} SET ALLOW_SNAPSHOT_ISOLATION ON;",
                      Identifier(database.name))}});
  }
  if (database.fork.empty() && method != Method::kSnapshots) {
    findings.push_back({Level::kWarning,
                        fmt::format("a restore of '{}' may go unnoticed, since the server does not "
                                    "show its recovery fork",
                                    Printable(database.name)),
                        {"refresh its tables in full after a restore"}});
  }
  CheckColumns(database, survey, name, findings);
  for (Finding& caution : Cautions(database, survey, survey.table.columns, name))
    findings.push_back(std::move(caution));
}

}  // namespace

std::vector<Finding> Cautions(const Database& database, const Survey& survey,
                              const std::vector<SourceColumn>& columns, const std::string& name) {
  const bool is_captured = survey.ancestry.method == Method::kCapture;
  std::vector<std::string> cut;
  std::vector<std::string> recoded;
  for (const SourceColumn& column : columns) {
    if (!column.unreadable.empty() || survey.table.Find(column.id) == nullptr) continue;
    if (IsFinerThanTimestamp(column) && column.type.IsTimestamp()) cut.push_back(column.name);
    if (IsNarrowText(column) && survey.catalog.Column(column.id).code_page != database.code_page)
      recoded.push_back(column.name);
  }
  std::vector<Finding> findings;
  const auto add = [&](std::string text, std::string fix) {
    findings.push_back({Level::kWarning, std::move(text), {std::move(fix)}});
  };
  if (!cut.empty()) {
    add(fmt::format("a TIMESTAMP has no room for the seventh digit after the second in {} of {}",
                    ListNames(cut), name),
        "to keep it, list the column in `string_columns`");
  }
  if (is_captured && !recoded.empty()) {
    add(fmt::format("CDC may garble what is not ASCII in {} of {}, whose code page is not the "
                    "database's",
                    ListNames(recoded), name),
        "make the column an nvarchar, or use Change Tracking");
  }
  if (is_captured && survey.catalog.is_partitioned && survey.instance().allows_switching) {
    add(fmt::format("CDC does not see the rows of a partition that is switched into or out of {}",
                    name),
        "refresh the table in full after a switch");
  }
  return findings;
}

std::string LongerRetention(const Database& database, Method method, Micros retention) {
  const Micros longer = std::max(kAdvisedRetention, 2 * retention);
  if (method == Method::kCapture) {
    return fmt::format("EXEC sys.sp_cdc_change_job @job_type = N'cleanup', @retention = {};",
                       longer / kMicrosPerMinute);
  }
  return fmt::format("ALTER DATABASE {} SET CHANGE_TRACKING (CHANGE_RETENTION = {} DAYS);",
                     Identifier(database.name), longer / kMicrosPerDay);
}

std::vector<Finding> CheckSignIn(const Database& database, const Login& login) {
  std::vector<Finding> findings = {
      {Level::kGood,
       fmt::format("signed in to '{}' of SQL Server {} at {} as '{}'", Printable(database.name),
                   Printable(database.version), login.Address(), Printable(database.user))}};
  if (login.encryption == Encryption::kOptional) {
    findings.push_back({Level::kWarning,
                        "the password and the rows may cross the network unencrypted",
                        {"remove `encryption: optional`"}});
  } else if (login.trusts_any_certificate) {
    findings.push_back({Level::kWarning,
                        "the server's certificate is not checked, so another could take its place",
                        {"replace `trust_server_certificate` with `ca_file`"}});
  }
  const auto major = ParseInteger(database.version.substr(0, database.version.find('.')));
  if (major && *major < kOldestVersion && !database.IsAzure())
    findings.push_back({Level::kFault, "weir needs SQL Server 2016 SP2 or later"});
  return findings;
}

std::vector<Finding> CheckTable(Database& database, const TableRequest& request, bool wants_log) {
  const Survey survey = SurveyTable(database, request, wants_log, nullptr);
  const std::string name = request.id.ToString();
  std::vector<Finding> findings;
  if (!survey.catalog.may_select) {
    findings.push_back({Level::kFault,
                        fmt::format("the user may not read {}", name),
                        {fmt::format("GRANT SELECT ON {} TO {};", survey.catalog.quoted,
                                     Identifier(database.user))}});
  }
  if (survey.obstacle) {
    const auto& [cause, statements, step] = *survey.obstacle;
    findings.push_back({Level::kFault, cause, step.empty() ? statements : std::vector{step}});
    return findings;
  }
  CheckMethod(database, survey, name, findings);
  if (std::ranges::count(findings, Level::kFault, &Finding::level) == 0) {
    findings.insert(
        findings.begin(),
        {Level::kGood, fmt::format("{} is read by {}", name, MethodName(survey.ancestry.method))});
  }
  return findings;
}

}  // namespace weir::connectors::sqlserver
