// Against librdkafka's mock cluster on loopback, for faults that one real broker cannot show.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <numeric>

#include "connectors/kafka/client.h"
#include "connectors/kafka/jaas.h"
#include "connectors/kafka/producer.h"
#include "connectors/kafka/read_options.h"

namespace weir::connectors::kafka {
namespace {

constexpr std::int16_t kProduceRequest = 0;
constexpr std::int16_t kFetchRequest = 1;
constexpr std::int16_t kListOffsetsRequest = 2;

class KafkaCluster : public testing::Test {
 protected:
  static constexpr int kRecords = 300;

  void SetUp() override {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", nullptr, 0);
    host_ = rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0);
    cluster_ = rd_kafka_mock_cluster_new(host_, 3);
    rd_kafka_mock_topic_create(cluster_, "t", 1, 3);
    rd_kafka_mock_partition_set_leader(cluster_, "t", 0, 2);
    written_.options = {{"bootstrapServers", rd_kafka_mock_cluster_bootstraps(cluster_)}};
  }

  void TearDown() override {
    CloseIdleConnections();
    rd_kafka_mock_cluster_destroy(cluster_);
    rd_kafka_destroy(host_);
  }

  void FailNext(std::int16_t request, rd_kafka_resp_err_t error) {
    rd_kafka_mock_push_request_errors_array(cluster_, request, 1, &error);
  }

  /// The numbers from 0, in batches of 100 that each take a fetch.
  void Produce() {
    Producer producer(ParseWriteOptions(written_).client);
    for (int i = 0; i < kRecords; ++i) {
      producer.Send("t", 0, {.value = std::to_string(i)});
      if (i % 100 == 99) producer.Flush();
    }
  }

  [[nodiscard]] Settings Reading() const {
    WrittenOptions written = written_;
    written.options.push_back({"subscribe", "t"});
    return ParseReadOptions(written, /*stream=*/false).client;
  }

  /// Calls `meanwhile` after the first record.
  void ExpectEachRecordOnce(const std::function<void()>& meanwhile) {
    Consumer consumer(Reading());
    const Partition partition{"t", 0};
    std::vector<int> seen;
    consumer.Fetch({{partition, {0, consumer.Latest({partition}).at(partition)}}}, false,
                   [&](const Record& record) {
                     if (seen.empty()) meanwhile();
                     seen.push_back(std::stoi(std::string(record.payload.value.value_or(""))));
                   });
    std::vector<int> all(kRecords);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(seen, all);
  }

  rd_kafka_t* host_ = nullptr;
  rd_kafka_mock_cluster_t* cluster_ = nullptr;
  WrittenOptions written_;
};

TEST_F(KafkaCluster, RecordsSurviveTheLossOfTheirLeader) {
  FailNext(kProduceRequest, RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS);
  Produce();
  FailNext(kListOffsetsRequest, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION);
  rd_kafka_mock_broker_set_rtt(cluster_, 2, 100);
  ExpectEachRecordOnce([&] {
    rd_kafka_mock_partition_set_leader(cluster_, "t", 0, 3);
    rd_kafka_mock_broker_set_down(cluster_, 2);
  });
}

TEST_F(KafkaCluster, OffsetsThatGoDuringAFetchAreNotSkipped) {
  Produce();
  FailNext(kFetchRequest, RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE);
  EXPECT_THAT([&] { ExpectEachRecordOnce([] {}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("removed records of t-0")));
  ExpectEachRecordOnce([] {});
}

TEST(KafkaJaas, ReadsQuotesAndEscapesAsJavaDoes) {
  const JaasLogin login =
      ParseJaas({"jaas", R"(a.b.Module REQUIRED a="x\"y\\;" b = 'it\'s\n' c=$bare d="\101" ; )"});
  EXPECT_EQ(login.module, "Module");
  const std::map<std::string, std::string> expected = {
      {"a", "x\"y\\;"}, {"b", "it's\n"}, {"c", "$bare"}, {"d", "A"}};
  EXPECT_EQ(login.values, expected);
}

TEST(KafkaJaas, RefusesTextThatIsCutAnywhereAndShowsNoneOfIt) {
  const std::string whole = R"(Module required password="hunter\"2";)";
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const Option cut{"jaas", whole.substr(0, size)};
    EXPECT_THAT([&] { ParseJaas(cut); },
                testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("hunt"))));
  }
}

}  // namespace
}  // namespace weir::connectors::kafka
