#include "delta/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "base/text.h"
#include "delta/json.h"
#include "delta/properties.h"
#include "delta/schema.h"
#include "delta/values.h"

namespace weir::delta {
namespace {

constexpr std::int64_t kDefaultIndexedColumns = 32;
constexpr int kStringPrefixCharacters = 32;
constexpr std::string_view kLastAscii = "\x7F";
constexpr std::string_view kLastCharacter = "\xF4\x8F\xBF\xBF";

enum class Side : std::uint8_t { kMin, kMax };

Json StringBound(std::string_view text, Side side) {
  if (!IsUtf8(text)) return {};
  std::size_t size = 0;
  for (int count = 0; count < kStringPrefixCharacters && size < text.size(); ++count) {
    size += Utf8CharLength(text.substr(size));
  }
  std::string prefix(text.substr(0, size));
  const std::string_view rest = text.substr(size);
  if (side == Side::kMin || rest.empty()) return Json::String(std::move(prefix));
  // A prefix sorts before the whole text, so it needs an ending that sorts after the rest.
  for (const std::string_view ending : {kLastAscii, kLastCharacter}) {
    if (rest < ending) return Json::String(prefix.append(ending));
  }
  return {};
}

/// Delta keeps milliseconds. Not every reader allows for a maximum that was cut, so it goes up.
Json TimestampBound(const Value& value, const DataType& type, Side side) {
  if (!HasPlainYear(value, type)) return {};
  const std::string zone = type.Is(TypeKind::kTimestamp) ? "Z" : "";
  const Value bound{value.AsInt() + (side == Side::kMax ? kMicrosPerMilli - 1 : 0)};
  // The last instant of 9999, a common stand-in for "never", has no millisecond after it.
  if (!HasPlainYear(bound, type)) return Json::String(FormatIsoTimestamp(value.AsInt(), 6) + zone);
  return Json::String(FormatIsoTimestamp(bound.AsInt(), 3) + zone);
}

/// Null where there is no bound that every reader would understand.
Json Bound(const Value& value, const DataType& type, Side side) {
  if (type.Is(TypeKind::kBoolean)) return Json::Boolean(side == Side::kMax);
  if (value.IsNull()) return {};
  if (type.IsFloating()) {
    // A float is printed as the double that it equals, which is right in either width.
    return std::isfinite(value.AsDouble()) ? Json::Verbatim(FormatDouble(value.AsDouble()))
                                           : Json();
  }
  if (type.IsNumeric()) return Json::Verbatim(FormatValue(value, type));
  if (type.IsTimestamp()) return TimestampBound(value, type, side);
  if (type.Is(TypeKind::kString)) return StringBound(value.AsString(), side);
  if (type.Is(TypeKind::kDate) && HasPlainYear(value, type)) {
    return Json::String(FormatDate(value.AsInt()));
  }
  return {};
}

/// The three sections of the statistics, for a field or for a struct of fields.
struct Sections {
  Json min;
  Json max;
  Json nulls;
};

void AddIfKnown(Json& object, std::string_view key, Json value) {
  if (value.IsNull()) return;
  if (object.IsNull()) object = Json::Object();
  object.Add(key, std::move(value));
}

/// Walks the schema over the columns that the table's properties ask statistics for.
class SectionWriter {
 public:
  SectionWriter(const Metadata& metadata, const engine::WrittenFile& file)
      : metadata_(metadata),
        rows_(file.rows),
        remaining_(IntegerProperty(metadata, kIndexedColumnsProperty, kDefaultIndexedColumns)) {
    for (const engine::ColumnStatistics& column : file.statistics) known_[column.path] = &column;
    if (remaining_ < 0) remaining_ = std::numeric_limits<std::int64_t>::max();
    const auto listed = metadata.configuration.find(kStatisticsColumnsProperty);
    if (listed == metadata.configuration.end()) return;
    remaining_ = 0;
    for (std::string name : Split(ToLower(listed->second), ',')) {
      std::erase(name, '`');
      listed_.push_back(std::string(Trim(name)) + ".");
    }
  }

  /// `prefix` is the lower-case names of the enclosing fields, each followed by a dot.
  Sections OfFields(const Schema& fields, const std::string& prefix) {
    Sections all;
    for (const Field& field : fields) {
      if (path_.empty() && IsPartitionColumn(metadata_, field)) continue;
      path_.push_back(PhysicalName(metadata_, field));
      const std::string name = prefix + ToLower(field.name) + ".";
      Sections one =
          field.type.Is(TypeKind::kStruct) ? OfFields(field.type.fields(), name) : OfLeaf(name);
      AddIfKnown(all.min, path_.back(), std::move(one.min));
      AddIfKnown(all.max, path_.back(), std::move(one.max));
      AddIfKnown(all.nulls, path_.back(), std::move(one.nulls));
      path_.pop_back();
    }
    return all;
  }

  /// Whether a column that readers expect bounds for has values and no bounds.
  [[nodiscard]] bool lacks_bounds() const { return lacks_bounds_; }

 private:
  Sections OfLeaf(const std::string& name) {
    const bool wanted = remaining_-- > 0 ||
                        std::any_of(listed_.begin(), listed_.end(),
                                    [&](const auto& listed) { return name.starts_with(listed); });
    const auto entry = known_.find(path_);
    if (!wanted || entry == known_.end()) return {};
    const engine::ColumnStatistics& column = *entry->second;
    Sections sections{.min = Bound(column.min, column.type, Side::kMin),
                      .max = Bound(column.max, column.type, Side::kMax)};
    if (sections.min.IsNull() || sections.max.IsNull()) {
      sections = {};
      const bool has_values = column.null_count != rows_;
      const bool is_bytes = column.type.Is(TypeKind::kBinary) || column.type.Is(TypeKind::kVariant);
      if (has_values && path_.size() == 1 && !is_bytes) lacks_bounds_ = true;
    }
    if (column.null_count) sections.nulls = Json::Integer(*column.null_count);
    return sections;
  }

  const Metadata& metadata_;
  std::int64_t rows_;
  bool lacks_bounds_ = false;
  std::map<std::vector<std::string>, const engine::ColumnStatistics*> known_;
  std::int64_t remaining_;
  std::vector<std::string> listed_;
  std::vector<std::string> path_;  ///< Physical names, down to the field at hand.
};

/// False if either is NULL, which stands for "unknown" or "open", and for what is not compared:
/// writers disagree on where NaN belongs among floating-point bounds.
bool IsBelow(const Value& a, const Value& b) {
  if (a.data.index() != b.data.index()) return false;
  if (std::holds_alternative<bool>(a.data)) return !a.AsBool() && b.AsBool();
  if (std::holds_alternative<std::int64_t>(a.data)) return a.AsInt() < b.AsInt();
  if (std::holds_alternative<Int128>(a.data)) return a.AsDecimal() < b.AsDecimal();
  return std::holds_alternative<std::string>(a.data) && a.AsString() < b.AsString();
}

/// A bound from any writer's statistics, loosened by what writers are known to cut off.
Value ReadBound(const Json& json, const DataType& type, Side side) {
  // Some writers pass a decimal through a double, which is exact only this far.
  constexpr int kExactDigits = std::numeric_limits<double>::digits10;
  const bool inexact = type.Is(TypeKind::kDecimal) && type.precision() > kExactDigits;
  if (json.IsNull() || inexact || type.Is(TypeKind::kBinary)) return {};
  Value bound = ParseValue(json.text(), type).value_or(Value());
  if (bound.IsNull() || side == Side::kMin) return bound;
  if (type.IsTimestamp()) return Value{bound.AsInt() + kMicrosPerMilli};
  if (type.Is(TypeKind::kString)) return Value{bound.AsString() + '\xFF'};
  return bound;
}

/// One range, tied to where a file says what it holds.
struct RangeTest {
  const ColumnRange* range = nullptr;
  Field stored;

  [[nodiscard]] bool Overlaps(const Value& min, const Value& max) const {
    return range->wants_values && !IsBelow(max, range->min) && !IsBelow(range->max, min);
  }

  [[nodiscard]] bool AdmitsValue(const Value& value) const {
    return value.IsNull() ? range->wants_null : Overlaps(value, value);
  }

  [[nodiscard]] bool AdmitsStatistics(const Json& statistics) const {
    const auto nulls = statistics["nullCount"][stored.name].AsInteger();
    if (range->wants_null && nulls != 0) return true;
    if (nulls && nulls == statistics["numRecords"].AsInteger()) return false;
    return Overlaps(ReadBound(statistics["minValues"][stored.name], stored.type, Side::kMin),
                    ReadBound(statistics["maxValues"][stored.name], stored.type, Side::kMax));
  }
};

}  // namespace

std::string SerializeStatistics(const Metadata& metadata, const engine::WrittenFile& file) {
  SectionWriter writer(metadata, file);
  Sections sections = writer.OfFields(metadata.schema, "");
  // Where only some columns have bounds, deltalake takes the others to match no filter.
  if (writer.lacks_bounds()) sections.min = sections.max = {};
  Json statistics = Json::Object();
  statistics.Add("numRecords", Json::Integer(file.rows));
  AddIfKnown(statistics, "minValues", std::move(sections.min));
  AddIfKnown(statistics, "maxValues", std::move(sections.max));
  AddIfKnown(statistics, "nullCount", std::move(sections.nulls));
  return statistics.ToString();
}

std::vector<DataFile> FilesThatMayMatch(const Snapshot& snapshot,
                                        const std::vector<ColumnRange>& ranges) {
  const Metadata& metadata = snapshot.metadata;
  std::vector<RangeTest> on_partitions;
  std::vector<RangeTest> on_statistics;
  for (const ColumnRange& range : ranges) {
    const std::size_t index =
        FindField(metadata.schema, range.column).value_or(metadata.schema.size());
    Require(index < metadata.schema.size(), "a range is over a column of the table");
    const Field& column = metadata.schema[index];
    if (column.type.IsNested() || column.type.Is(TypeKind::kVariant)) continue;
    (IsPartitionColumn(metadata, column) ? on_partitions : on_statistics)
        .push_back({.range = &range, .stored = PhysicalField(metadata, column)});
  }
  const auto may_match = [&](const DataFile& file) {
    for (const RangeTest& test : on_partitions) {
      if (!test.AdmitsValue(PartitionValue(snapshot.root, file, test.stored))) return false;
    }
    if (on_statistics.empty()) return true;
    const Json statistics = Json::Parse(file.statistics).value_or(Json());
    return std::all_of(on_statistics.begin(), on_statistics.end(),
                       [&](const RangeTest& test) { return test.AdmitsStatistics(statistics); });
  };
  std::vector<DataFile> files;
  std::copy_if(snapshot.files.begin(), snapshot.files.end(), std::back_inserter(files), may_match);
  return files;
}

}  // namespace weir::delta
