#include "connectors/odbc/link.h"

#include <sql.h>
#include <sqlext.h>

#include <algorithm>
#include <array>
#include <limits>

#include "connectors/odbc/wide.h"

namespace weir::connectors::odbc {
namespace {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));

/// Beyond this many bytes, SQL Server wants a parameter to be of a long type.
constexpr SQLLEN kLongestPlainParameter = 8000;
constexpr SQLSMALLINT kMostDiagnostics = 8;

SQLWCHAR* Units(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

SQLPOINTER AsPointer(std::int64_t number) { return reinterpret_cast<SQLPOINTER>(number); }

std::string Narrow(const SQLWCHAR* units) {
  const std::u16string_view wide(reinterpret_cast<const char16_t*>(units));
  std::string text;
  AppendNarrow(text, {reinterpret_cast<const char*>(units), wide.size() * sizeof(SQLWCHAR)});
  return text;
}

/// What the driver reads of a parameter when the statement runs.
struct BoundParameter {
  std::u16string wide;
  SQLLEN size = 0;
};

SQLRETURN BindParameter(SQLHSTMT statement, SQLUSMALLINT number, Parameter& value,
                        BoundParameter& bound) {
  const auto bind = [&](SQLSMALLINT from, SQLSMALLINT to, SQLLEN width, void* data) {
    return SQLBindParameter(statement, number, SQL_PARAM_INPUT, from, to, width, 0, data,
                            bound.size, &bound.size);
  };
  if (auto* integer = std::get_if<std::int64_t>(&value))
    return bind(SQL_C_SBIGINT, SQL_BIGINT, 0, integer);
  auto* binary = std::get_if<Bytes>(&value);
  if (binary == nullptr) bound.wide = ToWide(std::get<std::string>(value));
  bound.size = binary != nullptr ? std::ssize(binary->bytes) : std::ssize(bound.wide) * 2;
  // One width for all short values lets the server keep one plan.
  const SQLLEN width = std::max(bound.size, kLongestPlainParameter);
  const bool is_long = width > kLongestPlainParameter;
  if (binary != nullptr)
    return bind(SQL_C_BINARY, is_long ? SQL_LONGVARBINARY : SQL_VARBINARY, width,
                binary->bytes.data());
  return bind(SQL_C_WCHAR, is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR, width / 2, bound.wide.data());
}

}  // namespace

void Check(int result, int kind, void* handle) {
  if (result == SQL_SUCCESS || (result == SQL_SUCCESS_WITH_INFO && kind != SQL_HANDLE_STMT)) return;
  Failure failure;
  for (SQLSMALLINT number = 1; number <= kMostDiagnostics; ++number) {
    std::array<SQLWCHAR, 6> state{};
    std::array<SQLWCHAR, 1024> message{};
    SQLINTEGER native = 0;
    SQLSMALLINT length = 0;
    if (!SQL_SUCCEEDED(SQLGetDiagRecW(static_cast<SQLSMALLINT>(kind), handle, number, state.data(),
                                      &native, message.data(), message.size() - 1, &length))) {
      break;
    }
    failure.records.push_back({Narrow(state.data()), native, Narrow(message.data())});
  }
  // An error that follows some rows of a block comes as a success with information.
  const auto is_remark = [](const Diagnostic& record) { return record.state < "02"; };
  if (result == SQL_SUCCESS_WITH_INFO && std::ranges::all_of(failure.records, is_remark)) return;
  if (failure.records.empty())
    failure.records.push_back({"HY000", 0, "the ODBC driver failed and gave no reason"});
  throw CallFailed(std::move(failure));
}

Link::~Link() {
  if (is_connected_) SQLDisconnect(connection_);
  if (connection_ != nullptr) SQLFreeHandle(SQL_HANDLE_DBC, connection_);
  if (environment_ != nullptr) SQLFreeHandle(SQL_HANDLE_ENV, environment_);
}

void Link::Connect(const std::string& connection_string, Micros timeout) {
  Check(SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &environment_), SQL_HANDLE_ENV, nullptr);
  Check(SQLSetEnvAttr(environment_, SQL_ATTR_ODBC_VERSION, AsPointer(SQL_OV_ODBC3), 0),
        SQL_HANDLE_ENV, environment_);
  Check(SQLAllocHandle(SQL_HANDLE_DBC, environment_, &connection_), SQL_HANDLE_ENV, environment_);
  // The caller's own clock runs out first. This one only ends the thread that it leaves behind.
  SQLSetConnectAttrW(connection_, SQL_ATTR_LOGIN_TIMEOUT,
                     AsPointer((timeout / kMicrosPerSecond) + 2), 0);
  std::u16string wide = ToWide(connection_string);
  Require(wide.size() < std::numeric_limits<SQLSMALLINT>::max(), "a connection string is short");
  Check(SQLDriverConnectW(connection_, nullptr, Units(wide), static_cast<SQLSMALLINT>(wide.size()),
                          nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT),
        SQL_HANDLE_DBC, connection_);
  is_connected_ = true;
}

void Link::Execute(Query query, const BlockTaker& take) {
  std::vector<BoundParameter> bound(query.parameters.size());
  SQLHSTMT statement = nullptr;
  Check(SQLAllocHandle(SQL_HANDLE_STMT, connection_, &statement), SQL_HANDLE_DBC, connection_);
  {
    const std::scoped_lock lock(mutex_);
    statement_ = statement;
  }
  const auto free = [](Link* link) { link->FreeStatement(); };
  const std::unique_ptr<Link, decltype(free)> owner(this, free);

  for (std::size_t i = 0; i < bound.size(); ++i) {
    Check(BindParameter(statement, i + 1, query.parameters[i], bound[i]), SQL_HANDLE_STMT,
          statement);
  }
  std::u16string text = ToWide(query.text);
  bool is_first = true;
  // An error may follow the rows, so the results are read to their end.
  for (SQLRETURN result =
           SQLExecDirectW(statement, Units(text), static_cast<SQLINTEGER>(text.size()));
       result != SQL_NO_DATA; result = SQLMoreResults(statement)) {
    Check(result, SQL_HANDLE_STMT, statement);
    if (std::exchange(is_first, false) && !FetchBlocks(statement, take)) return;
  }
}

void Link::Interrupt() {
  const std::scoped_lock lock(mutex_);
  if (statement_ != nullptr) SQLCancel(statement_);
}

void Link::FreeStatement() {
  const std::scoped_lock lock(mutex_);
  SQLFreeHandle(SQL_HANDLE_STMT, std::exchange(statement_, nullptr));
}

}  // namespace weir::connectors::odbc
