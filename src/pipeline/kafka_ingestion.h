#pragma once

// An ingestion_definition whose connection is to Kafka. A topic has no snapshot and no keys, so
// each of its tables is a plain streaming table over read_kafka.

#include "pipeline/ingestion.h"

namespace weir::pipeline {

bool IngestsKafka(const Project& project);

/// Reads none of the connection's secrets. Throws kInvalidOption, kInvalidProject or kUnsupported.
sql::CreateDataset KafkaDefinitionOf(const IngestedTable& table, const Project& project);

}  // namespace weir::pipeline
