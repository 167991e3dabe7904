#pragma once

// The messages of a logical replication stream, in version 1 of pgoutput's protocol. Text points
// into the message. All that is cut short or unknown throws kSourceRefused.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/position.h"
#include "connectors/postgres/session.h"

namespace weir::connectors::postgres {

struct LoggedColumn {
  std::string name;
  bool is_identity = false;
};

/// Filled anew by each message, so that its vectors are allocated once.
struct LogMessage {
  enum class Kind : std::uint8_t {
    kKeepalive,  ///< lsn: all that was committed before it has been sent.
    kBegin,      ///< lsn, where its commit record starts; time; transaction.
    kCommit,     ///< lsn, where its commit record ends.
    kRelation,   ///< table, columns.
    kInsert,     ///< table, row.
    kUpdate,     ///< table, row, and old_row if its identity changed or is the whole row.
    kDelete,     ///< table, old_row.
    kTruncate,   ///< tables.
    kOther,
  };
  Kind kind = Kind::kOther;
  Lsn lsn = 0;
  Micros time = 0;
  std::uint32_t transaction = 0;
  Oid table = 0;
  std::vector<LoggedColumn> columns;
  std::vector<Cell> row;
  std::vector<Cell> old_row;  ///< What is not of the replica identity is NULL.
  std::vector<Oid> tables;
};

void ParseLogMessage(std::string_view bytes, LogMessage& message);

/// Says that the reader is alive, and confirms nothing.
std::string StatusMessage(Micros now, bool wants_keepalive);

}  // namespace weir::connectors::postgres
