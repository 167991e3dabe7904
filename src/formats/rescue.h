#pragma once

// What readers keep of the input that did not become values.

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace weir::formats {

/// A record that gave no row, or the values that a row could not hold.
struct Reject {
  bool malformed = false;
  std::string file;       ///< As FileUri gives it.
  std::int64_t line = 0;  ///< 0 in a file that has no lines.
  std::string text;       ///< The record, which may not be UTF-8; or as RescuedJson gives it.
  std::string reason;     ///< Why it is malformed.
};

/// The values of one row that did not fit: each a column's name and JSON.
using RescuedValues = std::vector<std::pair<std::string, std::string>>;

/// What a reader met.
struct Tally {
  std::int64_t records = 0;    ///< Malformed ones too.
  std::int64_t rescued = 0;    ///< Rows with a rescued value.
  std::int64_t malformed = 0;  ///< Records that gave no row.
  std::map<std::string, std::int64_t> rescued_by_column;
  std::vector<Reject> rejects;

  void CountRescued(const RescuedValues& values);
};

/// The text of the rescued column.
std::string RescuedJson(const RescuedValues& values, const std::string& file_uri);

}  // namespace weir::formats
