#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "connectors/kafka/record.h"
#include "connectors/kafka/settings.h"

namespace weir::connectors::kafka {

class Client;

struct WriteOptions {
  Settings client;
  std::string topic;  ///< Empty: each row names its own.
};

/// Throws kInvalidOption or kUnsupported.
WriteOptions ParseWriteOptions(const WrittenOptions& given);

/// Every call throws kSourceUnavailable, kSourceRefused or kCancelled. Then any of the records
/// since the last Flush may have been written.
class Producer {
 public:
  /// `way_out` tells the user how to go on without a record that is too large.
  explicit Producer(Settings settings, std::string way_out = "leave such rows out");
  ~Producer();
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  /// Copies the bytes, and waits while too many are on their way. Without a partition, the key
  /// chooses one as it does in Java.
  void Send(const std::string& topic, std::optional<std::int32_t> partition,
            const Payload& payload);
  /// Returns once the brokers have acknowledged every record.
  void Flush();

 private:
  void Await(int millis);

  std::unique_ptr<Client> client_;
  std::string way_out_;
  std::int64_t sent_;
  std::int64_t delivered_;
};

}  // namespace weir::connectors::kafka
