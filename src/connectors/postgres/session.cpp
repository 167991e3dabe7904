#include "connectors/postgres/session.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <optional>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"

namespace weir::connectors::postgres {
namespace {

constexpr Micros kWaitSlice = 100 * kMicrosPerMilli;
constexpr Micros kNotableDelay = 3 * kMicrosPerSecond;
constexpr int kOldestVersion = 130000;

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

bool AwaitSocket(int socket, int events, Micros limit) {
  ThrowIfCancelled();
  pollfd wanted{.fd = socket, .events = static_cast<short>(events)};
  return poll(&wanted, 1, static_cast<int>(limit / kMicrosPerMilli)) > 0;
}

/// Asks the server to end the connection's statement, and gives up after a second.
void CancelStatement(PGconn* connection) {
  const std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> request(PQcancelCreate(connection),
                                                                         PQcancelFinish);
  if (!request || PQcancelStart(request.get()) == 0) return;
  const Micros deadline = Now() + kMicrosPerSecond;
  auto step = PGRES_POLLING_WRITING;
  while (step != PGRES_POLLING_OK && step != PGRES_POLLING_FAILED && Now() < deadline) {
    const short events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    pollfd wanted{.fd = PQcancelSocket(request.get()), .events = events};
    if (poll(&wanted, 1, kWaitSlice / kMicrosPerMilli) > 0) step = PQcancelPoll(request.get());
  }
}

std::vector<Row> RowsOf(const PGresult* result) {
  std::vector<Row> rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column)
      rows[row].values.emplace_back(PQgetvalue(result, row, column));
  }
  return rows;
}

}  // namespace

std::string Identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string Literal(std::string_view text) {
  std::string quoted = text.find('\\') == std::string_view::npos ? "'" : "E'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + '\'';
}

std::int64_t Row::Number(std::size_t column) const {
  return ParseInteger(values.at(column)).value_or(0);
}

void Packet::Free::operator()(char* data) const { PQfreemem(data); }

void Session::Finish::operator()(pg_conn* connection) const {
  // A statement that waits would else go on, and might yet make a slot that nobody reads.
  if (CancelRequested() && PQtransactionStatus(connection) == PQTRANS_ACTIVE)
    CancelStatement(connection);
  PQfinish(connection);
}

Session::Session(const Settings& settings, Kind kind) : settings_(settings) {
  Connect(kind);
  if (version() < kOldestVersion) {
    throw Refusal(
        Fault(fmt::format("PostgreSQL at {} has version {}", settings.address, version() / 10000),
              {"upgrade it to 13 or later"}));
  }
  Pin();
}

void Session::Connect(Kind kind) {
  std::vector<const char*> names = {"client_encoding", "replication"};
  std::vector<const char*> values = {"UTF8", kind == Kind::kReplication ? "database" : ""};
  for (const auto& [name, value] : settings_.keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/0));
  PGconn* connection = connection_.get();
  if (connection == nullptr) throw std::bad_alloc();
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);

  const Micros deadline = Now() + settings_.connect_timeout;
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
    if (step == PGRES_POLLING_FAILED || PQstatus(connection) == CONNECTION_BAD)
      throw ConnectError(settings_, PQerrorMessage(connection));
    if (Now() > deadline) {
      throw ConnectError(
          settings_,
          "no answer in " + Count(settings_.connect_timeout / kMicrosPerSecond, "second"));
    }
    const int events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    if (AwaitSocket(PQsocket(connection), events, kWaitSlice)) step = PQconnectPoll(connection);
  }
  PQsetErrorVerbosity(connection, PQERRORS_TERSE);
  socket_ = PQsocket(connection);
  if (PQsetnonblocking(connection, 1) != 0) FailAsLost();
}

void Session::Pin() {
  std::string sql =
      "SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; SET IntervalStyle = postgres;"
      "SET bytea_output = hex; SET extra_float_digits = 3; SET search_path = pg_catalog;"
      "SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0;"
      "SET idle_in_transaction_session_timeout = 0; SET lock_timeout = '60s'; SET jit = off;";
  if (version() >= 170000) sql += "SET transaction_timeout = 0;";
  // The log has every row, so a snapshot that a policy would filter must fail.
  if (settings_.wants_log) sql += "SET row_security = off;";
  // Such a database may hold any bytes. They are rescued, where the server would end the read.
  const char* encoding = PQparameterStatus(connection_.get(), "server_encoding");
  if (encoding != nullptr && std::string_view(encoding) == "SQL_ASCII")
    sql += "SET client_encoding = SQL_ASCII;";
  Run(sql);
  try {
    // A statement that waits for a lock then ends even when weir is killed.
    if (version() >= 140000) Run("SET client_connection_check_interval = '1s'");
  } catch (const ServerError& error) {
    if (!error.Has("22023")) throw;  // Not on every operating system.
  }
}

void Session::Send(const std::string& sql, const std::vector<std::string>& parameters) {
  PGconn* connection = connection_.get();
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const int sent = values.empty()
                       ? PQsendQuery(connection, sql.c_str())
                       : PQsendQueryParams(connection, sql.c_str(), static_cast<int>(values.size()),
                                           nullptr, values.data(), nullptr, nullptr, 0);
  if (sent == 0) FailAsLost();
  for (int left = 0; (left = PQflush(connection)) != 0;) {
    if (left < 0) FailAsLost();
    AwaitSocket(socket_, POLLIN | POLLOUT, kWaitSlice);
    if (PQconsumeInput(connection) == 0) FailAsLost();
  }
}

std::vector<Row> Session::Collect(std::function<void()> on_delay) {
  PGconn* connection = connection_.get();
  const Micros start = Now();
  std::vector<Row> rows;
  std::optional<ServerError> failure;
  while (true) {
    while (PQisBusy(connection) != 0) {
      AwaitInput(kWaitSlice);
      if (PQconsumeInput(connection) == 0) {
        if (failure) throw ServerError(*failure);
        FailAsLost();
      }
      if (on_delay && Now() - start > kNotableDelay) std::exchange(on_delay, nullptr)();
    }
    const Result result(PQgetResult(connection), PQclear);
    if (!result) break;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) break;
    if (status == PGRES_TUPLES_OK) {
      rows = RowsOf(result.get());
    } else if (status != PGRES_COMMAND_OK && !failure) {
      const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
      const char* message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      failure.emplace(settings_, state == nullptr ? "" : state,
                      message == nullptr ? PQresultErrorMessage(result.get()) : message);
    }
  }
  if (failure) throw ServerError(*failure);
  return rows;
}

std::vector<Row> Session::Run(const std::string& sql, const std::vector<std::string>& parameters) {
  Send(sql, parameters);
  return Collect();
}

Row Session::One(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<Row> rows = Run(sql, parameters);
  Require(rows.size() == 1, "the query gives one row");
  return std::move(rows.front());
}

std::vector<Row> Session::RunPatiently(const std::string& sql,
                                       const std::function<void()>& on_delay) {
  Run("SET lock_timeout = 0");
  Send(sql, {});
  std::vector<Row> rows = Collect(on_delay);
  Run("SET lock_timeout = '60s'");
  return rows;
}

void Session::StartCopy(const std::string& sql) { Run(sql); }

Session::Arrival Session::Take(Packet& packet, bool may_receive) {
  char* data = nullptr;
  int size = PQgetCopyData(connection_.get(), &data, /*async=*/1);
  if (size == 0 && may_receive) {
    ThrowIfCancelled();
    if (PQconsumeInput(connection_.get()) == 0) FailAsLost();
    size = PQgetCopyData(connection_.get(), &data, /*async=*/1);
  }
  if (size == 0) return Arrival::kNothingYet;
  if (size < -1) FailAsLost();
  if (size < 0) {
    Collect();
    return Arrival::kEnd;
  }
  packet.data_.reset(data);
  packet.size_ = size;
  return Arrival::kPacket;
}

bool Session::Next(Packet& packet) {
  while (true) {
    const Arrival arrival = Take(packet);
    if (arrival != Arrival::kNothingYet) return arrival == Arrival::kPacket;
    AwaitInput(kWaitSlice);
  }
}

void Session::Put(std::string_view message) {
  // A failure shows in the next Take, with the server's reason if it gave one.
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) > 0)
    PQflush(connection_.get());
}

bool Session::AwaitInput(Micros limit) const { return AwaitSocket(socket_, POLLIN, limit); }

bool Session::IsInTransaction() const {
  return PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS;
}

bool Session::IsReusable() const {
  // An idle server speaks only to say that it is closing the connection.
  pollfd input{.fd = socket_, .events = POLLIN};
  return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && poll(&input, 1, 0) == 0;
}

int Session::version() const { return PQserverVersion(connection_.get()); }

void Session::FailAsLost() const {
  throw ServerError(settings_, "", PQerrorMessage(connection_.get()));
}

}  // namespace weir::connectors::postgres
