#pragma once

// PostgreSQL's types and the text of their values. Snapshots and the log both come through here.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/session.h"

namespace weir::connectors::postgres {

/// STRING for a type that Spark lacks.
DataType TypeOf(Oid type, int modifier);

bool HasTimeZone(Oid type);

/// Whether a column that goes from one type to the other with no rewrite keeps its values.
bool KeepsValues(Oid from, Oid to);

/// Splits a line of COPY's text format into `fields`, and undoes its escapes in place. False if it
/// has another number of fields.
bool SplitCopyLine(std::span<char> line, std::span<Cell> fields);

/// Turns what the server prints into what a Cell holds.
class CellDecoder {
 public:
  explicit CellDecoder(const std::vector<SourceColumn>& columns);

  /// Takes a cell for each column. Their text is good until the next call.
  void Decode(std::span<Cell> cells);

 private:
  struct Step {
    std::size_t column = 0;
    TypeKind kind = TypeKind::kNull;
    std::string bytes;
  };
  std::vector<Step> steps_;
};

/// The literal for a cell's text.
std::string CellLiteral(std::string_view text, const DataType& type);

}  // namespace weir::connectors::postgres
