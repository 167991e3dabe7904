#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "connectors/api/api.h"
#include "connectors/connector.h"
#include "connectors/kafka/kafka_connector.h"
#include "connectors/postgres/postgres.h"
#include "connectors/salesforce/salesforce.h"
#include "connectors/sqlserver/sqlserver.h"

namespace weir::connectors {
namespace {

using Opener = std::unique_ptr<Connector> (*)(const SourceRequest&);

const std::map<std::string, Opener>& Openers() {
  static const std::map<std::string, Opener> kOpeners = {
      // One line for each type.
      {"postgresql", postgres::Open},       {"sqlserver", sqlserver::Open},
      {"kafka", kafka::OpenKafkaConnector}, {"http", OpenHttpApi},
      {"salesforce", OpenSalesforce},
  };
  return kOpeners;
}

}  // namespace

std::unique_ptr<Connector> OpenConnector(const SourceRequest& request) {
  return Openers().at(request.connection.type)(request);
}

std::vector<std::string> ConnectionTypes() {
  std::vector<std::string> types;
  for (const auto& [type, opener] : Openers()) types.push_back(type);
  return types;
}

}  // namespace weir::connectors
