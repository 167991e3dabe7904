#include "connectors/sqlserver/server.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "connectors/sqlserver/tsql.h"

namespace weir::connectors::sqlserver {
namespace {

constexpr const char* kDatabaseQuery =
    "SELECT d.name, USER_NAME(), CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion')), "
    "d.snapshot_isolation_state, d.is_cdc_enabled, t.is_auto_cleanup_on, t.retention_period, "
    "t.retention_period_units, CONVERT(int, COLLATIONPROPERTY(d.collation_name, 'CodePage')) "
    "FROM sys.databases AS d "
    "LEFT JOIN sys.change_tracking_databases AS t ON t.database_id = DB_ID() "
    "WHERE d.name = DB_NAME()";
/// Azure SQL Database has no such view.
constexpr const char* kForkQuery =
    "SELECT CONVERT(nvarchar(36), recovery_fork_guid) FROM sys.database_recovery_status "
    "WHERE database_id = DB_ID()";

bool IsTransient(const odbc::Failure& failure) {
  // Locks, snapshots that met a change of schema, shortages, shutdowns, failovers, Azure's limits.
  return failure.HasNative({596,   601,   701,   802,   921,   922,   926,   927,   952,
                            976,   978,   983,   1204,  1205,  1222,  3952,  3956,  3958,
                            3961,  4221,  6005,  8645,  8651,  10928, 10929, 17809, 18401,
                            40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920});
}

/// Neither driver gives a refused certificate a state of its own.
bool IsTlsRefusal(const odbc::Failure& failure, const Login& login) {
  if (login.is_microsoft) {
    const std::string text = ToLower(failure.ToString());
    return text.find("certificate") != std::string::npos ||
           text.find("encryption not supported") != std::string::npos;
  }
  // FreeTDS gave up with no word from the server and no fault of the network.
  return failure.HasNative({20002}) && std::ranges::all_of(failure.records, [](const auto& record) {
           return record.native == 20002 || record.native == 0;
         });
}

Error ExplainConnecting(const odbc::Failure& failure, const Login& login,
                        const std::string& database) {
  const auto error = [&](ErrorCode code, std::string_view what, std::string remedy) {
    return Error(code, login.location,
                 {.cause = fmt::format("SQL Server at {} {}", login.Address(), what),
                  .remedy = std::move(remedy)});
  };
  const std::string said = failure.ToString();
  if (failure.HasState("IM") || said.find("Can't open lib") != std::string::npos) {
    return error(codes::kSourceRefused, "needs an ODBC driver that could not be loaded: " + said,
                 "set `driver` to the path of its library, or to its name in the odbcinst.ini of "
                 "the folder that the variable ODBCSYSINI names");
  }
  if (IsTransient(failure))
    return error(codes::kSourceUnavailable, "is not ready: " + said, "try again in a while");
  if (failure.HasNative({4060, 4064, 916})) {
    return error(
        codes::kSourceRefused, "did not open the database: " + said,
        fmt::format("check its name, and run there: USE {0}; CREATE USER {1} FOR LOGIN {1};",
                    Identifier(database), Identifier(login.user)));
  }
  if (failure.HasState("28") || failure.HasNative({18452, 18456, 18470, 18486, 18487, 18488})) {
    return error(codes::kSourceRefused, "refused the sign-in: " + said,
                 fmt::format("check `user` and `password`; to make the login, run: CREATE LOGIN {} "
                             "WITH PASSWORD = N'...';",
                             Identifier(login.user)));
  }
  if (IsTlsRefusal(failure, login)) {
    const std::string& name = login.certificate_host.empty() ? login.host : login.certificate_host;
    return error(
        codes::kSourceRefused,
        login.is_microsoft ? "could not be reached securely: " + said
        : login.trusts_any_certificate
            ? "offers no encryption, or none that is recent enough"
            : fmt::format("offers no encryption, or has no trusted certificate for '{}'", name),
        "set `ca_file` to its authority, and `host_name_in_certificate` to the name as the "
        "certificate spells it, with any `*`; `trust_server_certificate: true` and `encryption: "
        "optional` do without, but let others on the network read the password");
  }
  return error(failure.MayPass() ? codes::kSourceUnavailable : codes::kSourceRefused,
               "could not be reached: " + said,
               "check `host` and `port`, the firewall, and that the server listens on TCP");
}

Error ExplainQuery(const odbc::Failure& failure) {
  const std::string cause = "SQL Server said: " + failure.ToString();
  if (failure.HasState("HYT")) {
    return {codes::kSourceUnavailable,
            {.cause = "a query of SQL Server was given up: " + failure.ToString(),
             .remedy = "look for a transaction that blocks it, or raise `query_timeout`"}};
  }
  // The last are FreeTDS's own numbers for a lost connection.
  if (IsTransient(failure) || failure.MayPass() || failure.HasNative({20004, 20006, 20017, 20047}))
    return {codes::kSourceUnavailable, {.cause = cause, .remedy = "run the update again"}};
  if (failure.HasNative({207, 208, 22105}))
    return {codes::kSourceSchemaChanged, {.cause = cause, .remedy = "run the update again"}};
  return {codes::kSourceRefused,
          {.cause = cause, .remedy = "`weir connection test` lists what the user is missing"}};
}

/// Learns the database's settings, and makes those of the connection fit them.
void Prepare(Database& database) {
  // In a deadlock weir yields. Without TEXTSIZE, the server cuts long values short and says
  // nothing.
  database.session.Run(
      "SET DEADLOCK_PRIORITY LOW; SET TEXTSIZE 2147483647; "
      "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
  const odbc::Record row = database.One({kDatabaseQuery});
  database.name = row[0].value_or("");
  database.user = row[1].value_or("");
  database.version = row[2].value_or("");
  database.has_snapshots = NumberOf(row[3]) == 1;
  database.has_cdc = NumberOf(row[4]) == 1;
  database.has_tracking = row[5].has_value();
  database.capture_retention = database.tracking_retention = std::nullopt;
  if (NumberOf(row[5]) == 1) {
    constexpr std::array kUnits = {kMicrosPerMinute, kMicrosPerHour, kMicrosPerDay};
    database.tracking_retention = NumberOf(row[6]) * kUnits.at(NumberOf(row[7]) - 1);
  }
  database.code_page = NumberOf(row[8]);
  const auto forks = database.Try({kForkQuery});
  if (forks && !forks->empty()) database.fork = forks->front()[0].value_or("");
  if (database.has_snapshots) database.session.Run("SET TRANSACTION ISOLATION LEVEL SNAPSHOT");
}

}  // namespace

std::int64_t NumberOf(const std::optional<std::string>& value) {
  const auto number = ParseInteger(value.value_or("0"));
  Require(number.has_value(), "SQL Server gives a whole number where its catalog has one");
  return *number;
}

std::string RoughDuration(Micros duration) {
  if (duration >= 2 * kMicrosPerDay) return Count(duration / kMicrosPerDay, "day");
  if (duration >= 2 * kMicrosPerHour) return Count(duration / kMicrosPerHour, "hour");
  return Count(duration / kMicrosPerMinute, "minute");
}

odbc::Record Database::One(const odbc::Query& query) {
  std::vector<odbc::Record> rows = session.All(query);
  Require(rows.size() == 1, "SQL Server gives one row for a query of single values");
  return std::move(rows.front());
}

std::optional<std::vector<odbc::Record>> Database::Try(const odbc::Query& query) {
  try {
    return session.All(query);
  } catch (const Error& error) {
    if (error.Is(codes::kSourceRefused) || error.Is(codes::kSourceSchemaChanged))
      return std::nullopt;
    throw;
  }
}

Micros Database::Clock() {
  const odbc::Record row = One({"SELECT CONVERT(nvarchar(34), SYSUTCDATETIME(), 121)"});
  return TimeOf(row[0].value_or(""));
}

void Server::With(const std::string& database, const std::function<void(Database&)>& work) {
  std::unique_ptr<Database> open = TakeIdle(database);
  if (open == nullptr) open = Connect(database);
  work(*open);
  open->last_used = Now();
  const std::scoped_lock lock(mutex_);
  if (open->session.is_usable()) idle_.emplace(database, std::move(open));
}

std::unique_ptr<Database> Server::TakeIdle(const std::string& name) {
  std::unique_ptr<Database> open;
  {
    const std::scoped_lock lock(mutex_);
    if (auto node = idle_.extract(name)) open = std::move(node.mapped());
  }
  if (open == nullptr || Now() - open->last_used < kMicrosPerSecond) return open;
  try {
    Prepare(*open);
    return open;
  } catch (const Error& error) {
    if (error.Is(codes::kCancelled)) throw;
    return nullptr;
  }
}

std::unique_ptr<Database> Server::Connect(const std::string& name) const {
  odbc::SessionOptions options = OptionsToConnect(login_, name);
  options.explain = [this, name](const odbc::Failure& failure) {
    return failure.is_connecting ? ExplainConnecting(failure, login_, name) : ExplainQuery(failure);
  };
  auto database = std::make_unique<Database>(Database{odbc::Session(std::move(options))});
  Prepare(*database);
  return database;
}

}  // namespace weir::connectors::sqlserver
