#include "delta/actions.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "delta/action_json.h"

namespace weir::delta {
namespace {

constexpr std::string_view kCommitIdKey = "weirCommitId";

Json Millis(Micros time) { return Json::Integer(FloorDiv(time, kMicrosPerMilli)); }

/// 0 where the time is absent or absurd.
Micros FromMillis(const Json& millis) {
  Micros time = 0;
  return __builtin_mul_overflow(millis.AsInteger().value_or(0), kMicrosPerMilli, &time) ? 0 : time;
}

Json Action(std::string_view name, Json body) {
  Json action = Json::Object();
  action.Add(name, std::move(body));
  return action;
}

Json Encode(const Properties& properties) {
  Json object = Json::Object();
  for (const auto& [name, value] : properties) object.Add(name, Json::String(value));
  return object;
}

Json Encode(const Protocol& protocol) {
  Json object = Json::Object();
  object.Add("minReaderVersion", Json::Integer(protocol.min_reader));
  object.Add("minWriterVersion", Json::Integer(protocol.min_writer));
  if (protocol.min_reader >= kFeatureReaderVersion) {
    object.Add("readerFeatures", Json::Strings(protocol.reader_features));
  }
  if (protocol.min_writer >= kFeatureWriterVersion) {
    object.Add("writerFeatures", Json::Strings(protocol.writer_features));
  }
  return object;
}

Json Encode(const Metadata& metadata) {
  Json format = Json::Object();
  format.Add("provider", Json::String("parquet"));
  format.Add("options", Json::Object());

  Json object = Json::Object();
  object.Add("id", Json::String(metadata.id));
  if (!metadata.name.empty()) object.Add("name", Json::String(metadata.name));
  if (!metadata.description.empty()) object.Add("description", Json::String(metadata.description));
  object.Add("format", std::move(format));
  object.Add("schemaString", Json::String(SerializeSchema(metadata.schema)));
  object.Add("partitionColumns", Json::Strings(metadata.partition_columns));
  object.Add("configuration", Encode(metadata.configuration));
  object.Add("createdTime", Millis(metadata.created));
  return object;
}

Json Encode(const DeletionVector& vector) {
  Json object = Json::Object();
  object.Add("storageType", Json::String(std::string(1, vector.storage_type)));
  object.Add("pathOrInlineDv", Json::String(vector.path_or_data));
  if (vector.offset) object.Add("offset", Json::Integer(*vector.offset));
  object.Add("sizeInBytes", Json::Integer(vector.size));
  object.Add("cardinality", Json::Integer(vector.cardinality));
  return object;
}

/// What `add`, `remove` and `cdc` have in common.
Json Encode(const DataFile& file) {
  Json values = Json::Object();
  for (const auto& [column, value] : file.partition_values) {
    values.Add(column, value ? Json::String(*value) : Json());
  }
  Json object = Json::Object();
  object.Add("path", Json::String(file.path));
  object.Add("partitionValues", std::move(values));
  object.Add("size", Json::Integer(file.size));
  object.Add("dataChange", Json::Boolean(file.data_change));
  if (!file.tags.empty()) object.Add("tags", Encode(file.tags));
  if (file.deletion_vector) object.Add("deletionVector", Encode(*file.deletion_vector));
  return object;
}

Json EncodeAdd(const DataFile& file) {
  Json object = Encode(file);
  object.Add("modificationTime", Millis(file.time));
  if (!file.statistics.empty()) object.Add("stats", Json::String(file.statistics));
  return object;
}

Json EncodeRemove(const DataFile& file) {
  Json object = Encode(file);
  object.Add("deletionTimestamp", Millis(file.time));
  // Another writer's tombstone may have come without its size and partition values.
  object.Add("extendedFileMetadata", Json::Boolean(file.size > 0));
  return object;
}

Json EncodeTransaction(const std::string& application, std::int64_t version) {
  Json object = Json::Object();
  object.Add("appId", Json::String(application));
  object.Add("version", Json::Integer(version));
  return object;
}

Json EncodeCommitInfo(const Commit& commit) {
  Json object = Json::Object();
  object.Add("timestamp", Millis(commit.time));
  object.Add("operation", Json::String(commit.operation));
  object.Add("operationParameters", Encode(commit.parameters));
  if (commit.read_version != kNoVersion) {
    object.Add("readVersion", Json::Integer(commit.read_version));
  }
  object.Add("engineInfo", Json::String("weir"));
  object.Add(kCommitIdKey, Json::String(commit.id));
  return object;
}

/// Reads the actions found at one place, which it blames for what is missing.
class Decoder {
 public:
  explicit Decoder(const Location& location) : location_(location) {}

  void Decode(const Json& action, Commit& commit) const {
    const std::string& name = action.key();
    if (name == "add") {
      commit.added.push_back(File(action, "modificationTime"));
    } else if (name == "remove") {
      commit.removed.push_back(File(action, "deletionTimestamp"));
    } else if (name == "cdc") {
      commit.change_files.push_back(File(action, "modificationTime"));
    } else if (name == "txn") {
      commit.transactions[Text(action, "appId")] = Integer(action, "version");
    } else if (name == "protocol") {
      commit.protocol = ToProtocol(action);
    } else if (name == "metaData") {
      commit.metadata = ToMetadata(action);
    } else if (name == "commitInfo") {
      const Json& in_commit = action["inCommitTimestamp"];
      commit.time = FromMillis(in_commit.IsNull() ? action["timestamp"] : in_commit);
      commit.operation = action["operation"].text();
      commit.id = action[kCommitIdKey].text();
      if (!commit.id.empty()) commit.parameters = ToProperties(action["operationParameters"]);
    }
  }

 private:
  [[noreturn]] void FailField(const Json& object, std::string_view key) const {
    FailCorrupt(location_, fmt::format("'{}' has no valid '{}'", object.key(), key));
  }

  [[nodiscard]] const std::string& Text(const Json& object, std::string_view key) const {
    const Json& member = object[key];
    if (!member.IsString()) FailField(object, key);
    return member.text();
  }

  [[nodiscard]] std::int64_t Integer(const Json& object, std::string_view key) const {
    const auto number = object[key].AsInteger();
    if (!number) FailField(object, key);
    return *number;
  }

  [[nodiscard]] int ProtocolVersion(const Json& object, std::string_view key) const {
    const std::int64_t version = Integer(object, key);
    if (!std::in_range<int>(version)) FailField(object, key);
    return static_cast<int>(version);
  }

  static Properties ToProperties(const Json& object) {
    Properties properties;
    for (const Json& member : object.items()) {
      if (!member.IsNull()) properties[member.key()] = member.text();
    }
    return properties;
  }

  [[nodiscard]] Protocol ToProtocol(const Json& object) const {
    return {.min_reader = ProtocolVersion(object, "minReaderVersion"),
            .min_writer = ProtocolVersion(object, "minWriterVersion"),
            .reader_features = object["readerFeatures"].AsStrings(),
            .writer_features = object["writerFeatures"].AsStrings()};
  }

  [[nodiscard]] Metadata ToMetadata(const Json& object) const {
    Metadata metadata{.id = object["id"].text(),
                      .name = object["name"].text(),
                      .description = object["description"].text(),
                      .partition_columns = object["partitionColumns"].AsStrings(),
                      .configuration = ToProperties(object["configuration"]),
                      .created = FromMillis(object["createdTime"])};
    try {
      metadata.schema = ParseSchema(object["schemaString"].text());
    } catch (const Error& error) {
      metadata.unreadable = error.OrAt(location_);
    }
    return metadata;
  }

  [[nodiscard]] DeletionVector ToVector(const Json& object) const {
    const std::string& type = Text(object, "storageType");
    if (type != "u" && type != "p" && type != "i") FailField(object, "storageType");
    return {.storage_type = type.front(),
            .path_or_data = Text(object, "pathOrInlineDv"),
            .offset = object["offset"].AsInteger(),
            .size = Integer(object, "sizeInBytes"),
            .cardinality = Integer(object, "cardinality")};
  }

  [[nodiscard]] DataFile File(const Json& object, std::string_view time_key) const {
    DataFile file{.path = Text(object, "path"),
                  .size = object["size"].AsInteger().value_or(0),
                  .time = FromMillis(object[time_key]),
                  .data_change = object["dataChange"].AsBoolean().value_or(true),
                  .statistics = object["stats"].text(),
                  .tags = ToProperties(object["tags"])};
    if (const Json& parsed = object["stats_parsed"]; file.statistics.empty() && parsed.IsObject()) {
      file.statistics = parsed.ToString();
    }
    for (const Json& value : object["partitionValues"].items()) {
      file.partition_values[value.key()] =
          value.IsNull() ? std::nullopt : std::optional(value.text());
    }
    if (const Json& vector = object["deletionVector"]; vector.IsObject()) {
      file.deletion_vector = ToVector(vector);
    }
    return file;
  }

  const Location& location_;
};

}  // namespace

void FailCorrupt(const Location& location, std::string cause) {
  throw Error(codes::kCorruptTable, location,
              {.cause = std::move(cause),
               .remedy = "restore the table's files from a copy, or have its writer rebuild it"});
}

void EncodeActions(const Commit& commit, const std::function<void(const Json&)>& emit) {
  if (commit.protocol) emit(Action("protocol", Encode(*commit.protocol)));
  if (commit.metadata) emit(Action("metaData", Encode(*commit.metadata)));
  for (const auto& [application, version] : commit.transactions) {
    emit(Action("txn", EncodeTransaction(application, version)));
  }
  for (const DataFile& file : commit.removed) emit(Action("remove", EncodeRemove(file)));
  for (const DataFile& file : commit.added) emit(Action("add", EncodeAdd(file)));
  for (const DataFile& file : commit.change_files) emit(Action("cdc", Encode(file)));
}

void DecodeAction(const Json& action, const Location& location, Commit& commit) {
  const Decoder decoder(location);
  for (const Json& member : action.items()) {
    if (member.IsObject()) decoder.Decode(member, commit);
  }
}

bool RemovesRows(const Commit& commit) {
  return std::any_of(commit.removed.begin(), commit.removed.end(),
                     [](const DataFile& file) { return file.data_change; });
}

std::string SerializeCommit(const Commit& commit) {
  std::string text;
  const auto add_line = [&](const Json& action) { text.append(action.ToString()).append("\n"); };
  add_line(Action("commitInfo", EncodeCommitInfo(commit)));
  EncodeActions(commit, add_line);
  return text;
}

void ForEachAction(std::string_view text, const std::string& path,
                   const std::function<void(const Json&, const Location&)>& visit) {
  Location location = Location::InFile(path);
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = Trim(text.substr(0, end));
    text.remove_prefix(end);
    ++location.line;
    if (line.empty()) continue;
    const std::optional<Json> action = Json::Parse(line);
    if (!action || !action->IsObject()) FailCorrupt(location, "this line is not a JSON object");
    visit(*action, location);
  }
}

Commit ParseCommit(std::string_view text, Version read_version, const std::string& path) {
  Commit commit{.read_version = read_version};
  ForEachAction(text, path, [&](const Json& action, const Location& location) {
    DecodeAction(action, location, commit);
  });
  return commit;
}

}  // namespace weir::delta
