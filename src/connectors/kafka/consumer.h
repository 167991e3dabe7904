#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/record.h"
#include "connectors/kafka/settings.h"

namespace weir::connectors::kafka {

class Client;

struct Topic {
  /// Another topic of the same name has another. Empty before Kafka 2.8.
  std::string id;
  std::int32_t partitions = 0;
};
using Topics = std::map<std::string, Topic>;

struct Retention {
  bool compacts = false;
  std::optional<Micros> time;        ///< Absent: records are not deleted for their age.
  std::optional<Micros> tombstones;  ///< How long compaction keeps a record that has no value.
};

/// For messages about retention: "7 days", "36 hours" or "5 minutes", rounded down.
std::string RoughTime(Micros time);

/// Offsets from `begin` to before `end`. Some may hold no record.
struct OffsetRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};
using Ranges = std::map<Partition, OffsetRange>;

/// Its bytes last as long as the call that is given it.
struct Record {
  const Partition* partition = nullptr;
  std::int64_t offset = 0;
  std::int64_t millis = -1;
  int timestamp_type = -1;  ///< 0 if the producer set the time, and 1 if the broker did.
  Payload payload;
};

/// Reads partitions at given offsets. It joins no group, and changes nothing at the cluster. Every
/// call throws kSourceUnavailable, kSourceRefused or kCancelled.
class Consumer {
 public:
  explicit Consumer(Settings settings);
  ~Consumer();
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  /// All that the user may see, but for Kafka's own.
  std::vector<std::string> ListTopics();
  /// Those of `names` that exist.
  Topics Describe(const std::vector<std::string>& names);
  /// Nothing if the cluster does not tell, as it need not to one who may only read.
  std::optional<Retention> RetentionOf(const std::string& topic);

  Offsets Earliest(const std::vector<Partition>& partitions);
  /// Where reading ends for now: before the first open transaction, if those are hidden.
  Offsets Latest(const std::vector<Partition>& partitions);
  /// Likewise, but after open transactions.
  Offsets HighWatermarks(const std::vector<Partition>& partitions);
  /// For each time in milliseconds, the first record of that time or later; -1 if there is none.
  Offsets AtTimes(const Offsets& times);

  /// Gives `take` every record in `ranges`, those of each partition in order. Requires that no
  /// range ends after Latest.
  void Fetch(const Ranges& ranges, bool with_headers,
             const std::function<void(const Record&)>& take);

 private:
  Offsets ListOffsets(const Offsets& wanted, bool is_committed);

  std::unique_ptr<Client> client_;
};

}  // namespace weir::connectors::kafka
