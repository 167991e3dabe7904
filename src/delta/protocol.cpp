#include "delta/protocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "delta/action_json.h"
#include "delta/properties.h"

namespace weir::delta {
namespace {

struct Feature {
  std::string_view name;
  /// The lowest versions that have it. Those below the feature versions have it without saying so.
  int reader = kFeatureReaderVersion;
  int writer = kFeatureWriterVersion;
  bool writable = true;
};

/// All that weir reads. A shredded VARIANT, or a constraint, is refused where it is met.
constexpr std::array kFeatures = {
    Feature{"appendOnly", 1, 2},
    Feature{"invariants", 1, 2},
    Feature{"checkConstraints", 1, 3},
    Feature{"changeDataFeed", 1, 4},
    Feature{"generatedColumns", 1, 4},
    Feature{"columnMapping", 2, 5},
    Feature{"identityColumns", 1, 6},
    Feature{"deletionVectors"},
    Feature{"timestampNtz"},
    Feature{"typeWidening"},
    Feature{"vacuumProtocolCheck"},
    Feature{"variantType"},
    Feature{.name = "typeWidening-preview", .writable = false},
    Feature{.name = "v2Checkpoint", .writable = false},
    Feature{.name = "variantShredding", .writable = false},
    Feature{.name = "variantShredding-preview", .writable = false},
    Feature{.name = "variantType-preview", .writable = false},
};

const Feature* FindFeature(std::string_view name) {
  for (const Feature& feature : kFeatures) {
    if (EqualsIgnoreCase(feature.name, name)) return &feature;
  }
  return nullptr;
}

std::set<std::string> FeaturesOf(const Protocol& protocol) {
  std::set<std::string> names(protocol.writer_features.begin(), protocol.writer_features.end());
  if (protocol.min_writer >= kFeatureWriterVersion) return names;
  for (const Feature& feature : kFeatures) {
    if (feature.reader <= protocol.min_reader && feature.writer <= protocol.min_writer) {
      names.emplace(feature.name);
    }
  }
  return names;
}

void AddUsedFeatures(const Metadata& metadata, std::vector<std::string>& names) {
  if (IsEnabled(metadata, kAppendOnlyProperty)) names.emplace_back("appendOnly");
  if (IsEnabled(metadata, kChangeFeedProperty)) names.emplace_back("changeDataFeed");
  if (IsEnabled(metadata, kDeletionVectorsProperty)) names.emplace_back("deletionVectors");
  if (IsEnabled(metadata, kTypeWideningProperty)) names.emplace_back("typeWidening");
  if (MappingOf(metadata) != ColumnMapping::kNone) names.emplace_back("columnMapping");
  for (const Field& column : metadata.schema) {
    if (column.type.Contains(TypeKind::kTimestampNtz)) names.emplace_back("timestampNtz");
    if (column.type.Contains(TypeKind::kVariant)) names.emplace_back("variantType");
    if (!column.nullable) names.emplace_back("invariants");
  }
}

[[noreturn]] void FailUnreadable(const std::string& root, const std::string& what) {
  throw Error(codes::kUnsupported, Location::InFile(root),
              {.cause = fmt::format("this Delta table needs {}, which weir cannot read", what),
               .remedy = "have its writer drop that feature, or read a copy made without it"});
}

[[noreturn]] void FailUnwritable(const std::string& root, const std::string& what) {
  throw Error(codes::kUnsupported, Location::InFile(root),
              {.cause = fmt::format("this Delta table has {}, which weir cannot maintain", what),
               .remedy = "drop that with the program that added it, or write to another table"});
}

void CheckNoColumnRules(const Schema& fields, const std::string& root) {
  for (const Field& field : fields) {
    for (const char* key :
         {"delta.invariants", "delta.generationExpression", "delta.identity.start"}) {
      if (!field.metadata.contains(key)) continue;
      FailUnwritable(root, fmt::format("'{}' on column '{}'", key, Printable(field.name)));
    }
    CheckNoColumnRules(field.type.fields(), root);
  }
}

}  // namespace

void CheckReadable(const Protocol& protocol, const std::string& root) {
  if (protocol.min_reader > kFeatureReaderVersion) {
    FailUnreadable(root, fmt::format("reader version {}", protocol.min_reader));
  }
  for (const std::string& name : protocol.reader_features) {
    if (FindFeature(name) == nullptr) {
      FailUnreadable(root, fmt::format("the feature '{}'", Printable(name)));
    }
  }
}

void CheckReadable(const Metadata& metadata, const std::string& root) {
  if (metadata.unreadable) throw Error(*metadata.unreadable);
  for (const std::string& name : metadata.partition_columns) {
    const auto column = FindField(metadata.schema, name);
    if (column && !metadata.schema[*column].type.IsNested()) continue;
    FailCorrupt(Location::InFile(root),
                fmt::format("the table is partitioned by '{}', which is not a plain column of it",
                            Printable(name)));
  }
  const auto mode = metadata.configuration.find(kColumnMappingProperty);
  if (mode != metadata.configuration.end() && MappingOf(metadata) == ColumnMapping::kNone &&
      !EqualsIgnoreCase(mode->second, "none")) {
    FailUnreadable(root, fmt::format("column mapping by '{}'", Printable(mode->second)));
  }
}

void CheckWritable(const Snapshot& snapshot) {
  const Protocol& protocol = snapshot.protocol;
  if (protocol.min_writer > kFeatureWriterVersion) {
    FailUnwritable(snapshot.root, fmt::format("writer version {}", protocol.min_writer));
  }
  for (const std::string& name : protocol.writer_features) {
    if (!FindWritableFeature(name)) {
      FailUnwritable(snapshot.root, fmt::format("the feature '{}'", Printable(name)));
    }
  }
  for (const auto& [name, value] : snapshot.metadata.configuration) {
    if (name.starts_with("delta.constraints.")) {
      FailUnwritable(snapshot.root, fmt::format("the constraint '{}'", Printable(name)));
    }
  }
  CheckNoColumnRules(snapshot.metadata.schema, snapshot.root);
}

std::optional<std::string> FindWritableFeature(std::string_view name) {
  const Feature* feature = FindFeature(name);
  if (feature == nullptr || !feature->writable) return std::nullopt;
  return std::string(feature->name);
}

Protocol ProtocolFor(const Protocol& current, const Metadata& metadata,
                     std::vector<std::string> asked) {
  AddUsedFeatures(metadata, asked);
  std::set<std::string> names = FeaturesOf(current);
  const std::size_t had = names.size();
  names.insert(asked.begin(), asked.end());
  if (names.size() == had) return current;

  Protocol next{.min_reader = current.min_reader, .min_writer = current.min_writer};
  for (const Feature& feature : kFeatures) {
    if (!names.contains(std::string(feature.name))) continue;
    next.min_reader = std::max(next.min_reader, feature.reader);
    next.min_writer = std::max(next.min_writer, feature.writer);
    next.writer_features.emplace_back(feature.name);
    if (feature.reader > 1) next.reader_features.emplace_back(feature.name);
  }
  if (next.min_reader < kFeatureReaderVersion) next.reader_features.clear();
  if (next.min_writer < kFeatureWriterVersion) next.writer_features.clear();
  return next;
}

}  // namespace weir::delta
