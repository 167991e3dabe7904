#pragma once

// What Kafka holds now, and which of its offsets a reader takes.

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/kafka/read_options.h"
#include "sources/kafka/kafka_position.h"

namespace weir::sources {

/// The subscribed partitions at one moment.
class Survey {
 public:
  /// Both must outlive it.
  Survey(kafka::Consumer& consumer, const kafka::ReadOptions& options);

  /// A position at the starting offsets, with nothing read.
  KafkaPosition Start();
  /// `position` with the partitions that are new. Offsets that it needs and that are gone are
  /// kPositionLost or, without failOnDataLoss, a warning, and it is moved past them.
  KafkaPosition Resume(KafkaPosition position);
  /// From a position that Start or Resume gave to the ending offsets.
  kafka::Ranges Unread(const KafkaPosition& position);
  /// What is left of the stretches that `position` has read.
  [[nodiscard]] kafka::Ranges AlreadyRead(const KafkaPosition& position) const;

  /// Which of the records that `later` has read would not come again after `earlier`, as a noun
  /// phrase; or nothing. Reads a compacted topic to find out.
  std::string FindLoss(const KafkaPosition& earlier, const KafkaPosition& later);

  std::vector<Notice> notices;

 private:
  kafka::Offsets Locate(const kafka::Bound& bound, bool is_start);
  /// Whether the partition is there, and of the topic that `position` has read.
  [[nodiscard]] bool IsSame(const kafka::Partition& partition, const KafkaPosition& position) const;
  /// With open transactions, which `latest_` may leave out.
  std::int64_t EndOf(const kafka::Partition& partition, std::int64_t needed);
  bool MayCompact(const std::string& topic);
  /// Only warns of one that `position` was subscribed to, and whose loss has been reported.
  void RequireNamedTopics(const KafkaPosition& position);
  void ReportLosses(const char* remedy);

  kafka::Consumer& consumer_;
  const kafka::ReadOptions& options_;
  kafka::Topics topics_;
  std::vector<kafka::Partition> partitions_;
  kafka::Offsets earliest_;
  kafka::Offsets latest_;
  std::vector<std::string> losses_;  ///< Clauses, yet to be reported.
};

/// Takes about `most` offsets off the front of `ranges`, shared out as Spark does: by their sizes.
kafka::Ranges TakeStep(kafka::Ranges& ranges, std::int64_t most);

}  // namespace weir::sources
