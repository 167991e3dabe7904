#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/column_map.h"
#include "connectors/postgres/values.h"

namespace weir::connectors::postgres {

/// Turns the log's messages about one table into one follower's rows. Calls throw
/// kSourceSchemaChanged where the log cannot be read with certainty.
class TableFeed {
 public:
  /// `relation` is the table as it was at the end of what will be read.
  TableFeed(const Reading& reading, Relation relation, RowSink& sink);

  /// The columns of the changes that follow.
  void Redefine(const std::vector<LoggedColumn>& columns);

  /// A change to a row or a truncation, with the time and id of its transaction. `partition` is
  /// where it happened, if the log has just said so, and else 0.
  void Apply(const LogMessage& message, Oid partition);

  /// Where no index keeps the keys unique, a transaction may give a key to one row before it takes
  /// it from another. These keys were given and then taken, so a row may still have them.
  [[nodiscard]] std::vector<std::vector<std::string>> DoubtfulKeys() const {
    return {doubtful_.begin(), doubtful_.end()};
  }

 private:
  void Map(std::uint32_t transaction);
  /// Values that `row` leaves out are taken from `fallback`, which may be empty.
  void Give(Change change, const std::vector<Cell>& row, const std::vector<Cell>& fallback,
            Micros time);
  /// Notes that the row in `cells_` has taken its key, or has left it.
  void Track(bool arrives, std::uint32_t transaction);
  [[nodiscard]] bool MovesKey(const LogMessage& update) const;

  const Reading& reading_;
  const Relation relation_;
  RowSink& sink_;
  std::vector<Candidate> candidates_;
  /// For the reading's enum columns that have new labels, which may have had other names: all
  /// labels.
  std::vector<std::pair<std::size_t, std::set<std::string, std::less<>>>> labels_;
  CellDecoder decoder_;
  std::vector<Cell> cells_;

  std::vector<LoggedColumn> logged_;
  bool is_mapped_ = false;
  std::vector<int> places_;  // For each of the reading's columns, its place in the log's, or -1.
  std::vector<int> key_places_;
  std::vector<int> required_places_;  // Of a partitioned table's keys that cannot be NULL.
  bool logs_keys_ = false;

  std::uint32_t transaction_ = 0;
  std::set<std::vector<std::string>> arrived_;  // In that transaction.
  std::set<std::vector<std::string>> doubtful_;
};

}  // namespace weir::connectors::postgres
