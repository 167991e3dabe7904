#include "sources/kafka/kafka_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "sources/kafka/spool.h"
#include "sources/kafka/survey.h"

namespace weir::sources {
namespace {

/// A batch whose offsets are settled, but whose records are still at the brokers.
struct SettledBatch {
  KafkaRequest request;
  Batch batch;
  kafka::Ranges ranges;
  KafkaPosition from;       ///< Records before its offsets are being read again.
  KafkaPosition to;         ///< It does not yet count the new records.
  bool has_waited = false;  ///< An earlier update left off at `from`.
};

class KafkaFetch {
 public:
  KafkaFetch(engine::Engine& engine, SettledBatch settled)
      : settled_(std::move(settled)),
        options_(settled_.request.options),
        consumer_(options_.client),
        spool_(engine, settled_.batch.plan, settled_.request.origin) {}

  Batch Run(bool in_steps) {
    Batch batch = settled_.batch;
    kafka::Ranges rest = settled_.ranges;
    const bool is_cut = in_steps && options_.most_offsets && !settled_.request.again.anew;
    RequireSameTopics();
    while (!rest.empty()) {
      const kafka::Ranges step =
          is_cut ? TakeStep(rest, *options_.most_offsets) : std::exchange(rest, {});
      partition_ = nullptr;
      consumer_.Fetch(step, options_.has_headers, [this](const auto& record) { Take(record); });
      batch.steps.push_back(spool_.EndStep());
    }
    RequireSameTopics();
    if (batch.steps.size() == 1) batch.steps.clear();
    batch.plan = spool_.All();
    batch.rows = records_;
    if (settled_.request.stream) {
      for (const auto& [partition, tally] : tallies_)
        settled_.to.partitions.at(partition).records += tally.records;
      batch.position = settled_.to.Encode();
    }
    if (settled_.has_waited) WarnOfRetention(batch.notices);
    if (spool_.untimed() > 0) {
      batch.notices.push_back({Notice::Level::kWarning,
                               fmt::format("the timestamp of {} is out of range, and reads as NULL",
                                           Count(spool_.untimed(), "record"))});
    }
    return batch;
  }

 private:
  /// Of a partition's new records.
  struct Tally {
    std::int64_t first_offset = 0;
    std::int64_t records = 0;
    std::int64_t first_millis = -1;
  };

  void Take(const kafka::Record& record) {
    spool_.Add(record);
    ++records_;
    if (std::exchange(partition_, record.partition) != record.partition) {
      tally_ = &tallies_[*partition_];
      tally_->first_offset = settled_.from.partitions.at(*partition_).next;
    }
    if (record.offset >= tally_->first_offset && tally_->records++ == 0)
      tally_->first_millis = record.millis;
  }

  /// The offsets mean nothing in another topic of the same name.
  void RequireSameTopics() {
    std::vector<std::string> names;
    for (const auto& [partition, range] : settled_.ranges) {
      if (names.empty() || names.back() != partition.topic) names.push_back(partition.topic);
    }
    const kafka::Topics topics = consumer_.Describe(names);
    for (const std::string& name : names) {
      const std::string& id = settled_.to.topic_ids.at(name);
      if (topics.contains(name) && (id.empty() || topics.at(name).id == id)) continue;
      throw Error(codes::kSourceUnavailable, options_.client.location,
                  {.cause = fmt::format("the topic '{}' was deleted while it was being read", name),
                   .remedy = "run the update again; it says whether records were lost"});
    }
  }

  void WarnOfRetention(std::vector<Notice>& notices) {
    // So that a pipeline which keeps up asks nothing.
    constexpr Micros kHarmlessWait = 10 * kMicrosPerSecond;
    const std::int64_t now = Now() / kMicrosPerMilli;
    std::map<std::string, Micros> waits;
    for (const auto& [partition, tally] : tallies_) {
      if (tally.first_millis < 0 || tally.first_millis > now) continue;
      Micros& wait = waits[partition.topic];
      wait = std::max(wait, (now - tally.first_millis) * kMicrosPerMilli);
    }
    for (const auto& [topic, wait] : waits) {
      if (wait < kHarmlessWait) continue;
      const kafka::Retention retention = consumer_.RetentionOf(topic).value_or(kafka::Retention());
      for (const auto& [kept, what, setting] :
           {std::tuple(retention.time, "them", "retention.ms"),
            std::tuple(retention.tombstones, "tombstones", "delete.retention.ms")}) {
        if (!kept || wait < *kept / 2) continue;
        notices.push_back(
            {Notice::Level::kWarning,
             fmt::format("records of '{}' were {} old when they were read, and Kafka deletes {} "
                         "after {}; update more often, or raise the topic's {}",
                         topic, kafka::RoughTime(wait), what, kafka::RoughTime(*kept), setting)});
      }
    }
  }

  SettledBatch settled_;
  const kafka::ReadOptions& options_;
  kafka::Consumer consumer_;
  Spool spool_;
  std::int64_t records_ = 0;
  std::map<kafka::Partition, Tally> tallies_;
  const kafka::Partition* partition_ = nullptr;  ///< That of the last record, and its tally.
  Tally* tally_ = nullptr;
};

KafkaPosition BeforeItsFirstRecords(KafkaPosition position) {
  for (auto& [partition, read] : position.partitions) read = {read.first, read.first};
  position.forgotten = 0;
  return position;
}

class KafkaSource final : public Source {
 public:
  KafkaSource(engine::Engine& engine, KafkaRequest request)
      : engine_(engine), request_(std::move(request)) {}

  Batch Read(const Position& since, const AttachmentReader& /*attachments*/) override {
    const Rereading& again = request_.again;
    Batch batch{.plan = EmptyKafkaScan(request_.label, request_.stream, options().has_headers),
                .position = since,
                .forgets = request_.stream};
    const bool takes_new = again.takes_new_files || !request_.stream;
    const bool resumes = request_.stream && !since.json.empty();
    const bool rereads = resumes && (again.everything || again.anew);
    if (!takes_new && !rereads) return batch;

    KafkaPosition from = resumes ? KafkaPosition::Decode(since) : survey().Start();
    if (resumes) RequireSameSubscription(from);
    if (resumes && takes_new) from = survey().Resume(std::move(from));
    kafka::Ranges ranges = takes_new ? NewRanges(from) : kafka::Ranges();
    KafkaPosition to = from;
    for (const auto& [partition, range] : ranges) to.partitions.at(partition).next = range.end;
    if (rereads) {
      if (again.everything && !request_.force) RequireAllReadable(from);
      for (const auto& [partition, range] : survey().AlreadyRead(from))
        ranges.emplace(partition, range).first->second.begin = range.begin;
    }

    batch.position = to.Encode();
    batch.has_rows = !ranges.empty();
    batch.notices = survey().notices;
    if (ranges.empty()) return batch;
    SettledBatch settled{request_,        batch,         std::move(ranges),
                         std::move(from), std::move(to), resumes};
    batch.fetch = [&engine = engine_, settled = std::move(settled)](bool in_steps) {
      return KafkaFetch(engine, settled).Run(in_steps);
    };
    return batch;
  }

  std::string FindLoss(const Position& position, const AttachmentReader& /*attachments*/) override {
    const Position& former = request_.again.former;
    if (former.json.empty() || (former == position && !request_.again.anew)) return "";
    const KafkaPosition later = KafkaPosition::Decode(former);
    if (position.json.empty()) return survey().FindLoss(survey().Start(), later);
    return survey().FindLoss(
        request_.again.anew ? BeforeItsFirstRecords(later) : KafkaPosition::Decode(position),
        later);
  }

 private:
  [[nodiscard]] const kafka::ReadOptions& options() const { return request_.options; }

  Survey& survey() {
    if (!consumer_) consumer_.emplace(options().client);
    if (!survey_) survey_.emplace(*consumer_, options());
    return *survey_;
  }

  kafka::Ranges NewRanges(const KafkaPosition& from) {
    kafka::Ranges ranges = survey().Unread(from);
    const bool is_limited = request_.stream && request_.again.one_step && !request_.again.anew &&
                            options().most_offsets;
    return is_limited ? TakeStep(ranges, *options().most_offsets) : ranges;
  }

  /// A stream may gain a topic or lose one, but the rows of others cannot stand in for new ones.
  void RequireSameSubscription(const KafkaPosition& position) const {
    const kafka::Subscription& now = options().subscription;
    const auto is_taken = [&](const auto& entry) { return now.Takes(entry.first); };
    if (position.partitions.empty() || std::ranges::any_of(position.partitions, is_taken)) return;
    throw Error(codes::kStreamPathChanged, options().client.location,
                {.cause = fmt::format("this stream has read {} from Kafka, and now names {}",
                                      Printable(position.subscription), Printable(now.ToString())),
                 .remedy = "undo the change, or turn the flow to the new topics with `weir run "
                           "--reset-checkpoint FLOW`, which keeps its rows"});
  }

  void RequireAllReadable(const KafkaPosition& position) {
    const std::string loss = survey().FindLoss(BeforeItsFirstRecords(position), position);
    if (loss.empty()) return;
    throw Error(codes::kWouldLoseData, options().client.location,
                {.cause = fmt::format("a backfill would lose those rows of its window that came "
                                      "from {}",
                                      loss),
                 .remedy = "backfill a table that reads this one, or add --force if the window "
                           "has only newer rows"});
  }

  engine::Engine& engine_;
  KafkaRequest request_;
  std::optional<kafka::Consumer> consumer_;
  std::optional<Survey> survey_;
};

}  // namespace

std::unique_ptr<Source> OpenKafkaSource(engine::Engine& engine, KafkaRequest request) {
  return std::make_unique<KafkaSource>(engine, std::move(request));
}

}  // namespace weir::sources
