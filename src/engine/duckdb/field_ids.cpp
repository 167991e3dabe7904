// DuckDB matches only top-level columns by id, and then cannot match others by name. So ids are
// turned into names before it reads.

#include "engine/duckdb/field_ids.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "engine/duckdb/parquet_sql.h"

namespace weir::engine::duck {
namespace {

constexpr const char* kFieldIdKey = "parquet.field.id";

bool HasId(const Field& field) {
  const Schema& children = field.type.fields();
  return field.metadata.contains(kFieldIdKey) ||
         std::any_of(children.begin(), children.end(), HasId);
}

/// What the files of one scan call their field ids.
class NamesOfIds {
 public:
  NamesOfIds(Database& database, const plan::TableScan& scan) : label_(scan.label) {
    std::set<std::string> paths;
    for (const plan::TableFile& file : scan.files) paths.insert(file.path);
    const std::string sql = fmt::format(
        "SELECT CAST(field_id AS VARCHAR), name, count(DISTINCT file_name) = {} "
        "FROM parquet_schema({}) WHERE field_id IS NOT NULL GROUP BY ALL",
        paths.size(), RenderFileList({paths.begin(), paths.end()}));
    const Schema schema = {
        {"id", TypeKind::kString}, {"name", TypeKind::kString}, {"in all", TypeKind::kBoolean}};
    for (const Row& row : Connection(database).Fetch(sql, schema)) {
      uses_[row[0].AsString()].push_back({row[1].AsString(), row[2].AsBool()});
      ++ids_called_[ToLower(row[1].AsString())];
    }
  }

  [[nodiscard]] Field Rename(Field field) const {
    if (const auto id = field.metadata.find(kFieldIdKey);
        id != field.metadata.end() && !uses_.empty()) {
      field.name = NameOf(id->second);
    }
    if (!field.type.IsNested()) return field;
    Schema children = field.type.fields();
    for (Field& child : children) child = Rename(std::move(child));
    field.type = field.type.WithFields(std::move(children));
    return field;
  }

 private:
  struct Use {
    std::string name;
    bool in_all_files = false;
  };

  [[nodiscard]] std::string NameOf(const std::string& id) const {
    const auto uses = uses_.find(id);
    if (uses == uses_.end()) return NewUuid();  // Which no file has, so it reads as NULL.
    const Use& use = uses->second.front();
    // In a file without this id, the name might find another field.
    const bool certain = use.in_all_files || ids_called_.at(ToLower(use.name)) == 1;
    if (uses->second.size() == 1 && certain) return use.name;
    throw Error(codes::kUnsupported,
                {.cause = fmt::format("the files of '{}' disagree on the name of field {} ('{}')",
                                      label_, id, Printable(use.name)),
                 .remedy = "have the table's writer rewrite its files, as OPTIMIZE does"});
  }

  std::string label_;
  std::map<std::string, std::vector<Use>> uses_;  ///< By id.
  std::map<std::string, int> ids_called_;
};

}  // namespace

std::vector<plan::TableColumn> BindFieldIds(Database& database, const plan::TableScan& scan) {
  std::vector<plan::TableColumn> columns = scan.columns;
  const auto by_id = [](const plan::TableColumn& column) {
    return column.kind == plan::TableColumn::Kind::kStored && HasId(column.stored);
  };
  if (scan.files.empty() || std::none_of(columns.begin(), columns.end(), by_id)) return columns;
  const NamesOfIds names(database, scan);
  for (plan::TableColumn& column : columns) {
    if (by_id(column)) column.stored = names.Rename(std::move(column.stored));
  }
  return columns;
}

}  // namespace weir::engine::duck
