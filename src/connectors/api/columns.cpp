#include "connectors/api/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/widening.h"

namespace weir::connectors::api {
namespace {

using formats::Evidence;

constexpr std::size_t kMostFields = 2000;
/// The source types of a column that has had only nulls, of one that has had a value, and of one
/// whose type the project gives.
constexpr std::string_view kValueless = "null";
constexpr std::string_view kValued = "json";
constexpr std::string_view kDeclared = "declared";

void NoteValue(const http::JsonNode& value, bool is_cursor, Evidence& seen) {
  using Kind = http::JsonNode::Kind;
  if (value.kind == Kind::kNull) return;
  // As text, a cursor of "10" would come before one of "9".
  const bool may_be_number =
      value.kind == Kind::kNumber || (is_cursor && value.kind == Kind::kString);
  const auto number = may_be_number ? formats::ScanNumber(value.text) : std::nullopt;
  if (number && number->IsPlain()) {
    seen.NoteNumber(value.text, *number);
  } else if (value.kind == Kind::kNumber && formats::ParseNonFinite(value.text)) {
    seen.kinds |= Evidence::kNonFinite;
  } else {
    seen.kinds |= value.kind == Kind::kBoolean ? Evidence::kBoolean : Evidence::kText;
  }
}

void NoteType(const DataType& type, Evidence& seen) {
  int whole = 0;
  if (type.Is(TypeKind::kInt)) {
    seen.kinds |= Evidence::kInt;
    whole = kIntDigits;
  } else if (type.Is(TypeKind::kLong)) {
    seen.kinds |= Evidence::kLong;
    seen.fits_double = false;
    whole = kLongDigits;
  } else if (type.Is(TypeKind::kDecimal)) {
    seen.kinds |= Evidence::kHuge;
    seen.fits_double = false;
    seen.scale = std::max(seen.scale, type.scale());
    whole = type.precision() - type.scale();
  } else if (type.Is(TypeKind::kDouble)) {
    seen.kinds |= Evidence::kNonFinite;  // No DECIMAL holds all that it may have.
  } else {
    seen.kinds |= type.Is(TypeKind::kBoolean) ? Evidence::kBoolean : Evidence::kText;
  }
  seen.whole_digits = std::max(seen.whole_digits, whole);
}

/// The narrowest that holds all that was seen, with every digit.
DataType TypeFor(const Evidence& seen) {
  if (seen.HasOnly(Evidence::kBoolean)) return TypeKind::kBoolean;
  if (!seen.HasOnly(Evidence::kNumber)) return TypeKind::kString;
  if (seen.HasOnly(Evidence::kInt)) return TypeKind::kInt;
  if (seen.HasOnly(Evidence::kInt | Evidence::kLong)) return TypeKind::kLong;
  if (seen.fits_double && seen.Has(Evidence::kFraction | Evidence::kNonFinite))
    return TypeKind::kDouble;
  const int precision = std::max(seen.whole_digits, 1) + seen.scale;
  if (seen.Has(Evidence::kNonFinite) || precision > kMaxDecimalPrecision) return TypeKind::kString;
  return DataType::Decimal(precision, seen.scale);
}

void Infer(SourceColumn& column, Evidence seen) {
  if (seen.kinds == 0) return;
  if (column.source_type != kValueless) NoteType(column.type, seen);
  column.source_type = kValued;
  column.type = TypeFor(seen);
}

std::optional<DataType> DeclaredType(const std::string& name, const Endpoint& endpoint,
                                     const TableRequest& request) {
  if (const auto hint = FindField(endpoint.declared, name)) return endpoint.declared[*hint].type;
  const bool is_cursor = !request.cursor.empty() && EqualsIgnoreCase(name, request.cursor);
  if (is_cursor && endpoint.cursor.type == CursorStyle::Type::kTimestamp)
    return TypeKind::kTimestamp;
  return std::nullopt;
}

SourceColumn NewColumn(const std::string& name) {
  return {.id = name,
          .name = name,
          .type = TypeKind::kString,
          .source_type = std::string(kValueless),
          .is_inferred = true};
}

}  // namespace

void Sightings::Note(const Page& page, const Endpoint& endpoint, const TableRequest& request) {
  for (const Record& record : page.records) {
    for (const auto& [column, value] : record.fields) {
      NoteValue(*value, EqualsIgnoreCase(column, request.cursor), FieldOf(column));
    }
    if (fields_.size() <= kMostFields) continue;
    *this = {};
    throw Error(codes::kLimitExceeded, endpoint.location,
                {.cause = fmt::format("the records of {} have over {} different fields",
                                      endpoint.name, WithThousands(kMostFields)),
                 .remedy = "do not `flatten` an object whose names are data"});
  }
}

void Sightings::Recall(const std::vector<SourceColumn>& columns) {
  for (const SourceColumn& column : columns) {
    Evidence& seen = FieldOf(column.id);
    if (column.source_type == kValued) NoteType(column.type, seen);
  }
}

Evidence& Sightings::FieldOf(const std::string& column) {
  const auto [entry, is_new] = positions_.try_emplace(column, fields_.size());
  if (is_new) fields_.emplace_back().name = column;
  return fields_[entry->second];
}

std::vector<SourceColumn> Sightings::Grow(std::vector<SourceColumn> known, const Endpoint& endpoint,
                                          const TableRequest& request) const {
  std::vector<bool> is_known(fields_.size());
  for (const SourceColumn& column : known) {
    if (positions_.contains(column.id)) is_known[positions_.at(column.id)] = true;
  }
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!is_known[i]) known.push_back(NewColumn(fields_[i].name));
  }
  // An API with no records yet still makes a table.
  std::vector<std::string> named =
      fields_.empty() ? request.primary_keys : std::vector<std::string>();
  if (fields_.empty() && !request.cursor.empty()) named.push_back(request.cursor);
  for (const Field& field : endpoint.declared) named.push_back(field.name);
  for (const std::string& name : named) {
    const auto has_name = [&](const auto& column) { return EqualsIgnoreCase(column.id, name); };
    if (std::ranges::none_of(known, has_name)) known.push_back(NewColumn(name));
  }

  for (SourceColumn& column : known) {
    const std::optional<DataType> declared = DeclaredType(column.id, endpoint, request);
    column.needs_backfill = false;
    column.is_inferred = !declared;
    if (declared) {
      column.type = *declared;
      column.source_type = kDeclared;
    } else if (positions_.contains(column.id)) {
      Infer(column, fields_[positions_.at(column.id)]);
    }
  }
  return known;
}

const SourceColumn* FirstChange(const std::vector<SourceColumn>& known,
                                const std::vector<SourceColumn>& grown) {
  for (std::size_t i = 0; i < grown.size(); ++i) {
    if (i == known.size() || known[i].type != grown[i].type ||
        known[i].source_type != grown[i].source_type) {
      return &grown[i];
    }
  }
  return nullptr;
}

RowMaker::RowMaker(const Reading& reading, const Endpoint& endpoint)
    : reading_(reading), endpoint_(endpoint), texts_(reading.columns.size()) {
  for (const SourceColumn& column : reading.columns)
    positions_.emplace(column.id, positions_.size());
}

void RowMaker::Give(const Record& record, RowSink& sink) {
  using Kind = http::JsonNode::Kind;
  cells_.assign(texts_.size(), {});
  for (const auto& [column, value] : record.fields) {
    const auto position = positions_.find(column);
    if (position == positions_.end() || value->kind == Kind::kNull) continue;
    const std::size_t i = position->second;
    if (cells_[i].kind == Cell::Kind::kText) {
      endpoint_.Refuse(fmt::format("has a record with two values for '{}'", Printable(column)),
                       "list the column in `exclude_columns`, or do not `flatten` into its name");
    }
    cells_[i] = Cell::Text(value->text);
    if (value->kind == Kind::kArray || value->kind == Kind::kObject) {
      texts_[i].clear();
      formats::AppendJson(texts_[i], *value);
      cells_[i].text = texts_[i];
    } else if (reading_.columns[i].type.Is(TypeKind::kTimestamp)) {
      // Many APIs give nanoseconds, for which the whole value would be rescued.
      if (const auto time = ParseIsoInstant(value->text))
        cells_[i].text = texts_[i] = FormatTimestamp(*time);
    }
  }
  for (const std::string& key : reading_.table.keys) {
    if (cells_[positions_.at(key)].kind == Cell::Kind::kText) continue;
    endpoint_.Refuse(fmt::format("has a record with no '{}'", Printable(key)),
                     "name fields that every record has in `primary_keys`");
  }
  sink.Add(Change::kUpsert, cells_, 0);
}

}  // namespace weir::connectors::api
