#include "connectors/kafka/kafka_connector.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "connectors/kafka/read_options.h"

namespace weir::connectors::kafka {
namespace {

using Level = Finding::Level;

class KafkaConnector final : public Connector {
 public:
  explicit KafkaConnector(const Connection& connection)
      : written_(WithSecretsHidden(
            {.options = ConnectionOptions(connection),
             .location = connection.location,
             .locate = [folder = connection.folder](const Option& file) -> std::string {
               return std::filesystem::path(folder) / file.value;
             }})) {
    formats::OptionReader reader(written_.options);
    settings_ = TakeSettings(reader, written_, Role::kConsumer);
    reader.RefuseUnknown();
  }

  std::vector<Finding> Test(std::span<const TableRequest> tables) override {
    findings_.clear();
    if (!Try([&] { TestSignIn(); })) return findings_;
    for (const TableRequest& table : tables) Try([&] { TestTable(table); });
    return findings_;
  }

  std::vector<TableId> ListTables(const TableId& /*schema*/) override { RefuseAsTable(); }
  SourceTable Describe(const TableRequest& /*request*/, const SourceTable* /*earlier*/) override {
    RefuseAsTable();
  }
  std::string Begin(const Reading& /*reading*/) override { RefuseAsTable(); }
  void Copy(const Reading& /*reading*/, Bookmark& /*bookmark*/, std::int64_t /*rows*/,
            RowSink& /*sink*/) override {
    RefuseAsTable();
  }

 private:
  [[noreturn]] void RefuseAsTable() const {
    throw Error(codes::kUnsupported, written_.location,
                {.cause = "Kafka has topics, and no schemas or tables to describe",
                 .remedy = "give each `table` its connector_options.kafka_options"});
  }

  bool Try(const std::function<void()>& test) {
    try {
      test();
      return true;
    } catch (const Error& error) {
      if (error.Is(codes::kCancelled)) throw;
      findings_.push_back({Level::kFault, error.cause(), {error.remedy()}});
      return false;
    }
  }

  void TestSignIn() {
    const std::size_t topics = Consumer(settings_).ListTopics().size();
    findings_.push_back(
        {.text = fmt::format("connected to {}, which shows {}", Printable(settings_.servers),
                             Count(static_cast<std::int64_t>(topics), "topic"))});
    if (settings_.properties.at("security.protocol") == "sasl_plaintext") {
      findings_.push_back({Level::kWarning,
                           "the sign-in and the records are not encrypted",
                           {"set `security_protocol: SASL_SSL`"}});
    }
  }

  void TestTable(const TableRequest& table) {
    formats::OptionReader reader(table.options);
    WrittenOptions written = written_;
    for (Option& option : TakeTopicOptions(reader, table))
      written.options.push_back(std::move(option));
    const ReadOptions options = ParseReadOptions(written, /*stream=*/true);
    const Subscription& subscription = options.subscription;
    const Topics topics = [&] {
      Consumer consumer(options.client);
      return subscription.Find(consumer);
    }();
    if (subscription.pattern && topics.empty()) {
      findings_.push_back({Level::kWarning,
                           fmt::format("no topic matches {}", Printable(subscription.ToString()))});
    }
    for (const std::string& name : subscription.topics) {
      if (topics.contains(name)) continue;
      findings_.push_back({Level::kFault,
                           fmt::format("there is no topic '{}'", name),
                           {fmt::format("kafka-topics.sh --bootstrap-server {} --create --topic {}",
                                        settings_.servers, name)}});
    }
    for (const auto& topic : topics) {
      if (Try([&] { TestTopic(options, topic); })) continue;
      Finding& fault = findings_.back();
      const auto user = options.client.properties.find("sasl.username");
      if (fault.text.find("authorization") == std::string::npos) continue;
      fault.fixes = {fmt::format(
          "kafka-acls.sh --bootstrap-server {} --add --allow-principal User:{} --operation Read "
          "--operation DescribeConfigs --topic {}",
          settings_.servers, user == options.client.properties.end() ? "NAME" : user->second,
          topic.first)};
    }
  }

  /// To see a topic is not yet to be allowed to read it, so its last offset is fetched.
  void TestTopic(const ReadOptions& options, const Topics::value_type& topic) {
    Consumer consumer(options.client);
    const std::vector<Partition> partitions = options.subscription.PartitionsOf({topic});
    const Offsets earliest = consumer.Earliest(partitions);
    std::int64_t offsets = 0;
    Ranges last;
    for (const auto& [partition, end] : consumer.Latest(partitions)) {
      offsets += end - earliest.at(partition);
      if (end > earliest.at(partition)) last[partition] = {end - 1, end};
    }
    consumer.Fetch(last, /*with_headers=*/false, [](const Record&) {});
    findings_.push_back(
        {.text = fmt::format("the topic '{}' has {} in {}", topic.first, Count(offsets, "offset"),
                             Count(std::ssize(partitions), "partition"))});
    const std::optional<Retention> retention = consumer.RetentionOf(topic.first);
    if (!retention) {
      findings_.push_back(
          {Level::kWarning,
           fmt::format("the retention of '{}' is not shown, so no update can warn that it runs out",
                       topic.first),
           {"grant the user the operation DescribeConfigs on the topic"}});
    } else if (retention->time && *retention->time < kMicrosPerDay) {
      findings_.push_back(
          {Level::kWarning,
           fmt::format("'{}' keeps records for only {}", topic.first, RoughTime(*retention->time)),
           {fmt::format("kafka-configs.sh --bootstrap-server {} --alter --topic {} --add-config "
                        "retention.ms=604800000",
                        settings_.servers, topic.first)}});
    }
  }

  WrittenOptions written_;
  Settings settings_;
  std::vector<Finding> findings_;
};

}  // namespace

Options ConnectionOptions(const Connection& connection) {
  ConnectionSettings settings(connection);
  Options options;
  const auto add = [&](const std::string& name, const std::string& value, const Location& at) {
    const auto is_given = [&](const Option& option) { return option.name == "kafka." + name; };
    if (std::ranges::none_of(options, is_given)) options.push_back({"kafka." + name, value, at});
  };
  const auto pass = [&](const char* key, const char* name, const char* alias = "") {
    const Option* option = settings.reader().Find(key, alias);
    if (option != nullptr) add(name, option->value, option->location);
    return option != nullptr;
  };
  settings.Secret("password");
  settings.Required("bootstrap_servers");
  pass("bootstrap_servers", "bootstrap.servers");
  pass("security_protocol", "security.protocol");
  pass("sasl_mechanism", "sasl.mechanism");
  pass("password", "sasl.password");
  pass("key_file", "ssl.key.location");
  const bool signs_in = pass("user", "sasl.username", "username");
  const bool has_authority = pass("ca_file", "ssl.ca.location");
  const bool has_certificate = pass("cert_file", "ssl.certificate.location");
  for (const Option& option : settings.Below("client_config."))
    add(option.name.substr(option.name.starts_with("kafka.") ? 6 : 0), option.value,
        option.location);
  settings.reader().RefuseUnknown();

  // A password is sent unencrypted only if the project says so.
  if (signs_in) add("security.protocol", "SASL_SSL", connection.location);
  if (signs_in) add("sasl.mechanism", "PLAIN", connection.location);
  if (has_authority || has_certificate) add("security.protocol", "SSL", connection.location);
  return options;
}

Options TakeTopicOptions(formats::OptionReader& reader, const TableRequest& table) {
  Options options;
  const auto pass = [&](const char* key, const char* name) {
    const Option* option = reader.Find(fmt::format("kafka_options.{}", key));
    if (option != nullptr) options.push_back({name, option->value, option->location});
    return option != nullptr;
  };
  const bool has_topics = pass("topics", "subscribe");
  if (has_topics == pass("topic_pattern", "subscribePattern")) {
    throw Error(codes::kInvalidProject, table.location,
                {.cause = "a table from Kafka needs either `topics` or `topic_pattern`",
                 .remedy = "write `connector_options: {kafka_options: {topics: [orders]}}`"});
  }
  reader.Choice("kafka_options.starting_offset", {"latest", "earliest"});
  pass("starting_offset", "startingOffsets");
  pass("max_offsets_per_trigger", "maxOffsetsPerTrigger");
  pass("fail_on_data_loss", "failOnDataLoss");
  pass("include_headers", "includeHeaders");
  constexpr std::string_view kClient = "kafka_options.client_config.";
  for (const Option& option : table.options) {
    if (!option.name.starts_with(kClient)) continue;
    reader.Find(option.name);
    const std::string name = option.name.substr(kClient.size());
    options.push_back(
        {name.starts_with("kafka.") ? name : "kafka." + name, option.value, option.location});
    if (option.value.find("${") == std::string::npos) continue;
    formats::OptionReader::Fail(option, "has a ${...}, which only a connection fills in",
                                "move it to the connection's `client_config`");
  }
  return options;
}

std::unique_ptr<Connector> OpenKafkaConnector(const SourceRequest& request) {
  return std::make_unique<KafkaConnector>(request.connection);
}

}  // namespace weir::connectors::kafka
