#include "update/support/kafka_options.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/kafka/producer.h"
#include "connectors/kafka/read_options.h"
#include "flows/table_function_arguments.h"
#include "update/support/stand_ins.h"

namespace weir::update::support {
namespace {

connectors::kafka::WrittenOptions KnownKafkaOptions(Options options, const Location& location) {
  const auto unknown = std::erase_if(options, [](const Option& option) {
    return HasStandIn(option.name) || HasStandIn(option.value) ||
           option.value.find("{{secrets/") != std::string::npos;
  });
  return {.options = std::move(options), .location = location, .is_partial = unknown > 0};
}

}  // namespace

bool CheckKafkaReader(const plan::TableFunctionRequest& call) {
  const Options options = flows::ToKafkaOptions(call);
  const auto may_ask = [](const Option& option) {
    return EqualsIgnoreCase(option.name, "includeHeaders") && HasStandIn(option.value);
  };
  return ParseReadOptions(KnownKafkaOptions(options, call.name.location), call.stream)
             .has_headers ||
         std::ranges::any_of(options, may_ask);
}

void CheckKafkaSinks(python::Trial& trial) {
  for (const python::Sink& sink : trial.program.sinks) {
    try {
      if (sink.kafka) ParseWriteOptions(KnownKafkaOptions(*sink.kafka, sink.location));
    } catch (const Error& error) {
      trial.errors.push_back(error);
    }
  }
}

}  // namespace weir::update::support
