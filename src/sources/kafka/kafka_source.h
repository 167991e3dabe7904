#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "connectors/kafka/read_options.h"
#include "sources/source.h"

namespace weir::sources {

struct KafkaRequest {
  std::string label;
  connectors::kafka::ReadOptions options;
  bool stream = false;
  Rereading again;
  std::int64_t origin = 0;  ///< Of all the rows that it gives.
  bool force = false;       ///< A backfill may lose what Kafka no longer has.
};

/// Its Read asks the brokers only for offsets, and leaves the records to Batch::fetch.
std::unique_ptr<Source> OpenKafkaSource(engine::Engine& engine, KafkaRequest request);

}  // namespace weir::sources
