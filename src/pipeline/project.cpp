#include "pipeline/project.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/byte_size.h"
#include "base/text.h"
#include "pipeline/ingestion_yaml.h"
#include "pipeline/paths.h"
#include "pipeline/properties.h"
#include "storage/storage.h"

namespace weir::pipeline {
namespace {

constexpr std::array kProjectFiles = {"weir.yml", "weir.yaml", "spark-pipeline.yml",
                                      "spark-pipeline.yaml", "databricks.yml"};
constexpr std::int64_t kLargestProjectFile = 4 << 20;
constexpr std::size_t kLongestName = 80;

/// Lakeflow's settings for compute and for labels, which cannot change a result.
constexpr std::array kKeysWithoutEffect = {"budget_policy_id", "channel",    "clusters", "edition",
                                           "photon",           "serverless", "tags"};

class ProjectReader : private YamlReader {
 public:
  ProjectReader(std::string file, Project& project)
      : YamlReader(std::move(file)), project_(project) {}

  void Read(const std::string& text) {
    text_ = text;
    std::vector<YAML::Node> documents;
    try {
      documents = YAML::LoadAll(text);
    } catch (const YAML::Exception& error) {
      throw Error(codes::kInvalidProject, At(error.mark),
                  {.cause = "this is not valid YAML: " + Printable(error.msg),
                   .remedy = "indent with spaces, and quote values that hold ':', '#' or '*'"});
    }
    for (std::size_t i = 0; i < documents.size(); ++i) {
      const YAML::Node& root = documents[i];
      if (root.IsNull()) continue;
      if (i > 0) Fail(root, "a project file is one YAML document", "remove the line `---`");
      ForEachKey(root, [&](const YAML::Node& key, const YAML::Node& value) { Key(key, value); });
    }
    if (project_.name.empty()) {
      throw Error(codes::kInvalidProject, Location::InFile(file()),
                  {.cause = "the project has no name", .remedy = "add a line `name: my_pipeline`"});
    }
    if (ingestion_) project_.ingestion = ReadIngestion(*this, *ingestion_, project_);
  }

 private:
  void Key(const YAML::Node& key, const YAML::Node& value) {
    const Handler schema = [&](const YAML::Node& node) { SchemaName(node); };
    const Handlers handlers = {
        {"name", [&](const YAML::Node& node) { Name(node); }},
        {"storage", [&](const YAML::Node& node) { StorageFolder(node); }},
        {"catalog", [&](const YAML::Node& node) { project_.defaults.catalog = NamePart(node); }},
        {"schema", schema},
        {"database", schema},
        {"target", schema},
        {"libraries", [&](const YAML::Node& node) { Libraries(node); }},
        {"configuration", [&](const YAML::Node& node) { Configuration(node); }},
        {"parameters", [&](const YAML::Node& node) { project_.parameters.named = Map(node); }},
        {"table_properties",
         [&](const YAML::Node& node) { project_.table_properties = Entries(node); }},
        {"mounts", [&](const YAML::Node& node) { project_.mounts = Map(node); }},
        {"publish", [&](const YAML::Node& node) { Publish(node); }},
        {"checks", [&](const YAML::Node& node) { Checks(node); }},
        {"development", [&](const YAML::Node& node) { project_.development = Boolean(node); }},
        {"continuous", [&](const YAML::Node& node) { project_.continuous = Boolean(node); }},
        {"timeout",
         [&](const YAML::Node& node) {
           project_.timeout = ParseDuration({"timeout", Text(node), At(node)});
         }},
        {"retention", [&](const YAML::Node& node) { RetentionPeriods(node); }},
        {"memory_limit", [&](const YAML::Node& node) { MemoryLimit(node); }},
        {"python", [&](const YAML::Node& node) { Python(node); }},
        {"root_path", [&](const YAML::Node& node) { project_.python.roots = {Text(node)}; }},
        {"secrets", [&](const YAML::Node& node) { project_.secrets = Verbatim(node); }},
        {"connections", [&](const YAML::Node& node) { ReadConnections(*this, node, project_); }},
        {"ingestion_definition", [&](const YAML::Node& node) { ingestion_.emplace(node); }},
        {"threads", [&](const YAML::Node& node) { Threads(node); }},
    };
    const std::string name = Text(key);
    if (const auto found = handlers.find(name); found != handlers.end()) {
      if (!value.IsNull()) found->second(value);
      return;
    }
    if (std::count(kKeysWithoutEffect.begin(), kKeysWithoutEffect.end(), name) > 0) return;
    RefuseKey(key, handlers);
  }

  void Name(const YAML::Node& node) {
    project_.name = Text(node);
    if (project_.name.size() > kLongestName || Printable(project_.name) != project_.name) {
      Fail(node, "this cannot name a pipeline", "use up to 80 bytes of printable text");
    }
  }

  void StorageFolder(const YAML::Node& node) {
    project_.storage = Verbatim(node);
    if (Trim(project_.storage).empty() || project_.storage.starts_with('~')) {
      Fail(node, fmt::format("'{}' is not a folder for tables", Printable(project_.storage)),
           "write a whole path, or one that starts at the project's folder; ~ is not expanded");
    }
  }

  void SchemaName(const YAML::Node& node) {
    const std::string schema = NamePart(node);
    if (std::exchange(has_schema_, true) && !EqualsIgnoreCase(schema, project_.defaults.schema)) {
      Fail(node, "`schema`, `database` and `target` are one setting, given two values", "keep one");
    }
    project_.defaults.schema = schema;
  }

  void Libraries(const YAML::Node& list) {
    constexpr const char* kShape =
        "write a list of `- glob: {include: transformations/**}` or `- file: {path: a.sql}`";
    if (!list.IsSequence()) Fail(list, "'libraries' must be a list", kShape);
    for (const YAML::Node& item : list) {
      if (!item.IsMap()) Fail(item, "this is not a library", kShape);
      ForEachKey(item, [&](const YAML::Node& key, const YAML::Node& value) {
        const std::string kind = Text(key);
        const char* field = kind == "glob" ? "include" : "path";
        const bool is_known = kind == "glob" || kind == "file" || kind == "notebook";
        if (!is_known || !value.IsMap() || value.size() != 1 || !value[field]) {
          Fail(key, "this is not a library", kShape);
        }
        project_.libraries.push_back({kind, Text(value[field]), At(value[field])});
      });
    }
  }

  void Configuration(const YAML::Node& node) {
    for (const Option& setting : Entries(node)) {
      ApplySetting(setting, project_.defaults.settings);
      project_.retries.Apply(setting);
      project_.parameters.text[setting.name] = setting.value;
    }
  }

  void Publish(const YAML::Node& node) {
    const std::string mode = Text(node);
    if (mode != "table" && mode != "update") {
      Fail(node, fmt::format("'{}' is not a way to publish", Printable(mode)),
           "use `update` (the default) or `table`");
    }
    project_.publish_each_table = mode == "table";
  }

  void Checks(const YAML::Node& node) {
    const auto add_named = [&](const YAML::Node& name, const YAML::Node& body) {
      AddCheck(Text(name), name, body);
    };
    if (node.IsMap() && !HasQuery(node)) return ForEachKey(node, add_named);
    if (!node.IsSequence()) return AddCheck("check 1", node, node);
    for (const YAML::Node& item : node) {
      if (item.IsMap() && item.size() == 1 && !HasQuery(item) && !item["name"]) {
        ForEachKey(item, add_named);
      } else {
        AddCheck(fmt::format("check {}", project_.checks.size() + 1), item.IsNull() ? node : item,
                 item);
      }
    }
  }

  static bool HasQuery(const YAML::Node& map) { return map["sql"] || map["query"]; }

  /// `body` is a query, or a map that has one.
  void AddCheck(std::string name, const YAML::Node& place, const YAML::Node& body) {
    Check check{.name = std::move(name), .location = At(place)};
    if (body.IsScalar()) check.source = QuerySource(body);
    if (body.IsMap()) {
      ForEachKey(body, [&](const auto& key, const auto& value) { CheckKey(key, value, check); });
    }
    if (!check.source) {
      Fail(place, fmt::format("the check '{}' has no query", Printable(check.name)),
           "write `- {name: no_refunds, sql: SELECT * FROM orders WHERE amount < 0}`");
    }
    if (std::ranges::count(project_.checks, check.name, &Check::name) > 0) {
      Fail(place, fmt::format("two checks are called '{}'", Printable(check.name)), "rename one");
    }
    project_.checks.push_back(std::move(check));
  }

  void CheckKey(const YAML::Node& key, const YAML::Node& value, Check& check) const {
    const std::string name = Text(key);
    if (name == "name") {
      check.name = Text(value);
    } else if (name == "sql" || name == "query") {
      if (check.source) Fail(key, "`sql` and `query` are one setting", "keep one");
      if (!value.IsNull()) check.source = QuerySource(value);
    } else if (name == "severity") {
      const std::string severity = ToLower(Text(value));
      check.only_warns = severity == "warn" || severity == "warning";
      if (!check.only_warns && severity != "error" && severity != "fail") {
        Fail(value, fmt::format("'{}' is not a severity", Printable(severity)),
             "use `error` (the default) or `warn`");
      }
    } else if (name != "description") {
      Fail(key, fmt::format("a check has no key '{}'", Printable(name)),
           DidYouMean(name, {"name", "sql", "query", "severity", "description"},
                      "it has name, sql, severity (error or warn) and description"));
    }
  }

  [[nodiscard]] std::shared_ptr<const SourceFile> QuerySource(const YAML::Node& node) const {
    const std::string query = Text(node);
    const auto start = static_cast<std::size_t>(node.Mark().pos);
    // The text of a block starts below its `|` or `>`.
    const bool is_block = start < text_.size() && (text_[start] == '|' || text_[start] == '>');
    const std::string lines_above(node.Mark().line + (is_block ? 1 : 0), '\n');
    return std::make_shared<SourceFile>(file(), lines_above + query);
  }

  void RetentionPeriods(const YAML::Node& node) {
    ForEachKey(node, [&](const YAML::Node& key, const YAML::Node& value) {
      const std::string name = Text(key);
      if (name != "releases" && name != "events") {
        Fail(key, fmt::format("weir keeps nothing called '{}'", Printable(name)),
             "write `releases` or `events`");
      }
      (name == "events" ? project_.retention.events : project_.retention.releases) =
          ParseDuration({name, Text(value), At(value)}, true);
    });
  }

  void Python(const YAML::Node& node) {
    if (node.IsScalar()) {
      project_.python.interpreter = {"`python`", Verbatim(node), At(node)};
      return;
    }
    ForEachKey(node, [&](const YAML::Node& key, const YAML::Node& value) {
      if (Text(key) == "interpreter") {
        project_.python.interpreter = {"`interpreter`", Verbatim(value), At(value)};
      } else if (Text(key) == "timeout") {
        project_.python.timeout = ParseDuration({"timeout", Text(value), At(value)});
      } else {
        Fail(key, fmt::format("`python` has no key '{}'", Printable(Text(key))),
             "write `interpreter` or `timeout`");
      }
    });
  }

  void MemoryLimit(const YAML::Node& node) {
    const auto bytes = ParseByteSize(Text(node));
    if (!bytes || *bytes < (128 << 20)) {
      Fail(node, "this is not a usable memory limit", "write a size of 128MB or more, such as 4GB");
    }
    project_.engine.memory_bytes = *bytes;
  }

  void Threads(const YAML::Node& node) {
    const auto threads = ParseInteger(Text(node));
    if (!threads || *threads < 1 || *threads > 1024) {
      Fail(node, "this is not a number of threads", "write a whole number from 1 to 1024");
    }
    project_.engine.threads = static_cast<int>(*threads);
  }

  [[nodiscard]] std::map<std::string, std::string> Map(const YAML::Node& node) const {
    std::map<std::string, std::string> map;
    for (const Option& entry : Entries(node)) map[entry.name] = entry.value;
    return map;
  }

  std::string text_;
  Project& project_;
  std::optional<YAML::Node> ingestion_;  ///< It is read last, as it names a connection.
  bool has_schema_ = false;
};

std::optional<std::string> FindProjectFile(storage::Storage& storage,
                                           const ProjectOptions& options) {
  std::string folder = options.working_folder;
  if (!options.spec.empty()) {
    folder = NormalizePath(options.working_folder, options.spec);
    const auto info = storage.Stat(folder);
    if (info && !info->is_folder) return folder;
  }
  while (true) {
    for (const char* name : kProjectFiles) {
      std::string path = storage::JoinPath(folder, name);
      if (storage.Stat(path)) return path;
    }
    if (!options.spec.empty()) {
      throw Error(
          codes::kInvalidProject,
          {.cause = fmt::format("there is no project file at '{}'", Printable(options.spec)),
           .remedy = "give --spec the path of a weir.yml or a spark-pipeline.yml"});
    }
    if (folder == "/") return std::nullopt;
    folder = NormalizePath(folder, "..");
  }
}

void ReadProjectFile(storage::Storage& storage, const std::string& path, Project& project) {
  const std::string name = storage::BaseName(path);
  if (name == "databricks.yml") {
    throw Error(codes::kUnsupported, Location::InFile(name),
                {.cause = "weir does not read bundles",
                 .remedy = "add a weir.yml beside it, with the pipeline's name and libraries"});
  }
  if (storage.Stat(path).value_or(storage::FileInfo{}).size > kLargestProjectFile) {
    throw Error(codes::kLimitExceeded, Location::InFile(name),
                {.cause = "a project file may have at most 4 MB", .remedy = "check --spec"});
  }
  project.folder = NormalizePath(path, "..");
  ProjectReader(name, project).Read(storage.Read(path).value_or(""));
}

}  // namespace

Project LoadProjectIfAny(storage::Storage& storage, const ProjectOptions& options) {
  Project project{.folder = options.working_folder, .storage = "warehouse"};
  const auto path = FindProjectFile(storage, options);
  if (path) ReadProjectFile(storage, *path, project);
  const Location file = path ? Location::InFile(storage::BaseName(*path)) : Location{};
  project.storage = Locate(project, project.storage, file).Absolute();
  for (const auto& [key, value] : options.configuration) {
    ApplySetting({key, value}, project.defaults.settings);
    project.retries.Apply({key, value});
    project.parameters.text[key] = project.parameters.named[key] = value;
  }
  if (!options.target.empty()) {
    throw Error(codes::kInvalidProject,
                {.cause = fmt::format("the project has no target '{}'", Printable(options.target)),
                 .remedy = "leave out --target, and choose a project file with --spec"});
  }
  return project;
}

Project LoadProject(storage::Storage& storage, const ProjectOptions& options) {
  Project project = LoadProjectIfAny(storage, options);
  if (!project.name.empty()) return project;
  throw Error(codes::kInvalidProject,
              {.cause = "there is no weir.yml or spark-pipeline.yml in this folder or above it",
               .remedy = "start a project with `weir init`, or name its file with --spec"});
}

}  // namespace weir::pipeline
