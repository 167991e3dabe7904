#include "connectors/kafka/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>
#include <vector>

#include "base/secrets.h"
#include "base/text.h"
#include "connectors/kafka/jaas.h"

namespace weir::connectors::kafka {
namespace {

using formats::OptionReader;

bool IsSecretName(const std::string& written) {
  const std::string name = ToLower(written);
  return name.find("jaas") != std::string::npos || name.find("password") != std::string::npos ||
         name.find("secret") != std::string::npos || name.ends_with("keystore.key");
}

[[noreturn]] void RefuseSetting(const Option& option, std::string_view what, std::string remedy) {
  throw Error(
      codes::kUnsupported, option.location,
      {.cause = fmt::format("weir does not support {}", what), .remedy = std::move(remedy)});
}

/// librdkafka takes an empty host for this machine, and an absent port for 9092.
std::string ParseServers(const Option& option) {
  std::vector<std::string> servers;
  for (const std::string& item : Split(option.value, ',')) {
    std::string_view server = Trim(item);
    if (server.empty()) continue;
    if (const std::size_t scheme = server.find("://"); scheme != std::string_view::npos)
      server.remove_prefix(scheme + 3);
    const std::size_t colon = server.rfind(':');
    const std::string_view host = server.substr(0, colon);
    const std::int64_t port = ParseInteger(server.substr(colon + 1)).value_or(0);
    const auto is_fit = [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("-._%[]:").find(static_cast<char>(c)) != std::string_view::npos;
    };
    const bool is_bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
    if (colon == std::string_view::npos || host.empty() || !std::ranges::all_of(host, is_fit) ||
        (!is_bracketed && host.find_first_of("[]:") != std::string_view::npos) || port < 1 ||
        port > std::numeric_limits<std::uint16_t>::max()) {
      servers.clear();
      break;
    }
    servers.emplace_back(server);
  }
  if (!servers.empty()) return Join(servers, ",");
  OptionReader::Fail(option, "is not a list of hosts with ports",
                     "write it as 'host1:9092,host2:9092'");
}

class SettingsReader {
 public:
  SettingsReader(OptionReader& reader, const WrittenOptions& written, Role role)
      : reader_(reader), written_(written), settings_{.role = role, .location = written.location} {}

  Settings Read() {
    TakeServers();
    TakeSecurity();
    TakeTuning();
    if (settings_.role == Role::kConsumer) {
      TakeConsumer();
    } else {
      TakeProducer();
    }
    return std::move(settings_);
  }

 private:
  const Option* Find(std::string_view name) { return reader_.Find(fmt::format("kafka.{}", name)); }

  std::string Text(std::string_view name) {
    const Option* option = Find(name);
    return option == nullptr ? "" : option->value;
  }

  /// In the spelling of `choices`, of which the first is the default.
  std::string Choice(std::string_view name, const std::vector<std::string>& choices) {
    return choices[reader_.Choice(fmt::format("kafka.{}", name), choices).value_or(0)];
  }

  void Pass(std::string_view name, const char* property) {
    if (const Option* option = Find(name)) settings_.properties[property] = option->value;
  }

  void Ignore(std::initializer_list<const char*> names) {
    for (const char* name : names) Find(name);
  }

  void Refuse(std::initializer_list<const char*> names, const char* remedy) {
    for (const char* name : names) reader_.Restrict(fmt::format("kafka.{}", name), {}, remedy);
  }

  std::string Path(std::string_view name) {
    const Option* option = Find(name);
    if (option == nullptr || option->value.empty()) return "";
    return written_.locate ? written_.locate(*option) : option->value;
  }

  [[noreturn]] void Miss(std::string cause, std::string remedy) const {
    throw Error(codes::kInvalidOption, written_.location,
                {.cause = std::move(cause), .remedy = std::move(remedy)});
  }

  void TakeServers() {
    if (const Option* option = reader_.Find("kafka.bootstrap.servers", "bootstrapServers")) {
      settings_.servers = ParseServers(*option);
    } else if (!written_.is_partial) {
      Miss("no Kafka broker is named",
           IsInPython(written_.location) ? "set the option `kafka.bootstrap.servers` to 'host:9092'"
                                         : "add bootstrapServers => 'host:9092'");
    }
    Pass("client.id", "client.id");
    Pass("client.rack", "client.rack");
    settings_.properties["client.dns.lookup"] = Choice(
        "client.dns.lookup", {"use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"});
  }

  void TakeSecurity() {
    reader_.Restrict("databricks.serviceCredential", {},
                     "sign in with `kafka.sasl.jaas.config`, or with a client certificate");
    const std::string protocol =
        Choice("security.protocol", {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"});
    // As in Java, what the protocol has no use for is accepted.
    const auto before = settings_.properties;
    TakeTls();
    if (!protocol.ends_with("SSL")) {
      settings_.properties = before;
      settings_.trust_store = settings_.key_store = {};
    }
    TakeSasl(protocol.starts_with("SASL"));
    settings_.properties["security.protocol"] = ToLower(protocol);
  }

  void TakeTls() {
    const auto store = [&](const std::string& kind, const char* alias) {
      const std::string stem = fmt::format("ssl.{}.", kind);
      Choice(stem + "type", {"JKS", "PKCS12", "PEM"});
      const std::string name = Find(alias) == nullptr ? stem + "location" : alias;
      return KeyStore{.path = Path(name),
                      .password = Text(stem + "password"),
                      .key_password = Text("ssl.key.password"),
                      .location = Find(name) == nullptr ? Location() : Find(name)->location};
    };
    settings_.trust_store = store("truststore", "ssl.ca.location");
    settings_.key_store = store("keystore", "ssl.keystore.location");
    Pass("ssl.truststore.certificates", "ssl.ca.pem");
    Pass("ssl.keystore.key", "ssl.key.pem");
    Pass("ssl.keystore.certificate.chain", "ssl.certificate.pem");
    Pass("ssl.key.password", "ssl.key.password");
    for (const char* name : {"ssl.certificate.location", "ssl.key.location"}) {
      if (const std::string path = Path(name); !path.empty()) settings_.properties[name] = path;
    }
    settings_.properties["ssl.endpoint.identification.algorithm"] =
        Choice("ssl.endpoint.identification.algorithm", {"https", "", "none"}) == "https" ? "https"
                                                                                          : "none";
    Choice("ssl.protocol", {"TLSv1.3", "TLSv1.2", "TLS"});
    if (const Option* versions = Find("ssl.enabled.protocols");
        versions != nullptr && versions->value.find("TLSv1.2") == std::string::npos) {
      RefuseSetting(*versions, "`kafka.ssl.enabled.protocols` without TLSv1.2",
                    "remove it; weir takes the newer of TLS 1.2 and 1.3 that the broker has");
    }
    Refuse({"ssl.cipher.suites", "ssl.provider", "ssl.engine.factory.class"},
           "remove it; the broker chooses among OpenSSL's default ciphers");
  }

  void TakeSasl(bool is_used) {
    const Option* chosen = Find("sasl.mechanism");
    const Option* jaas = Find("sasl.jaas.config");
    const Option* handler = Find("sasl.login.callback.handler.class");
    const Option* client_handler = Find("sasl.client.callback.handler.class");
    const std::string endpoint = Text("sasl.oauthbearer.token.endpoint.url");
    JaasLogin login;
    for (const auto& [name, option] :
         {std::pair("username", "sasl.username"),
          {"password", "sasl.password"},
          {"clientId", "sasl.oauthbearer.client.credentials.client.id"},
          {"clientSecret", "sasl.oauthbearer.client.credentials.client.secret"},
          {"scope", "sasl.oauthbearer.scope"}}) {
      if (Find(option) != nullptr) login.values[name] = Text(option);
    }
    Ignore({"sasl.kerberos.service.name"});
    if (jaas != nullptr) {
      JaasLogin parsed = ParseJaas(*jaas);
      login.module = parsed.module;
      login.values.merge(parsed.values);
      for (const auto& [name, value] : login.values) {
        if (IsSecretName(name)) HideSecret(value);
      }
    }
    if (!is_used || (chosen == nullptr && written_.is_partial)) return;

    constexpr const char* kMechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER";
    if (chosen == nullptr)
      Miss("SASL needs `kafka.sasl.mechanism`", fmt::format("set it to {}", kMechanisms));
    const std::string mechanism = ToUpper(Trim(chosen->value));
    const bool is_oauth = mechanism == "OAUTHBEARER";
    if (!is_oauth && mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" &&
        mechanism != "SCRAM-SHA-512") {
      RefuseSetting(*chosen, fmt::format("the SASL mechanism '{}'", Printable(chosen->value)),
                    fmt::format("use {}, or a client certificate", kMechanisms));
    }
    for (const Option* option : {handler, client_handler}) {
      if (option == nullptr || option->value.ends_with(".OAuthBearerLoginCallbackHandler"))
        continue;
      RefuseSetting(*option, fmt::format("Java's classes in `{}`", Printable(option->name)),
                    "remove it; OAUTHBEARER takes a client's id and secret to a token endpoint");
    }
    if (jaas != nullptr) RequireKnownModule(login, *jaas);
    settings_.properties["sasl.mechanism"] = mechanism;
    if (is_oauth) return TakeOAuth(login, endpoint);
    TakeLoginValue(login, "username", "sasl.username");
    TakeLoginValue(login, "password", "sasl.password");
  }

  static void RequireKnownModule(const JaasLogin& login, const Option& jaas) {
    const std::string& module = login.module;
    if (module != "PlainLoginModule" && module != "ScramLoginModule" &&
        module != "OAuthBearerLoginModule") {
      RefuseSetting(jaas, "the login module of `kafka.sasl.jaas.config`",
                    "use PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule");
    }
    if (login.values.contains("tokenauth"))
      RefuseSetting(jaas, "Kafka's delegation tokens", "sign in as a user");
  }

  void TakeOAuth(const JaasLogin& login, const std::string& endpoint) {
    if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://") &&
        !written_.is_partial) {
      Miss("OAUTHBEARER needs the address at which it gets tokens",
           "set `kafka.sasl.oauthbearer.token.endpoint.url` to 'https://...'");
    }
    settings_.properties["sasl.oauthbearer.method"] = "oidc";
    settings_.properties["sasl.oauthbearer.token.endpoint.url"] = endpoint;
    TakeLoginValue(login, "clientId", "sasl.oauthbearer.client.id");
    TakeLoginValue(login, "clientSecret", "sasl.oauthbearer.client.secret");
    if (login.values.contains("scope")) TakeLoginValue(login, "scope", "sasl.oauthbearer.scope");
    constexpr std::string_view kExtension = "extension_";
    std::vector<std::string> extensions;
    for (const auto& [name, value] : login.values) {
      if (name.starts_with(kExtension))
        extensions.push_back(fmt::format("{}={}", name.substr(kExtension.size()), value));
    }
    if (!extensions.empty())
      settings_.properties["sasl.oauthbearer.extensions"] = Join(extensions, ",");
  }

  void TakeLoginValue(const JaasLogin& login, const char* name, const char* property) {
    const auto found = login.values.find(name);
    if (found != login.values.end() && !found->second.empty()) {
      settings_.properties[property] = found->second;
    } else if (!written_.is_partial) {
      Miss(fmt::format("the sign-in to Kafka has no `{}`", name),
           "give it in `kafka.sasl.jaas.config`, or in the connection");
    }
  }

  void TakeTuning() {
    const char* own = settings_.role == Role::kConsumer ? "kafkaConsumer.pollTimeoutMs"
                                                        : "kafka.delivery.timeout.ms";
    for (const char* name : {"kafka.default.api.timeout.ms", own}) {
      constexpr std::int64_t kLongest = kMicrosPerHour / kMicrosPerMilli;
      if (const Option* option = reader_.Find(name))
        settings_.timeout = std::min(WholeNumber(*option, 1), kLongest) * kMicrosPerMilli;
    }
    Ignore({"request.timeout.ms", "session.timeout.ms", "connections.max.idle.ms",
            "metadata.max.age.ms", "receive.buffer.bytes", "send.buffer.bytes", "retries",
            "retry.backoff.ms", "retry.backoff.max.ms", "reconnect.backoff.ms",
            "reconnect.backoff.max.ms", "socket.connection.setup.timeout.ms",
            "socket.connection.setup.timeout.max.ms", "enable.metrics.push", "group.id"});
    Refuse({"interceptor.classes", "metric.reporters"}, "remove it; weir runs no Java");
  }

  void TakeConsumer() {
    const std::string isolation = Choice("isolation.level", {"read_committed", "read_uncommitted"});
    settings_.reads_committed = isolation == "read_committed";
    settings_.properties["isolation.level"] = isolation;
    Ignore({"heartbeat.interval.ms", "max.poll.records", "max.poll.interval.ms", "fetch.min.bytes",
            "fetch.max.bytes", "fetch.max.wait.ms", "max.partition.fetch.bytes", "check.crcs",
            "partition.assignment.strategy", "group.instance.id", "group.protocol",
            "allow.auto.create.topics", "auto.commit.interval.ms"});
    Refuse({"auto.offset.reset"}, "say where to begin with `startingOffsets`");
    Refuse({"enable.auto.commit"}, "remove it; offsets are committed with the table's rows");
    Refuse({"key.deserializer", "value.deserializer"},
           "remove it, and cast or parse the bytes in the query");
  }

  void TakeProducer() {
    auto& properties = settings_.properties;
    reader_.Restrict("kafka.acks", {"all", "-1", "1"},
                     "use 'all': without an answer, rows could be lost");
    const bool awaits_all = Text("acks") != "1";
    const bool is_idempotent =
        reader_.Flag("kafka.enable.idempotence").value_or(true) && awaits_all;
    properties["acks"] = awaits_all ? "all" : "1";
    properties["enable.idempotence"] = is_idempotent ? "true" : "false";
    properties["compression.type"] =
        Choice("compression.type", {"none", "gzip", "snappy", "lz4", "zstd"});
    constexpr std::int64_t kJavasLargest = 1 << 20;
    constexpr std::int64_t kLeast = 1000;
    const Option* largest = Find("max.request.size");
    properties["message.max.bytes"] = std::to_string(
        largest == nullptr ? kJavasLargest
                           : std::min(WholeNumber(*largest, kLeast), kLeast * kLeast * kLeast));
    // A topic's max.message.bytes limits a whole batch, and librdkafka splits none that is refused.
    constexpr std::int64_t kUsualBatch = 1 << 16;
    const Option* batch = Find("batch.size");
    properties["batch.size"] =
        std::to_string(batch == nullptr ? kUsualBatch
                                        : std::clamp<std::int64_t>(WholeNumber(*batch, 0), 1,
                                                                   kLeast * kLeast * kLeast));
    Ignore({"linger.ms", "buffer.memory", "max.block.ms", "max.in.flight.requests.per.connection"});
    Refuse({"transactional.id"}, "remove it; a sink is written at least once");
    Refuse({"key.serializer", "value.serializer"}, "remove it, and make the bytes in the query");
    Refuse({"partitioner.class", "partitioner.ignore.keys"},
           "remove it, and give the rows a column `partition`");
  }

  OptionReader& reader_;
  const WrittenOptions& written_;
  Settings settings_;
};

}  // namespace

WrittenOptions WithSecretsHidden(WrittenOptions written) {
  bool has_secret = false;
  for (const Option& option : written.options) {
    if (!IsSecretName(option.name)) continue;
    HideSecret(option.value);
    has_secret = true;
  }
  const auto unquote = [&](Location& location) {
    if (!has_secret || !location.file) return;
    location.file = std::make_shared<SourceFile>(SourceFile{.path = location.file->path});
  };
  unquote(written.location);
  for (Option& option : written.options) unquote(option.location);
  return written;
}

Settings TakeSettings(OptionReader& reader, const WrittenOptions& written, Role role) {
  return SettingsReader(reader, written, role).Read();
}

std::int64_t WholeNumber(const Option& option, std::int64_t least) {
  const auto number = ParseInteger(Trim(option.value));
  if (number && *number >= least) return *number;
  OptionReader::Fail(option, fmt::format("cannot be '{}'", Printable(option.value)),
                     fmt::format("give a whole number, from {}", least));
}

bool IsTopicName(std::string_view name) {
  constexpr std::size_t kLongest = 249;
  const auto is_legal = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= kLongest && name != "." && name != ".." &&
         std::ranges::all_of(name, is_legal);
}

void RequireTopicName(std::string_view name, const Option& option) {
  if (IsTopicName(name)) return;
  OptionReader::Fail(option, fmt::format("has '{}', which is no topic's name", Printable(name)),
                     "a name has up to 249 letters, digits, dots, underscores and hyphens");
}

}  // namespace weir::connectors::kafka
