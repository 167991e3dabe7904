#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sql/ast.h"

namespace weir::plan::resolve {

/// How a name, a star or a subquery's outer columns are shown, which only binding can tell.
struct Spelling {
  std::string text;    ///< Within a larger expression.
  std::string column;  ///< As a whole select item, if that differs.
  bool is_field = false;
  /// For a call of a SQL function, whose name is the text: its arguments by position.
  std::optional<std::vector<sql::ExprPtr>> arguments;
  DataType type;
};
using Spellings = std::unordered_map<const sql::Expr*, Spelling>;

/// The name that Spark gives a select item that has no alias.
std::string DefaultName(const sql::Expr& expr, const Spellings& spellings,
                        const std::vector<sql::NamedWindow>& windows);

}  // namespace weir::plan::resolve
