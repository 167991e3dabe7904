#pragma once

// SQL Server's types, and how names and values are spelt on the way to it and back.
//
// A column's `source_type` is its system type, such as `nvarchar(50)`; its `memo` is its collation.
// The server turns all but numbers and bytes into Unicode text, so no driver's formats or code
// pages matter, and it turns such text back into the column's own type to compare it.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/connector.h"
#include "connectors/odbc/session.h"

namespace weir::connectors::sqlserver {

std::string Identifier(std::string_view name);
std::string Literal(std::string_view text);

/// Sets `source_type` and `type`, or else `unreadable`, from a row of sys.columns.
void SetType(SourceColumn& column, const std::string& name, std::int64_t bytes,
             std::int64_t precision, std::int64_t scale);

enum class Family : std::uint8_t {
  kBit,
  kInteger,
  kExact,
  kFloating,
  kMoment,  ///< It has a date.
  kTime,
  kText,
  kBytes,
  kRowVersion,
  kOrdered,    ///< Others that are read as text, which gives the value back.
  kUnordered,  ///< Those that cannot be compared, or not through their text.
};

Family FamilyOf(const SourceColumn& column);

/// Its values have a seventh digit after the second, which a TIMESTAMP loses.
bool IsFinerThanTimestamp(const SourceColumn& column);

/// It is a char or a varchar, which is kept in its collation's code page.
bool IsNarrowText(const SourceColumn& column);

/// Whether ALTER COLUMN from the one type to the other leaves every value as it was.
bool KeepsValues(const SourceColumn& before, const SourceColumn& after);

/// The expression that reads `column`, which the query knows as `reference`.
std::string Selected(const SourceColumn& column, const std::string& reference);

/// Adds a value as Selected gave it to the query's parameters, and returns the expression that
/// stands for it, with the column's type and collation. Requires that the family is ordered.
std::string Bound(const SourceColumn& column, std::string_view value, odbc::Query& query);

/// The instant of a moment as Selected gave it. One without an offset is taken to be in UTC.
Micros TimeOf(std::string_view text);

/// Turns values as Selected gave them into the cells of their columns' types.
class CellMaker {
 public:
  explicit CellMaker(std::span<const SourceColumn> columns);

  /// Takes the first value for each column. The cells are valid until the next call, and for no
  /// longer than `row`.
  std::span<const Cell> Make(odbc::Row row);

 private:
  enum class Step : std::uint8_t { kNone, kBoolean, kTimestamp, kHex };

  std::vector<Step> steps_;
  std::vector<std::string> texts_;
  std::vector<Cell> cells_;
};

}  // namespace weir::connectors::sqlserver
