#pragma once

// The calls into ODBC, which may block for ever. Only Session uses them.

#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "connectors/odbc/session.h"

namespace weir::connectors::odbc {

/// What these calls throw. It never leaves a Session.
struct CallFailed : std::exception {
  explicit CallFailed(Failure why) : failure(std::move(why)) {}
  Failure failure;
};

/// Throws CallFailed unless `result` is a success. `kind` is the handle's type.
void Check(int result, int kind, void* handle);

/// Some rows of a result.
struct Block {
  static constexpr std::size_t kNull = -1;

  std::size_t columns = 0;
  std::string bytes;
  std::vector<std::size_t> sizes;  ///< Of each value, row by row.
};

/// Returns false if no more are wanted.
using BlockTaker = std::function<bool(Block)>;

/// Fetches the current result of a statement handle, if it has columns. False if `take` ended it.
bool FetchBlocks(void* statement, const BlockTaker& take);

/// One connection's handles.
class Link {
 public:
  Link() = default;
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  void Connect(const std::string& connection_string, Micros timeout);
  void Execute(Query query, const BlockTaker& take);
  /// From another thread: asks the server to end what Execute is waiting for, if anything.
  void Interrupt();

 private:
  void FreeStatement();

  void* environment_ = nullptr;
  void* connection_ = nullptr;
  bool is_connected_ = false;
  std::mutex mutex_;  ///< Keeps `statement_` from being freed while it is interrupted.
  void* statement_ = nullptr;
};

}  // namespace weir::connectors::odbc
