#pragma once

// Kafka's options, as far as their values are known without a project.

#include "plan/catalog.h"
#include "python/program.h"

namespace weir::update::support {

/// Throws for a wrong option of read_kafka. Says whether its rows may have headers.
bool CheckKafkaReader(const plan::TableFunctionRequest& call);

/// Adds an error for each sink that has a wrong option.
void CheckKafkaSinks(python::Trial& trial);

}  // namespace weir::update::support
