#pragma once

// The `kafka.*` options, which have the names of Java's client, as librdkafka wants them.

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/time.h"
#include "connectors/kafka/key_store.h"
#include "formats/options.h"

namespace weir::connectors::kafka {

enum class Role : std::uint8_t { kConsumer, kProducer };

/// The options of a reader or a sink, as written.
struct WrittenOptions {
  Options options;
  Location location;
  /// The absolute path of a file that an option names. Without it, paths stay as they are.
  std::function<std::string(const Option&)> locate;
  /// Some were left out because their values are not known, so none is missed.
  bool is_partial = false;
};

struct Settings {
  Role role = Role::kConsumer;
  std::string servers;
  std::map<std::string, std::string> properties;  ///< librdkafka's. They hold secrets.
  KeyStore trust_store;
  KeyStore key_store;
  bool reads_committed = true;
  Micros timeout = 30 * kMicrosPerSecond;  ///< For a wait in which nothing comes.
  Location location;
};

/// From now on the secrets among the options are redacted. If there are any, errors about the
/// options quote no line, since a quotation may end in the middle of a secret.
WrittenOptions WithSecretsHidden(WrittenOptions written);

/// Takes `bootstrapServers` and every `kafka.*` option that is known from `reader`, which has the
/// options of `written`. Opens no file. Throws kInvalidOption or kUnsupported.
Settings TakeSettings(formats::OptionReader& reader, const WrittenOptions& written, Role role);

/// The option's value, which must be `least` or more. Throws kInvalidOption.
std::int64_t WholeNumber(const Option& option, std::int64_t least);

/// Whether Kafka allows a topic of this name.
bool IsTopicName(std::string_view name);
/// Throws kInvalidOption unless it does.
void RequireTopicName(std::string_view name, const Option& option);

}  // namespace weir::connectors::kafka
