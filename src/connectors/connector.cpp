#include "connectors/connector.h"

#include <algorithm>

#include "base/text.h"

namespace weir::connectors {

std::string TableId::ToString() const {
  return Printable(schema.empty() || name.empty() ? schema + name : schema + "." + name);
}

const SourceColumn* SourceTable::Find(std::string_view id) const {
  const auto found = std::ranges::find(columns, id, &SourceColumn::id);
  return found == columns.end() ? nullptr : &*found;
}

void Connector::ReadChanges(std::span<Follower> followers) {
  for (Follower& follower : followers) {
    try {
      ReadTableChanges(follower);
    } catch (const Error& error) {
      if (error.Is(codes::kCancelled)) throw;
      follower.error = error;
    }
  }
}

void Connector::ReadTableChanges(Follower& /*follower*/) {
  Require(false, "a connector that describes a table as having changes can read them");
}

void Connector::Lookup(const Reading& /*reading*/,
                       std::span<const std::vector<std::string>> /*keys*/, RowSink& /*sink*/) {
  Require(false, "a connector that leaves values out can look them up");
}

}  // namespace weir::connectors
