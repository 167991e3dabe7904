#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/expr.h"
#include "sql/ast.h"

namespace weir::plan::resolve {

using NameParts = std::vector<std::string>;

struct ScopeColumn {
  Column column;        ///< Under the name it has here, which need not be the plan's.
  NameParts qualifier;  ///< Any tail of this may come before the name.
  /// A key that USING merged into another. It is hidden, but `t.*` includes it.
  bool merged_key = false;
  sql::FrameId frame = 0;  ///< The step of a DataFrame that gave it last.
};

/// A column, and which part of a dotted name it answers to. The parts after that one are fields.
struct Match {
  Column column;
  std::size_t part = 0;
};

/// The columns that names can reach at one place in a query.
class Scope {
 public:
  Scope() = default;
  Scope(const std::vector<Column>& columns, const NameParts& qualifier);

  void Add(ScopeColumn column);
  void Append(const Scope& other);
  void MarkAsOf(sql::FrameId frame);

  [[nodiscard]] const std::vector<ScopeColumn>& columns() const { return columns_; }
  [[nodiscard]] bool Has(ColumnId id) const { return by_id_.contains(id); }
  /// Null if there is none.
  [[nodiscard]] const Column* WithId(ColumnId id) const;
  [[nodiscard]] std::vector<Column> Visible() const;
  [[nodiscard]] const Column& VisibleAt(std::size_t position) const {
    return columns_[visible_.at(position)].column;
  }
  /// What `qualifier.*` stands for; nothing if no table has that name.
  [[nodiscard]] std::vector<Column> OfTable(const NameParts& qualifier) const;

  /// Prefers visible columns to hidden ones, and then longer qualifiers. Throws kAmbiguousName.
  [[nodiscard]] std::optional<Match> Find(const sql::Name& name) const;

  /// The kUnknownColumn error for `name`, which suggests columns of this scope or `other_names`.
  [[nodiscard]] Error Unknown(const sql::Name& name,
                              const std::vector<std::string>& other_names = {}) const;

 private:
  [[nodiscard]] const ScopeColumn* FindAt(const sql::Name& name, std::size_t part,
                                          bool hidden) const;

  std::vector<ScopeColumn> columns_;
  std::vector<std::size_t> visible_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_name_;  ///< In lower case.
  std::unordered_map<ColumnId, std::size_t> by_id_;
};

std::vector<std::string> ColumnNames(const std::vector<Column>& columns);

/// The parts from `first` on, with dots between.
std::string Dotted(const NameParts& parts, std::size_t first = 0);

}  // namespace weir::plan::resolve
