#include "sources/kafka/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/options.h"

namespace weir::sources {
namespace {

using formats::OptionReader;
using kafka::Bound;
using kafka::Partition;

std::string GoneOffsets(const Partition& partition, std::int64_t from, std::int64_t to) {
  return fmt::format("offsets {} to {} of {} were deleted before they were read", from, to - 1,
                     partition.ToString());
}

}  // namespace

Survey::Survey(kafka::Consumer& consumer, const kafka::ReadOptions& options)
    : consumer_(consumer),
      options_(options),
      topics_(options.subscription.Find(consumer)),
      partitions_(options.subscription.PartitionsOf(topics_)),
      earliest_(consumer.Earliest(partitions_)),
      latest_(consumer.Latest(partitions_)) {
  if (options.subscription.pattern && topics_.empty()) {
    notices.push_back({Notice::Level::kWarning,
                       "no Kafka topic matches " + Printable(options.subscription.ToString())});
  }
}

KafkaPosition Survey::Start() {
  RequireNamedTopics({});
  KafkaPosition position{.subscription = options_.subscription.ToString()};
  for (const auto& [partition, offset] : Locate(options_.start, /*is_start=*/true)) {
    position.topic_ids[partition.topic] = topics_.at(partition.topic).id;
    position.partitions[partition] = {offset, offset};
  }
  return position;
}

KafkaPosition Survey::Resume(KafkaPosition position) {
  RequireNamedTopics(position);
  const KafkaPosition before = position;
  for (const auto& [partition, read] : before.partitions) {
    if (!options_.subscription.Takes(partition)) continue;
    const bool is_same = IsSame(partition, before);
    const std::int64_t end = is_same ? EndOf(partition, read.next) : 0;
    if (is_same && read.next >= earliest_.at(partition) && read.next <= end) continue;
    position.forgotten += read.records;
    position.partitions.erase(partition);
    if (!is_same) {
      losses_.push_back(fmt::format("the topic '{}' was deleted{}", partition.topic,
                                    topics_.contains(partition.topic) ? " and created again" : ""));
      continue;
    }
    losses_.push_back(read.next <= end ? GoneOffsets(partition, read.next, earliest_.at(partition))
                                       : fmt::format("{} ends at offset {}, but was read up to {}",
                                                     partition.ToString(), end, read.next));
    // Only an id proves that a shorter log is the same one, cut, and not a new one.
    const bool is_cut = read.next > end && !topics_.at(partition.topic).id.empty();
    const std::int64_t next = (is_cut ? latest_ : earliest_).at(partition);
    position.partitions[partition] = {next, next};
  }

  position.subscription = options_.subscription.ToString();
  for (const auto& [partition, earliest] : earliest_) {
    position.topic_ids[partition.topic] = topics_.at(partition.topic).id;
    if (!position.partitions.emplace(partition, KafkaPosition::Stretch{earliest, earliest}).second)
      continue;
    // What a topic dropped before it was subscribed to is no loss.
    const bool was_wanted =
        position.subscription == before.subscription ||
        (before.topic_ids.contains(partition.topic) && options_.subscription.assigned.empty());
    if (earliest > 0 && was_wanted) losses_.push_back(GoneOffsets(partition, 0, earliest));
  }
  ReportLosses("to go on from what is left, set failOnDataLoss to false for one update");
  return position;
}

kafka::Ranges Survey::Unread(const KafkaPosition& position) {
  kafka::Ranges ranges;
  const bool is_given = options_.end.is_time || !options_.end.by_partition.empty();
  for (const auto& [partition, end] : Locate(options_.end, /*is_start=*/false)) {
    const std::int64_t begin = position.partitions.at(partition).next;
    if (begin > end && is_given && end < latest_.at(partition)) {
      OptionReader::Fail(options_.end.option,
                         fmt::format("ends {} at offset {}, before its start at {}",
                                     partition.ToString(), end, begin),
                         "start earlier, or end later");
    }
    if (begin < end) ranges[partition] = {begin, end};
  }
  return ranges;
}

kafka::Ranges Survey::AlreadyRead(const KafkaPosition& position) const {
  kafka::Ranges ranges;
  for (const auto& [partition, read] : position.partitions) {
    if (!IsSame(partition, position)) continue;
    const kafka::OffsetRange left{std::max(read.first, earliest_.at(partition)),
                                  std::min(read.next, latest_.at(partition))};
    if (left.begin < left.end) ranges[partition] = left;
  }
  return ranges;
}

std::string Survey::FindLoss(const KafkaPosition& earlier, const KafkaPosition& later) {
  std::set<std::string> gone;
  std::set<std::string> skipped;
  std::map<std::string, std::pair<kafka::Ranges, std::int64_t>> to_count;
  for (const auto& [partition, read] : later.partitions) {
    const auto known = earlier.partitions.find(partition);
    const KafkaPosition::Stretch kept =
        known == earlier.partitions.end() ? KafkaPosition::Stretch() : known->second;
    const std::int64_t begin = kept.records > 0 ? std::max(read.first, kept.next) : read.first;
    if (read.records == 0 || begin >= read.next) continue;
    if (!IsSame(partition, later) || earliest_.at(partition) > begin ||
        latest_.at(partition) < read.next) {
      gone.insert(partition.topic);
    } else if (kept.next > begin) {
      skipped.insert(partition.topic);
    } else if (kept.records == 0 || kept.first == read.first) {
      to_count[partition.topic].first[partition] = {begin, read.next};
      to_count[partition.topic].second += read.records - kept.records;
    }
  }
  for (const auto& [topic, expected] : to_count) {
    if (gone.contains(topic) || skipped.contains(topic) || !MayCompact(topic)) continue;
    std::int64_t records = 0;
    consumer_.Fetch(expected.first, /*with_headers=*/false, [&](const auto&) { ++records; });
    if (records < expected.second) gone.insert(topic);
  }

  if (!gone.empty()) {
    return fmt::format("the records of '{}' that can no longer be read from Kafka",
                       ListNames({gone.begin(), gone.end()}));
  }
  if (later.forgotten > earlier.forgotten)
    return Count(later.forgotten - earlier.forgotten, "record") + " that Kafka no longer has";
  if (skipped.empty()) return "";
  return fmt::format("the records of '{}' before its starting offsets ('earliest' would read them)",
                     ListNames({skipped.begin(), skipped.end()}));
}

kafka::Offsets Survey::Locate(const Bound& bound, bool is_start) {
  kafka::Offsets offsets = bound.by_partition;
  for (const auto& [partition, value] : offsets) {
    if (earliest_.contains(partition)) continue;
    OptionReader::Fail(bound.option,
                       fmt::format("names {}, which is not read", partition.ToString()),
                       "name just the partitions that the topics have");
  }
  for (const Partition& partition : partitions_) {
    if (!offsets.emplace(partition, bound.value).second || bound.by_partition.empty()) continue;
    OptionReader::Fail(bound.option, fmt::format("leaves out {}", partition.ToString()),
                       bound.is_time ? "name every partition"
                                     : "name every partition; -2 is the earliest, -1 the latest");
  }
  if (bound.is_time) offsets = consumer_.AtTimes(offsets);

  for (auto& [partition, offset] : offsets) {
    const std::int64_t earliest = earliest_.at(partition);
    const std::int64_t latest = latest_.at(partition);
    if (bound.is_time && offset < 0 && is_start && !options_.starts_late_at_end) {
      OptionReader::Fail(bound.option,
                         fmt::format("is later than every record of {}", partition.ToString()),
                         "set startingOffsetsByTimestampStrategy to 'latest'");
    }
    if (offset < 0) offset = offset == Bound::kEarliest ? earliest : latest;
    if (offset < earliest && is_start) losses_.push_back(GoneOffsets(partition, offset, earliest));
    if (offset > latest && offset > EndOf(partition, offset)) {
      losses_.push_back(
          fmt::format("{} has no offset {}, but ends at {}", partition.ToString(), offset, latest));
      offset = latest;
    }
    offset = std::max(earliest, is_start ? offset : std::min(offset, latest));
  }
  ReportLosses("give offsets that Kafka has, or set failOnDataLoss to false");
  return offsets;
}

bool Survey::IsSame(const Partition& partition, const KafkaPosition& position) const {
  if (!earliest_.contains(partition)) return false;
  const std::string& then = position.topic_ids.at(partition.topic);
  const std::string& now = topics_.at(partition.topic).id;
  return then == now || then.empty() || now.empty();
}

std::int64_t Survey::EndOf(const Partition& partition, std::int64_t needed) {
  const std::int64_t latest = latest_.at(partition);
  return latest >= needed ? latest : consumer_.HighWatermarks({partition}).at(partition);
}

bool Survey::MayCompact(const std::string& topic) {
  const std::optional<kafka::Retention> retention = consumer_.RetentionOf(topic);
  return !retention || retention->compacts;
}

void Survey::RequireNamedTopics(const KafkaPosition& position) {
  const kafka::Subscription& subscription = options_.subscription;
  const std::vector<std::string> named = Split(position.subscription, ',');
  const auto miss = [&](const char* kind, const std::string& name, const auto& remedy) {
    const std::string cause = fmt::format("Kafka has no {} '{}'", kind, name);
    if (position.subscription.starts_with('/') || std::ranges::count(named, name) == 0)
      throw Error(codes::kSourceRefused, options_.client.location, {cause, remedy()});
    notices.push_back({Notice::Level::kWarning, cause + " any more; it is read if it returns"});
  };
  for (const std::string& name : subscription.topics) {
    const auto is_of_it = [&](const auto& entry) { return entry.first.topic == name; };
    const auto was_assigned = [&](const Partition& partition) {
      return partition.topic == name && std::ranges::count(named, partition.ToString()) > 0;
    };
    if (topics_.contains(name) || std::ranges::any_of(position.partitions, is_of_it) ||
        std::ranges::any_of(subscription.assigned, was_assigned)) {
      continue;
    }
    miss("topic", name, [&] {
      return DidYouMean(name, consumer_.ListTopics(),
                        "create it; a pattern waits for topics that are yet to come");
    });
  }
  for (const Partition& partition : subscription.assigned) {
    if (earliest_.contains(partition) || position.partitions.contains(partition)) continue;
    miss("partition", partition.ToString(), [] { return "take it out of `assign`"; });
  }
}

void Survey::ReportLosses(const char* remedy) {
  std::vector<std::string> losses = std::exchange(losses_, {});
  losses.erase(std::ranges::unique(losses).begin(), losses.end());
  if (losses.empty()) return;
  if (options_.fails_on_loss) {
    throw Error(codes::kPositionLost, options_.client.location,
                {.cause = ListNames(losses, 3), .remedy = remedy});
  }
  notices.push_back({Notice::Level::kWarning,
                     ListNames(losses, 3) + "; it goes on, since failOnDataLoss is false"});
}

kafka::Ranges TakeStep(kafka::Ranges& ranges, std::int64_t most) {
  double total = 0;
  for (const auto& [partition, range] : ranges)
    total += static_cast<double>(range.end - range.begin);
  if (total <= static_cast<double>(most)) return std::exchange(ranges, {});
  kafka::Ranges step;
  for (auto& [partition, range] : ranges) {
    const std::int64_t size = range.end - range.begin;
    const double share = static_cast<double>(most) * (static_cast<double>(size) / total);
    const std::int64_t begin = range.begin;
    range.begin += std::clamp<std::int64_t>(static_cast<std::int64_t>(share), 1, size);
    step[partition] = {begin, range.begin};
  }
  std::erase_if(ranges, [](const auto& entry) { return entry.second.begin == entry.second.end; });
  return step;
}

}  // namespace weir::sources
