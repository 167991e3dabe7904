#pragma once

// What reading and inference must agree on.

#include <algorithm>
#include <array>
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

/// A sheet's own numbers and dates are not quoted, and are spelled in the standard way.
inline Spelling SpellingOf(const CsvField& field, const CsvLayout::Column& column, Format format) {
  return format == Format::kExcel && !field.quoted ? Spelling() : column.spelling;
}

/// Whether a file's last record seems to sum up the others.
inline bool LooksLikeTotals(const CsvRecord& record) {
  constexpr std::array kLabels = {"total", "totals", "grand total", "sum",
                                  "summe", "gesamt", "totale"};
  const auto first = std::ranges::find_if(
      record.fields, [](const CsvField& field) { return !field.text.empty(); });
  if (first == record.fields.end() || record.fields.size() < 2) return false;
  std::string_view label = Trim(first->text);
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::count(kLabels, ToLower(label)) > 0;
}

/// A number or a date that is spelled as people do, in its standard form; or nothing. A pattern
/// that the options give is the only spelling of dates.
inline std::optional<std::string> Respelled(std::string_view text, const Spelling& spelling,
                                            const ValueSpec& values) {
  if (auto number = Ungrouped(text, spelling)) return number;
  const std::string& pattern =
      text.find(':') == std::string_view::npos ? values.date_format : values.timestamp_format;
  return pattern.empty() ? InIsoOrder(text, spelling.date_order) : std::nullopt;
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
