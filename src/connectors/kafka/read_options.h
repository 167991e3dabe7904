#pragma once

// The options of read_kafka and format("kafka"), with Spark's meanings.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/regex.h"
#include "connectors/kafka/consumer.h"

namespace weir::connectors::kafka {

/// `subscribe`, `subscribePattern` or `assign`.
struct Subscription {
  std::set<std::string> topics;  ///< Empty with a pattern.
  std::optional<Regex> pattern;
  std::set<Partition> assigned;  ///< Empty: all partitions of the topics.

  [[nodiscard]] bool Takes(const Partition& partition) const;
  /// Those of its topics that exist.
  Topics Find(Consumer& consumer) const;
  [[nodiscard]] std::vector<Partition> PartitionsOf(const Topics& existing) const;
  /// "orders,returns", "orders-0" or the pattern between slashes.
  [[nodiscard]] std::string ToString() const;
};

/// Where reading starts or ends.
struct Bound {
  static constexpr std::int64_t kLatest = -1;
  static constexpr std::int64_t kEarliest = -2;

  bool is_time = false;  ///< The values are milliseconds, and not offsets or those two.
  std::int64_t value = kLatest;
  Offsets by_partition;  ///< If not empty, it takes the place of `value`.
  Option option;         ///< Has no name if the bound is the default.
};

struct ReadOptions {
  Settings client;
  Subscription subscription;
  Bound start;
  Bound end;  ///< Only of a batch.
  /// Else a starting time that no record of a partition has reached is an error.
  bool starts_late_at_end = false;
  std::optional<std::int64_t> most_offsets;  ///< In one step of a stream.
  bool fails_on_loss = true;
  bool has_headers = false;
};

/// Throws kInvalidOption or kUnsupported.
ReadOptions ParseReadOptions(const WrittenOptions& given, bool stream);

}  // namespace weir::connectors::kafka
