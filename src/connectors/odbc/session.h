#pragma once

// A connection to a database through unixODBC and any driver.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "formats/packed_rows.h"

namespace weir::connectors::odbc {

using Attributes = std::vector<std::pair<std::string, std::string>>;

/// No value can end itself or add a key. Requires that none has a NUL.
std::string ConnectionString(const Attributes& attributes);

struct Diagnostic {
  std::string state;  ///< The SQLSTATE.
  int native = 0;     ///< The server's or the driver's own number.
  std::string message;
};

/// Why a call failed. A wait that ran out has the state HYT00.
struct Failure {
  std::vector<Diagnostic> records;
  bool is_connecting = false;

  [[nodiscard]] bool HasState(std::string_view prefix) const;
  [[nodiscard]] bool HasNative(std::initializer_list<int> numbers) const;
  /// By SQLSTATE alone: a lost connection, a timeout, a deadlock, a shortage.
  [[nodiscard]] bool MayPass() const;
  /// All the messages on one line, without secrets.
  [[nodiscard]] std::string ToString() const;
};

struct Bytes {
  std::string bytes;
};

/// The value of a `?`. A string is text in UTF-8.
using Parameter = std::variant<std::int64_t, std::string, Bytes>;

struct Query {
  std::string text;
  std::vector<Parameter> parameters;
};

/// Binary values are their bytes, a bit is 0 or 1, and all else is text in UTF-8. A number has all
/// its digits. Half a surrogate pair is spelt as if it were a character, which is not valid UTF-8.
using Row = std::span<const formats::Cell>;
using Record = std::vector<std::optional<std::string>>;

struct SessionOptions {
  std::string connection_string;
  Micros connect_timeout = 30 * kMicrosPerSecond;
  Micros timeout = 0;  ///< How long a query may go without giving rows. 0: for ever.
  /// Makes the error to throw. By default it is kSourceUnavailable or kSourceRefused, by MayPass.
  std::function<Error(const Failure&)> explain;
  /// Is kept for as long as the driver is connecting, even if nobody waits for it any more.
  std::shared_ptr<void> held_to_connect;
};

class Link;

/// For one thread at a time. The driver is called on other threads, so every wait ends on a timeout
/// or with kCancelled, whatever the driver and the server do. Each statement commits by itself.
class Session {
 public:
  explicit Session(SessionOptions options);

  /// Gives `take` each row of the query's first result; a row is valid during that call. If `take`
  /// throws, the query is cancelled. A failure can come after some rows.
  void Stream(const Query& query, const std::function<void(Row)>& take);
  std::vector<Record> All(const Query& query);
  void Run(std::string statement);

  /// False once a query has been cancelled or has timed out.
  [[nodiscard]] bool is_usable() const { return link_ != nullptr; }

 private:
  [[noreturn]] void Fail(const Failure& failure) const;

  SessionOptions options_;
  std::shared_ptr<Link> link_;
};

}  // namespace weir::connectors::odbc
