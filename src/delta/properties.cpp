#include "delta/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/time_parse.h"
#include "delta/protocol.h"

namespace weir::delta {
namespace {

constexpr const char* kFileRetentionProperty = "delta.deletedFileRetentionDuration";
constexpr const char* kLogRetentionProperty = "delta.logRetentionDuration";
constexpr const char* kLogCleanupProperty = "delta.enableExpiredLogCleanup";
constexpr const char* kFileSizeProperty = "delta.targetFileSize";
constexpr const char* kAutoOptimizeProperty = "delta.autoOptimize";
constexpr const char* kAutoCompactProperty = "delta.autoOptimize.autoCompact";
constexpr std::string_view kFeaturePrefix = "delta.feature.";
constexpr Micros kMicrosPerWeek = 7 * kMicrosPerDay;

enum class Accepts : std::uint8_t { kAnything, kWords, kPositive, kCount, kDuration, kSize };

struct Known {
  std::string_view name;
  Accepts accepts = Accepts::kWords;
  std::string_view words = "true false";
  /// False where the property changes no result, and storing it would promise what weir does not
  /// do.
  bool stored = true;
};

constexpr std::array kKnown = {
    // Honoured.
    Known{kAppendOnlyProperty},
    Known{kChangeFeedProperty},
    Known{kDeletionVectorsProperty},
    Known{kTypeWideningProperty},
    Known{kColumnMappingProperty, Accepts::kWords, "none name id"},
    Known{kCheckpointIntervalProperty, Accepts::kPositive},
    Known{kIndexedColumnsProperty, Accepts::kCount},
    Known{kStatisticsColumnsProperty, Accepts::kAnything},
    Known{kFileRetentionProperty, Accepts::kDuration},
    Known{kLogRetentionProperty, Accepts::kDuration},
    Known{kLogCleanupProperty},
    Known{kFileSizeProperty, Accepts::kSize},
    Known{kAutoOptimizeProperty},
    Known{kAutoCompactProperty, Accepts::kWords, "true false auto legacy"},
    // For other programs that maintain the table.
    Known{"delta.autoOptimize.optimizeWrite"},
    Known{"delta.checkpointRetentionDuration", Accepts::kDuration},
    Known{"delta.dataSkippingStringPrefixLength", Accepts::kPositive},
    Known{"delta.isolationLevel", Accepts::kWords, "Serializable WriteSerializable"},
    Known{"delta.parquet.compression.codec", Accepts::kAnything},
    Known{"delta.randomPrefixLength", Accepts::kPositive},
    Known{"delta.randomizeFilePrefixes"},
    Known{"delta.tuneFileSizesForRewrites"},
    // Accepted, and left out.
    Known{.name = "delta.checkpoint.writeStatsAsJson", .stored = false},
    Known{.name = "delta.checkpoint.writeStatsAsStruct", .stored = false},
    Known{.name = "delta.checkpointPolicy", .words = "classic v2", .stored = false},
    Known{.name = "delta.enableRowTracking", .stored = false},
    Known{.name = "delta.minReaderVersion", .accepts = Accepts::kPositive, .stored = false},
    Known{.name = "delta.minWriterVersion", .accepts = Accepts::kPositive, .stored = false},
    Known{.name = kMaxColumnIdProperty, .accepts = Accepts::kCount, .stored = false},
};

/// Features that a definition may ask for, which are listed only if the table uses them.
constexpr std::array<std::string_view, 5> kIdleFeatures = {
    "domainMetadata", "rowTracking", "v2Checkpoint", "variantType", "variantType-preview"};

/// Months and years have no fixed length, and Delta does not take them.
std::optional<Micros> ParseDuration(std::string_view text) {
  const auto interval = ParseUnitInterval(text);
  if (!interval || interval->months != 0 || interval->micros < 0) return std::nullopt;
  return interval->micros;
}

/// Bytes, as Spark spells them: "1048576", "100m" or "1gb".
std::optional<std::int64_t> ParseSize(std::string_view text) {
  constexpr std::string_view kUnits = "kmgt";
  std::string digits = ToLower(Trim(text));
  if (digits.ends_with('b')) digits.pop_back();
  const std::size_t unit = digits.empty() ? std::string_view::npos : kUnits.find(digits.back());
  std::int64_t factor = 1;
  if (unit != std::string_view::npos) {
    factor <<= 10 * (unit + 1);
    digits.pop_back();
  }
  std::int64_t bytes = ParseInteger(Trim(digits)).value_or(0);
  if (bytes <= 0 || __builtin_mul_overflow(bytes, factor, &bytes)) return std::nullopt;
  return bytes;
}

[[noreturn]] void FailValue(std::string_view name, std::string_view value,
                            std::string_view expected) {
  throw Error(codes::kInvalidOption,
              {.cause = fmt::format("table property '{}' cannot be '{}'", name, Printable(value)),
               .remedy = fmt::format("use {}", expected)});
}

std::string CheckInteger(const Known& known, const std::string& value, int least) {
  const auto number = ParseInteger(Trim(value));
  if (!number || *number < least || !std::in_range<int>(*number)) {
    FailValue(known.name, value, fmt::format("a whole number from {}", least));
  }
  return std::to_string(*number);
}

/// The value as it is stored.
std::string CheckValue(const Known& known, const std::string& value) {
  switch (known.accepts) {
    case Accepts::kWords: {
      const std::vector<std::string> words = Split(known.words, ' ');
      for (const std::string& word : words) {
        if (EqualsIgnoreCase(word, Trim(value))) return word;
      }
      FailValue(known.name, value, "one of: " + ListNames(words));
    }
    case Accepts::kPositive:
      return CheckInteger(known, value, 1);
    case Accepts::kCount:
      return CheckInteger(known, value, -1);
    case Accepts::kDuration:
      if (!ParseDuration(value)) FailValue(known.name, value, "a length such as 'interval 7 days'");
      return value;
    case Accepts::kSize:
      if (!ParseSize(value)) FailValue(known.name, value, "a size such as '64mb'");
      return value;
    case Accepts::kAnything:
      break;
  }
  return value;
}

[[noreturn]] void FailUnsupported(const std::string& name) {
  std::vector<std::string> names;
  names.reserve(kKnown.size());
  for (const Known& known : kKnown) names.emplace_back(known.name);
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("weir cannot honour the table property '{}'", Printable(name)),
               .remedy = DidYouMean(name, names, "remove it from the table's properties")});
}

void AddFeature(const std::string& name, const std::string& value, CheckedProperties& checked) {
  const std::string_view asked = std::string_view(name).substr(kFeaturePrefix.size());
  if (!EqualsIgnoreCase(value, "supported") && !EqualsIgnoreCase(value, "enabled")) {
    FailValue(Printable(name), value, "'supported'");
  }
  if (const auto feature = FindWritableFeature(asked)) {
    checked.features.push_back(*feature);
  } else if (std::none_of(kIdleFeatures.begin(), kIdleFeatures.end(),
                          [&](std::string_view idle) { return EqualsIgnoreCase(idle, asked); })) {
    FailUnsupported(name);
  }
}

void AddProperty(const std::string& name, const std::string& value, CheckedProperties& checked) {
  for (const Known& known : kKnown) {
    if (!EqualsIgnoreCase(known.name, name)) continue;
    std::string stored = CheckValue(known, value);
    if (known.stored) checked.configuration[std::string(known.name)] = std::move(stored);
    return;
  }
  const bool switched_off =
      ToLower(name).starts_with("delta.enable") && ParseBoolean(value) == false;
  if (!switched_off) FailUnsupported(name);
}

std::string_view ValueOf(const Metadata& metadata, const char* property) {
  const auto entry = metadata.configuration.find(property);
  return entry == metadata.configuration.end() ? std::string_view() : entry->second;
}

}  // namespace

bool IsEnabled(const Metadata& metadata, const char* property) {
  return ParseBoolean(ValueOf(metadata, property)).value_or(false);
}

std::int64_t IntegerProperty(const Metadata& metadata, const char* property,
                             std::int64_t otherwise) {
  return ParseInteger(ValueOf(metadata, property)).value_or(otherwise);
}

ColumnMapping MappingOf(const Metadata& metadata) {
  const std::string_view mode = ValueOf(metadata, kColumnMappingProperty);
  if (EqualsIgnoreCase(mode, "name")) return ColumnMapping::kName;
  return EqualsIgnoreCase(mode, "id") ? ColumnMapping::kId : ColumnMapping::kNone;
}

Micros DeletedFileRetention(const Metadata& metadata) {
  return ParseDuration(ValueOf(metadata, kFileRetentionProperty)).value_or(kMicrosPerWeek);
}

std::optional<Micros> LogRetention(const Metadata& metadata) {
  if (ParseBoolean(ValueOf(metadata, kLogCleanupProperty)) == false) return std::nullopt;
  return ParseDuration(ValueOf(metadata, kLogRetentionProperty)).value_or(30 * kMicrosPerDay);
}

std::optional<std::int64_t> TargetFileSize(const Metadata& metadata) {
  return ParseSize(ValueOf(metadata, kFileSizeProperty));
}

bool AllowsAutoCompaction(const Metadata& metadata) {
  const std::string_view own = ValueOf(metadata, kAutoCompactProperty);
  return ParseBoolean(own.empty() ? ValueOf(metadata, kAutoOptimizeProperty) : own) != false;
}

CheckedProperties CheckProperties(const Properties& properties) {
  CheckedProperties checked;
  for (const auto& [name, value] : properties) {
    const std::string lower = ToLower(name);
    if (lower.starts_with(kFeaturePrefix)) {
      AddFeature(name, value, checked);
    } else if (lower.starts_with("delta.")) {
      AddProperty(name, value, checked);
    } else {
      checked.configuration[name] = value;
    }
  }
  return checked;
}

}  // namespace weir::delta
