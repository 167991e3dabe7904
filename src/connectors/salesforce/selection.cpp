#include "connectors/salesforce/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "base/time_parse.h"
#include "formats/values.h"

namespace weir::connectors::salesforce {
namespace {

constexpr std::array kNumberTypes = {"int", "long", "double", "percent", "currency"};
constexpr std::array kLooseTypes = {"anyType", "complexvalue", "json"};
constexpr int kLargestExponent = 400;

/// `1.50E3` as `1500`: with no exponent and no needless zero.
std::string PlainNumber(std::string_view text) {
  const auto number = formats::ScanNumber(text);
  if (!number || std::abs(number->exponent) > kLargestExponent) return std::string(text);
  std::string digits = std::string(number->whole).append(number->fraction);
  const int point = static_cast<int>(number->whole.size()) + number->exponent;
  if (point < 1) digits.insert(0, 1 - point, '0');
  const auto whole = static_cast<std::size_t>(std::max(point, 1));
  if (digits.size() < whole) digits.resize(whole, '0');
  digits.insert(whole, ".");
  digits.erase(digits.find_last_not_of('0') + 1);
  digits.erase(0, std::min(digits.find_first_not_of('0'), whole - 1));
  if (digits.ends_with('.')) digits.pop_back();
  return number->negative && digits != "0" ? "-" + digits : digits;
}

}  // namespace

Selection::Selection(const Reading& reading)
    : object_(ObjectFacts::Of(reading.table)),
      cells_(reading.columns.size()),
      respelt_(reading.columns.size()) {
  for (const SourceColumn& column : reading.columns) {
    fields_.push_back(column.id);
    const bool is_number = std::ranges::count(kNumberTypes, column.source_type) > 0;
    const Form other = column.source_type == "datetime" ? Form::kInstant : Form::kText;
    forms_.push_back(is_number ? Form::kNumber : other);
    if (std::ranges::count(kLooseTypes, column.source_type) > 0) suits_bulk_ = false;
  }
  for (const std::string& field :
       {std::string(kIdField), std::string(kDeletedField), object_.stamp, reading.table.cursor}) {
    if (reading.table.Find(field) != nullptr && PositionOf(field) == fields_.size())
      fields_.push_back(field);
  }
  deleted_ = PositionOf(kDeletedField);
  cursor_ = PositionOf(reading.table.cursor);
}

std::size_t Selection::PositionOf(std::string_view field) const {
  return std::ranges::find(fields_, field) - fields_.begin();
}

std::string Selection::LiveCondition() const {
  return object_.filters_deleted ? fmt::format("{} = false", kDeletedField) : "";
}

std::string Selection::Soql(const std::vector<std::string>& fields,
                            std::vector<std::string> conditions) const {
  std::erase(conditions, "");
  return fmt::format("SELECT {} FROM {}{}{}", Join(fields, ","), object_.name,
                     conditions.empty() ? "" : " WHERE ", Join(conditions, " AND "));
}

bool Selection::IsDeleted(std::span<const Cell> record) const {
  return deleted_ < record.size() && record[deleted_].text == "true";
}

std::optional<Micros> Selection::CursorOf(std::span<const Cell> record) const {
  return cursor_ < record.size() ? ParseSparkTimestamp(record[cursor_].text) : std::nullopt;
}

void Selection::Give(Change change, std::span<const Cell> record, RowSink& sink) {
  constexpr std::string_view kRestZone = "+0000";
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string_view text = record[i].text;
    if (text.empty()) {
      cells_[i] = {};  // Salesforce stores no empty string, and Bulk could not tell one from NULL.
    } else if (forms_[i] == Form::kNumber) {
      cells_[i] = Cell::Text(respelt_[i] = PlainNumber(text));
    } else if (forms_[i] == Form::kInstant && text.ends_with(kRestZone)) {
      cells_[i] = Cell::Text(respelt_[i].assign(text, 0, text.size() - kRestZone.size()) += 'Z');
    } else {
      cells_[i] = Cell::Text(text);
    }
  }
  sink.Add(change, cells_, 0);
}

}  // namespace weir::connectors::salesforce
