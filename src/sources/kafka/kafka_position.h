#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "connectors/kafka/record.h"
#include "sources/source.h"

namespace weir::sources {

namespace kafka = connectors::kafka;

/// What a stream has read of Kafka. It names no broker and no user, so those may change.
struct KafkaPosition {
  /// The offsets from `first` to before `next` have been read, and held so many records.
  struct Stretch {
    std::int64_t first = 0;
    std::int64_t next = 0;
    std::int64_t records = 0;
  };

  std::string subscription;
  std::map<std::string, std::string> topic_ids;
  /// Those that are no longer subscribed to stay, in case they return.
  std::map<kafka::Partition, Stretch> partitions;
  /// Records that were read, and that no stretch holds since the stream went past a loss.
  std::int64_t forgotten = 0;

  /// Throws kCorruptWarehouse. An empty position has no partitions.
  static KafkaPosition Decode(const Position& position);
  [[nodiscard]] Position Encode() const;
};

}  // namespace weir::sources
