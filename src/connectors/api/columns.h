#pragma once

// The fields of records as columns, whose types follow from their values.

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "connectors/api/page.h"
#include "formats/evidence.h"

namespace weir::connectors::api {

/// What the records so far have shown.
class Sightings {
 public:
  /// Throws kLimitExceeded if there are too many fields.
  void Note(const Page& page, const Endpoint& endpoint, const TableRequest& request);
  /// Takes `columns` as seen, with any values that their types can hold.
  void Recall(const std::vector<SourceColumn>& columns);

  /// `known`, widened to hold all that was seen, and then the fields that it lacks.
  [[nodiscard]] std::vector<SourceColumn> Grow(std::vector<SourceColumn> known,
                                               const Endpoint& endpoint,
                                               const TableRequest& request) const;

 private:
  formats::Evidence& FieldOf(const std::string& column);

  std::vector<formats::Evidence> fields_;
  std::unordered_map<std::string, std::size_t> positions_;
};

/// The first of `grown` that is new or of another type than in `known`. Null if there is none.
const SourceColumn* FirstChange(const std::vector<SourceColumn>& known,
                                const std::vector<SourceColumn>& grown);

/// Gives records to a sink, as a Reading wants them.
class RowMaker {
 public:
  RowMaker(const Reading& reading, const Endpoint& endpoint);

  /// Throws kSourceRefused for a record that lacks a key.
  void Give(const Record& record, RowSink& sink);

 private:
  const Reading& reading_;
  const Endpoint& endpoint_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<Cell> cells_;
  std::vector<std::string> texts_;
};

}  // namespace weir::connectors::api
