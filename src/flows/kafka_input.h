#pragma once

// Kafka in a pipeline: its options in a project, and what its tables may not do.

#include <optional>

#include "connectors/kafka/settings.h"
#include "flows/context.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// `options` with the secrets that they refer to, and with those of the connection that they name.
/// It is valid as long as `project` is.
connectors::kafka::WrittenOptions KafkaOptionsIn(const pipeline::Project& project, Options options,
                                                 const Location& location);

/// Refuses a published view whose text, which the warehouse keeps, holds a password to Kafka.
/// Requires that the view has been resolved.
void RequireNoKafkaSecret(const pipeline::Dataset& view);

/// Why a table cannot go back to `then`, or be emptied if that is null: Kafka would not give again
/// what it has read since, or that cannot be known. Nothing for a table that has read none since.
std::optional<Error> FindKafkaRewindFault(const warehouse::TableEntry& now,
                                          const warehouse::TableEntry* then, const Context& context,
                                          warehouse::Tables& tables);

}  // namespace weir::flows
