#pragma once

// A connection of the type `kafka`. Its tables are streaming tables over read_kafka, so the driver
// of table sources has no part in them.

#include <memory>

#include "connectors/connector.h"

namespace weir::connectors::kafka {

/// The option of read_kafka by which such a table names its connection.
inline constexpr const char* kConnectionOption = "weir.connection";

/// What the connection says, as options of read_kafka. Throws kInvalidProject, kInvalidOption or
/// kUnknownSecret.
Options ConnectionOptions(const Connection& connection);

/// Takes those of a table's `kafka_options` that say what to read, and gives them as options of
/// read_kafka. `reader` has the options of `table`.
Options TakeTopicOptions(formats::OptionReader& reader, const TableRequest& table);

/// It can only Test.
std::unique_ptr<Connector> OpenKafkaConnector(const SourceRequest& request);

}  // namespace weir::connectors::kafka
