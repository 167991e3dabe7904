#pragma once

// What reading and inference must agree on.

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "formats/csv_layout.h"

namespace weir::formats {

/// A row such as `,,,`, which spreadsheets leave behind.
inline bool IsEmptyRow(const CsvRecord& record) {
  return record.fault == CsvRecord::Fault::kNone && record.fields.size() > 1 &&
         std::ranges::all_of(record.fields,
                             [](const CsvField& field) { return field.text.empty(); });
}

/// The header again, as in files that were joined end to end.
inline bool IsRepeatedHeader(const CsvRecord& record, const CsvLayout& layout) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::string_view text = record.text;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text == layout.header && layout.columns.size() > 1;
}

/// The field's text; nothing for NULL. Spaces matter only `as_string`.
inline std::optional<std::string_view> ValueOf(const CsvField& field, const CsvSpec& spec,
                                               bool as_string) {
  std::string_view text = field.text;
  if (text.empty()) {
    if (!field.quoted) return std::nullopt;
    text = spec.empty_value;
  }
  if (!as_string) {
    if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = Trim(text);
    if (text.empty()) return std::nullopt;
  }
  if (text == spec.null_value) return std::nullopt;
  return text;
}

}  // namespace weir::formats
