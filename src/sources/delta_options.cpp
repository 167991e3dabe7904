#include "sources/delta_options.h"

#include <fmt/format.h>

#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/time_parse.h"

namespace weir::sources {
namespace {

[[noreturn]] void Fail(const Option& option, std::string_view problem, std::string remedy) {
  throw Error(codes::kInvalidOption, option.location,
              {.cause = fmt::format("option '{}' {}", Printable(option.name), problem),
               .remedy = std::move(remedy)});
}

[[noreturn]] void FailValue(const Option& option, std::string_view expected) {
  Fail(option, fmt::format("cannot be '{}'", Printable(option.value)),
       fmt::format("use {}", expected));
}

template <bool DeltaOptions::* kFlag>
void SetFlag(const Option& option, DeltaOptions& options) {
  const auto value = ParseBoolean(option.value);
  if (!value) FailValue(option, "true or false");
  options.*kFlag = *value;
}

void CheckUnset(const Option& option, const HistoryPoint& point) {
  if (point.IsSet()) Fail(option, "gives a place in history twice", "give a version or a time");
}

template <HistoryPoint DeltaOptions::* kPoint>
void SetVersion(const Option& option, DeltaOptions& options) {
  HistoryPoint& point = options.*kPoint;
  CheckUnset(option, point);
  point.latest = &point == &options.start && EqualsIgnoreCase(option.value, "latest");
  point.version = ParseInteger(option.value);
  if (!point.latest && point.version < 0) FailValue(option, "a version number, from 0");
}

template <HistoryPoint DeltaOptions::* kPoint>
void SetTime(const Option& option, DeltaOptions& options) {
  HistoryPoint& point = options.*kPoint;
  CheckUnset(option, point);
  point.time = ParseSparkTimestamp(option.value);
  if (!point.time) FailValue(option, "a time such as '2026-03-05 10:00:00'");
}

void LimitFiles(const Option& option, DeltaOptions& options) { options.limit.SetFiles(option); }
void LimitBytes(const Option& option, DeltaOptions& options) { options.limit.SetBytes(option); }

void Ignore(const Option& /*option*/, DeltaOptions& /*options*/) {}

void RequireTrue(const Option& option, DeltaOptions& /*options*/) {
  if (ParseBoolean(option.value) == true) return;
  Fail(option, "can only be true", "remove it; a stream never passes over missing data");
}

enum class Scope : std::uint8_t { kAny, kSnapshot, kStreamOrFeed, kBatchFeed };

struct Known {
  std::string_view name;
  Scope scope;
  void (*apply)(const Option&, DeltaOptions&);
};

constexpr std::array<Known, 17> kKnown = {{
    {"versionAsOf", Scope::kSnapshot, SetVersion<&DeltaOptions::as_of>},
    {"timestampAsOf", Scope::kSnapshot, SetTime<&DeltaOptions::as_of>},
    {"startingVersion", Scope::kStreamOrFeed, SetVersion<&DeltaOptions::start>},
    {"startingTimestamp", Scope::kStreamOrFeed, SetTime<&DeltaOptions::start>},
    {"endingVersion", Scope::kBatchFeed, SetVersion<&DeltaOptions::end>},
    {"endingTimestamp", Scope::kBatchFeed, SetTime<&DeltaOptions::end>},
    {"readChangeFeed", Scope::kAny, SetFlag<&DeltaOptions::change_feed>},
    {"readChangeData", Scope::kAny, SetFlag<&DeltaOptions::change_feed>},
    {"skipChangeCommits", Scope::kAny, SetFlag<&DeltaOptions::skip_change_commits>},
    {"ignoreDeletes", Scope::kAny, SetFlag<&DeltaOptions::ignore_deletes>},
    {"ignoreChanges", Scope::kAny, SetFlag<&DeltaOptions::ignore_changes>},
    {"failOnDataLoss", Scope::kAny, RequireTrue},
    {"maxFilesPerTrigger", Scope::kAny, LimitFiles},
    {"maxBytesPerTrigger", Scope::kAny, LimitBytes},
    {"withEventTimeOrder", Scope::kAny, Ignore},
    {"schemaTrackingLocation", Scope::kAny, Ignore},
    {"mergeSchema", Scope::kAny, Ignore},
}};

const Known& FindKnown(const Option& option) {
  std::vector<std::string> names;
  for (const Known& known : kKnown) {
    if (EqualsIgnoreCase(known.name, option.name)) return known;
    names.emplace_back(known.name);
  }
  Fail(option, "is not an option for reading a Delta table",
       DidYouMean(option.name, names, "use one of: " + ListNames(names)));
}

void CheckScope(const Option& option, const DeltaOptions& parsed, bool stream) {
  const Scope scope = FindKnown(option).scope;
  if (scope == Scope::kSnapshot && (stream || parsed.change_feed)) {
    Fail(option, "does not apply to a stream or a change feed",
         "use startingVersion or startingTimestamp");
  }
  if (scope == Scope::kStreamOrFeed && !stream && !parsed.change_feed) {
    Fail(option, "applies only to a stream or a change feed",
         "read with STREAM, add readChangeFeed, or use versionAsOf");
  }
  if (scope == Scope::kBatchFeed && (stream || !parsed.change_feed)) {
    Fail(option, "applies only to a batch read of a change feed", "remove it");
  }
}

}  // namespace

DeltaOptions ParseDeltaOptions(const Options& options, bool stream) {
  DeltaOptions parsed;
  std::set<std::string_view> seen;
  for (const Option& option : options) {
    const Known& known = FindKnown(option);
    if (!seen.insert(known.name).second) Fail(option, "is given twice", "keep one");
    known.apply(option, parsed);
  }
  for (const Option& option : options) CheckScope(option, parsed, stream);
  if (!parsed.change_feed) return parsed;
  if (parsed.skip_change_commits) {
    throw Error(codes::kInvalidOption,
                {.cause = "skipChangeCommits would skip the changes that readChangeFeed reads",
                 .remedy = "remove one of the two"});
  }
  if (!stream && !parsed.start.version && !parsed.start.time) {
    throw Error(codes::kInvalidOption,
                {.cause = "a batch read of a change feed needs a place to start",
                 .remedy = "give a number as startingVersion, or give startingTimestamp"});
  }
  return parsed;
}

Options WithTimesIn(const TimeZone& zone, Options options) {
  for (Option& option : options) {
    if (ToLower(option.name).find("timestamp") == std::string::npos) continue;
    const std::optional<Micros> time = ParseSparkTimestampIn(option.value, zone);
    if (time && time != ParseSparkTimestamp(option.value)) option.value = FormatTimestamp(*time);
  }
  return options;
}

}  // namespace weir::sources
