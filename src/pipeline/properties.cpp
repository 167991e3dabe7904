#include "pipeline/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace weir::pipeline {
namespace {

[[noreturn]] void BadValue(const Option& property, const char* expected) {
  throw Error(
      codes::kInvalidOption, property.location,
      {.cause = fmt::format("'{}' is not a value for {}", Printable(property.value), property.name),
       .remedy = fmt::format("write {}", expected)});
}

bool Flag(const Option& property) {
  if (const auto flag = ParseBoolean(Trim(property.value))) return *flag;
  BadValue(property, "true or false");
}

double Fraction(const Option& property) {
  const std::string_view text = Trim(property.value);
  double fraction = -1;
  if (std::from_chars(text.begin(), text.end(), fraction).ptr == text.end() && fraction >= 0 &&
      fraction <= 1)
    return fraction;
  BadValue(property, "a number from 0 to 1");
}

Micros Seconds(const Option& property) {
  const std::int64_t seconds = ParseInteger(Trim(property.value)).value_or(-1);
  if (seconds < 0) BadValue(property, "a whole number of seconds");
  return std::min<std::int64_t>(seconds, std::int64_t{1} << 40) * kMicrosPerSecond;
}

bool FailsOnTie(const Option& property) {
  const std::string value = ToLower(Trim(property.value));
  if (value != "warn" && value != "fail") BadValue(property, "warn or fail");
  return value == "fail";
}

using Setter = void (*)(TableProperties&, const Option&);

const std::map<std::string, Setter>& Setters() {
  static const std::map<std::string, Setter> kSetters = {
      {"weir.quarantine", [](auto& table, auto& option) { table.keeps_quarantine = Flag(option); }},
      {"weir.freshness",
       [](auto& table, auto& option) { table.freshness = ParseDuration(option); }},
      {"weir.renamedColumns", [](auto& table, auto& option) { table.renamed_columns = option; }},
      {"weir.droppedColumns", [](auto& table, auto& option) { table.dropped_columns = option; }},
      {"weir.cdc.onTie",
       [](auto& table, auto& option) { table.fails_on_tie = FailsOnTie(option); }},
      {"weir.snapshot.maxDeleteFraction",
       [](auto& table, auto& option) { table.max_delete_fraction = Fraction(option); }},
      {"pipelines.cdc.tombstoneGCThresholdInSeconds",
       [](auto& table, auto& option) { table.tombstone_lifetime = Seconds(option); }},
      {"pipelines.reset.allowed",
       [](auto& table, auto& option) { table.reset_allowed = Flag(option); }},
      {"pipelines.pipelineId",
       [](auto& table, auto& option) { table.claimed_owner = option.value; }},
  };
  return kSetters;
}

void Apply(const Option& property, TableProperties& table) {
  table.all[property.name] = property.value;
  std::vector<std::string> known;
  for (const auto& [name, set] : Setters()) {
    if (EqualsIgnoreCase(name, property.name)) return set(table, property);
    if (name.starts_with("weir.")) known.push_back(name);
  }
  if (!ToLower(property.name).starts_with("weir.")) return;
  throw Error(codes::kInvalidOption, property.location,
              {.cause = fmt::format("weir has no property '{}'", Printable(property.name)),
               .remedy = DidYouMean(property.name, known, "it has " + Join(known, ", "))});
}

}  // namespace

Micros ParseDuration(const Option& setting, bool may_be_zero) {
  constexpr std::array<std::pair<std::string_view, Micros>, 5> kUnits = {{
      {"seconds", kMicrosPerSecond},
      {"minutes", kMicrosPerMinute},
      {"hours", kMicrosPerHour},
      {"days", kMicrosPerDay},
      {"weeks", 7 * kMicrosPerDay},
  }};
  const std::string lower = ToLower(setting.value);
  std::string_view text = Trim(lower);
  if (text.starts_with("interval ")) text = Trim(text.substr(text.find(' ')));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::int64_t amount = ParseInteger(text.substr(0, digits)).value_or(-1);
  const std::string_view unit = Trim(text.substr(digits));
  for (const auto& [name, size] : kUnits) {
    if (amount >= (may_be_zero ? 0 : 1) && amount <= 10'000'000 && !unit.empty() &&
        name.starts_with(unit)) {
      return amount * size;
    }
  }
  BadValue(setting, "a length of time, such as '30 minutes' or '1 day'");
}

TableProperties ReadProperties(const Options& defaults, const Options& own) {
  TableProperties table;
  for (const Option& property : defaults) Apply(property, table);
  for (const Option& property : own) Apply(property, table);
  return table;
}

}  // namespace weir::pipeline
