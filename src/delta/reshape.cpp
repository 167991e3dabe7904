// Reshape: from the table that a definition describes to Delta's metadata.

#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "delta/change_feed.h"
#include "delta/json.h"
#include "delta/properties.h"
#include "delta/protocol.h"
#include "delta/schema.h"
#include "delta/write.h"

namespace weir::delta {
namespace {

[[noreturn]] void FailInvalid(std::string cause, std::string remedy) {
  throw Error(codes::kInvalidTable, {.cause = std::move(cause), .remedy = std::move(remedy)});
}

[[noreturn]] void FailType(const std::string& path, std::string_view what, std::string remedy) {
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("column '{}' is {}, which a Delta table cannot store",
                                    Printable(path), what),
               .remedy = std::move(remedy)});
}

void CheckFields(const Schema& fields, const std::string& prefix) {
  std::set<std::string> names;
  for (const Field& field : fields) {
    const std::string path = prefix + field.name;
    if (field.name.empty()) FailInvalid("a column or field has an empty name", "name it with AS");
    if (!names.insert(ToLower(field.name)).second) {
      FailInvalid(fmt::format("the table would have two columns called '{}'", Printable(path)),
                  "rename one with AS, or leave it out; names that differ only in case are equal");
    }
    if (field.type.Is(TypeKind::kNull)) {
      FailType(path, "an untyped NULL", "give it a type, as in CAST(NULL AS STRING)");
    }
    if (field.type.IsInterval() || field.type.Is(TypeKind::kCalendarInterval)) {
      FailType(path, "an interval", "cast it to a number or a string");
    }
    if (field.type.Is(TypeKind::kStruct) && field.type.fields().empty()) {
      FailType(path, "a struct with no fields", "give it a field, or leave it out");
    }
    CheckFields(field.type.fields(), path + ".");
  }
}

void CheckColumns(const Metadata& metadata) {
  if (metadata.schema.empty()) FailInvalid("the table has no columns", "select at least one");
  CheckFields(metadata.schema, "");
  if (FindField(metadata.schema, plan::kOriginColumn)) {
    FailInvalid(fmt::format("the column name '{}' is reserved", plan::kOriginColumn),
                "rename the column with AS, or leave it out");
  }
  if (!IsEnabled(metadata, kChangeFeedProperty)) return;
  for (const char* name : {kChangeTypeColumn, kCommitVersionColumn, kCommitTimestampColumn}) {
    if (!FindField(metadata.schema, name)) continue;
    FailInvalid(fmt::format("a table with a change feed cannot have a column called '{}'", name),
                "rename the column with AS, or leave it out with * EXCEPT");
  }
}

/// The partition columns, spelt as the schema spells them.
std::vector<std::string> ResolvePartitionColumns(const TableShape& shape) {
  std::vector<std::string> names;
  std::set<std::size_t> used;
  for (const std::string& name : shape.partition_columns) {
    const auto index = FindField(shape.schema, name);
    const std::string subject = fmt::format("partition column '{}'", Printable(name));
    if (!index) {
      const std::vector<std::string> columns = FieldNames(shape.schema);
      FailInvalid(subject + " is not a column of the table",
                  DidYouMean(name, columns, "partition by some of: " + ListNames(columns)));
    }
    const Field& column = shape.schema[*index];
    if (column.type.IsNested() || column.type.Is(TypeKind::kVariant)) {
      FailInvalid(fmt::format("{} is of type {}", subject, column.type.ToString()),
                  "partition by a column that is not an array, a map, a struct or a VARIANT");
    }
    if (!used.insert(*index).second) FailInvalid(subject + " is listed twice", "list it once");
    names.push_back(column.name);
  }
  if (names.size() == shape.schema.size()) {
    FailInvalid("every column is a partition column, which leaves nothing to store in files",
                "partition by fewer columns");
  }
  return names;
}

/// Live files are named for the mode that they were written in, so it can only go to 'name'.
void KeepColumnMapping(const Snapshot& current, Metadata& next) {
  const ColumnMapping before = MappingOf(current.metadata);
  if (before != ColumnMapping::kNone) {
    next.configuration.try_emplace(kColumnMappingProperty,
                                   current.metadata.configuration.at(kColumnMappingProperty));
  }
  const ColumnMapping after = MappingOf(next);
  if (!current.Exists() || after == before) return;
  if (before == ColumnMapping::kNone && after == ColumnMapping::kName) return;
  throw Error(
      codes::kUnsupported,
      {.cause = fmt::format("'{}' of an existing table cannot change to '{}'",
                            kColumnMappingProperty, next.configuration.at(kColumnMappingProperty)),
       .remedy = before == ColumnMapping::kNone
                     ? "use 'name'"
                     : "remove the property; the table keeps the mode that it has"});
}

/// Gives the fields of a new schema the Delta metadata that ties them to the live files.
class FieldAnnotator {
 public:
  FieldAnnotator(const Metadata& before, const Metadata& after)
      : before_(before),
        maps_(MappingOf(after) != ColumnMapping::kNone),
        was_mapped_(MappingOf(before) != ColumnMapping::kNone),
        widens_(IsEnabled(after, kTypeWideningProperty)),
        last_id_(IntegerProperty(before, kMaxColumnIdProperty, 0)) {}

  Schema Annotate(Schema fields, const Schema& old_fields) {
    for (Field& field : fields) {
      const auto index = FindField(old_fields, field.name);
      const Field* old = index ? &old_fields[*index] : nullptr;
      if (maps_) Map(field, old);
      if (old != nullptr) RecordTypeChanges(field, *old);
      field.type = AnnotateWithin(field.type, old != nullptr ? old->type : DataType());
    }
    return fields;
  }

  [[nodiscard]] std::int64_t last_id() const { return last_id_; }

 private:
  DataType AnnotateWithin(const DataType& type, const DataType& old) {
    if (!type.IsNested()) return type;
    const Schema old_children = old.kind() == type.kind() ? old.fields() : Schema();
    if (type.Is(TypeKind::kStruct)) return type.WithFields(Annotate(type.fields(), old_children));
    Schema children = type.fields();
    for (std::size_t i = 0; i < children.size(); ++i) {
      children[i].type = AnnotateWithin(children[i].type,
                                        old_children.empty() ? DataType() : old_children[i].type);
    }
    return type.WithFields(std::move(children));
  }

  void Map(Field& field, const Field* old) {
    const bool has_id = was_mapped_ && old != nullptr && old->metadata.contains(kColumnIdKey);
    field.metadata[kColumnIdKey] =
        has_id ? old->metadata.at(kColumnIdKey) : std::to_string(++last_id_);
    field.metadata[kPhysicalNameKey] =
        Json::String(old != nullptr ? PhysicalName(before_, *old) : "col-" + NewUuid()).ToString();
  }

  void RecordTypeChanges(Field& field, const Field& old) const {
    Json changes = Json::Array();
    if (const auto entry = old.metadata.find(kTypeChangesKey); entry != old.metadata.end()) {
      changes = Json::Parse(entry->second).value_or(Json::Array());
    }
    if (AddWidenings(old.type, field.type, {}, changes) && !changes.items().empty()) {
      field.metadata[kTypeChangesKey] = changes.ToString();
    }
  }

  /// False for any other change of type: the old files go then, and their history with them.
  bool AddWidenings(const DataType& from, const DataType& to, std::vector<std::string> path,
                    Json& changes) const {
    if (from.IsNested() && from.kind() == to.kind()) {
      if (to.Is(TypeKind::kStruct)) return true;  // Its fields keep their own records.
      bool widened = true;
      path.emplace_back();
      for (std::size_t i = 0; widened && i < to.fields().size(); ++i) {
        path.back() = to.fields()[i].name;
        widened = AddWidenings(from.fields()[i].type, to.fields()[i].type, path, changes);
      }
      return widened;
    }
    if (from == to) return true;
    if (!widens_ || !IsWidening(from, to)) return false;
    Json change = Json::Object();
    change.Add("fromType", Json::String(TypeName(from)));
    change.Add("toType", Json::String(TypeName(to)));
    if (!path.empty()) change.Add("fieldPath", Json::String(Join(path, ".")));
    changes.Push(std::move(change));
    return true;
  }

  const Metadata& before_;
  bool maps_;
  bool was_mapped_;
  bool widens_;
  std::int64_t last_id_;
};

}  // namespace

void Reshape(const Snapshot& current, const TableShape& shape, Commit& commit) {
  CheckWritable(current);
  CheckedProperties properties = CheckProperties(shape.properties);
  Metadata next{.id = current.Exists() ? current.metadata.id : NewUuid(),
                .name = current.metadata.name,
                .description = shape.description,
                .configuration = std::move(properties.configuration),
                .created = current.Exists() ? current.metadata.created : commit.time};
  for (const Field& column : shape.schema) next.schema.push_back(PortableField(column));
  CheckColumns(next);
  next.partition_columns = ResolvePartitionColumns(shape);
  KeepColumnMapping(current, next);

  FieldAnnotator annotator(current.metadata, next);
  next.schema = annotator.Annotate(std::move(next.schema), current.metadata.schema);
  if (MappingOf(next) != ColumnMapping::kNone) {
    next.configuration[kMaxColumnIdProperty] = std::to_string(annotator.last_id());
  }

  Protocol protocol = ProtocolFor(current.protocol, next, std::move(properties.features));
  commit.protocol.reset();
  commit.metadata.reset();
  if (!current.Exists() || protocol != current.protocol) commit.protocol = std::move(protocol);
  if (!current.Exists() || !SameMetadata(next, current.metadata)) commit.metadata = std::move(next);
}

}  // namespace weir::delta
