#pragma once

#include <compare>
#include <string>
#include <vector>

#include "sql/ast.h"

namespace weir::warehouse {

/// The catalog and schema that complete a short name.
struct Namespace {
  std::string catalog = "main";
  std::string schema = "default";

  bool operator==(const Namespace&) const = default;
};

/// A table's full name, in lower case. Each part is safe as a folder's name.
struct TableName {
  std::string catalog;
  std::string schema;
  std::string table;

  [[nodiscard]] std::vector<std::string> Parts() const { return {catalog, schema, table}; }
  [[nodiscard]] bool IsPrivate() const;
  [[nodiscard]] std::string ToString() const;
  /// Without the leading parts that `defaults` would supply.
  [[nodiscard]] std::string ShortIn(const Namespace& defaults) const;

  auto operator<=>(const TableName&) const = default;
};

bool HasLivePrefix(const sql::Name& name);

/// Completes `name`, leaving out a legacy `LIVE.` prefix. Throws kInvalidName.
TableName Qualify(const sql::Name& name, const Namespace& defaults);

/// Where a pipeline keeps its private table `name`: in a catalog that no query can name.
TableName PrivateName(const std::string& pipeline, const TableName& name);

/// A pipeline's name as one folder's name.
std::string PipelineFolderName(const std::string& pipeline);

}  // namespace weir::warehouse
