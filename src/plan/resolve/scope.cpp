#include "plan/resolve/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"

namespace weir::plan::resolve {
namespace {

bool EndsWith(const NameParts& qualifier, std::span<const std::string> tail) {
  return tail.size() <= qualifier.size() &&
         std::equal(tail.rbegin(), tail.rend(), qualifier.rbegin(), EqualsIgnoreCase);
}

std::string QualifiedName(const ScopeColumn& entry) {
  if (entry.qualifier.empty()) return entry.column.name;
  return entry.qualifier.back() + "." + entry.column.name;
}

Error Ambiguous(const sql::Name& name, const ScopeColumn& one, const ScopeColumn& other) {
  const std::string first = QualifiedName(one);
  const std::string second = QualifiedName(other);
  const bool can_qualify =
      !one.qualifier.empty() && !other.qualifier.empty() && !EqualsIgnoreCase(first, second);
  return {codes::kAmbiguousName,
          name.location,
          {.cause = fmt::format("more than one column is called '{}'", Dotted(name.parts)),
           .remedy = can_qualify ? fmt::format("write {} or {}", first, second)
                                 : "give the columns, or their tables, different names with AS"}};
}

}  // namespace

Scope::Scope(const std::vector<Column>& columns, const NameParts& qualifier) {
  for (const Column& column : columns) Add({column, qualifier});
}

void Scope::Add(ScopeColumn column) {
  by_name_[ToLower(column.column.name)].push_back(columns_.size());
  by_id_.emplace(column.column.id, columns_.size());
  if (!column.column.hidden) visible_.push_back(columns_.size());
  columns_.push_back(std::move(column));
}

void Scope::Append(const Scope& other) {
  for (const ScopeColumn& column : other.columns_) Add(column);
}

void Scope::MarkAsOf(sql::FrameId frame) {
  for (ScopeColumn& entry : columns_) entry.frame = frame;
}

const Column* Scope::WithId(ColumnId id) const {
  const auto position = by_id_.find(id);
  return position == by_id_.end() ? nullptr : &columns_[position->second].column;
}

std::vector<Column> Scope::Visible() const {
  std::vector<Column> visible;
  for (const ScopeColumn& entry : columns_) {
    if (!entry.column.hidden) visible.push_back(entry.column);
  }
  return visible;
}

std::vector<Column> Scope::OfTable(const NameParts& qualifier) const {
  std::vector<Column> keys;
  std::vector<Column> rest;
  for (const ScopeColumn& entry : columns_) {
    if (!EndsWith(entry.qualifier, qualifier)) continue;
    if (entry.merged_key) keys.push_back(entry.column);
    if (!entry.column.hidden) rest.push_back(entry.column);
  }
  keys.insert(keys.end(), rest.begin(), rest.end());
  return keys;
}

std::optional<Match> Scope::Find(const sql::Name& name) const {
  for (const bool hidden : {false, true}) {
    for (std::size_t part = name.parts.size(); part-- > 0;) {
      if (const ScopeColumn* entry = FindAt(name, part, hidden)) return Match{entry->column, part};
    }
  }
  return std::nullopt;
}

const ScopeColumn* Scope::FindAt(const sql::Name& name, std::size_t part, bool hidden) const {
  const auto namesakes = by_name_.find(ToLower(name.parts[part]));
  if (namesakes == by_name_.end()) return nullptr;
  const ScopeColumn* found = nullptr;
  for (const std::size_t position : namesakes->second) {
    const ScopeColumn& entry = columns_[position];
    if (entry.column.hidden != hidden) continue;
    if (!EndsWith(entry.qualifier, std::span(name.parts).first(part))) continue;
    if (found != nullptr && found->column.id != entry.column.id) {
      throw Ambiguous(name, *found, entry);
    }
    found = &entry;
  }
  return found;
}

Error Scope::Unknown(const sql::Name& name, const std::vector<std::string>& other_names) const {
  const std::string written = Dotted(name.parts);
  const NameParts table(name.parts.begin(), name.parts.end() - 1);
  if (const auto columns = table.empty() ? std::vector<Column>() : OfTable(table);
      !columns.empty()) {
    const std::vector<std::string> names = ColumnNames(columns);
    return {codes::kUnknownColumn,
            name.location,
            {.cause = fmt::format("'{}' has no column '{}'", Dotted(table), name.parts.back()),
             .remedy = DidYouMean(name.parts.back(), names, "use one of: " + ListNames(names))}};
  }
  std::vector<std::string> names;
  for (const ScopeColumn& entry : columns_) {
    if (entry.column.hidden) continue;
    names.push_back(table.empty() ? entry.column.name : QualifiedName(entry));
  }
  std::string remedy = names.empty() ? "no columns are in reach here; put text in single quotes"
                                     : "use one of: " + ListNames(names);
  names.insert(names.end(), other_names.begin(), other_names.end());
  if (EqualsIgnoreCase(name.parts.front(), "_metadata")) {
    remedy = "select _metadata in the query that reads the files; * leaves it out";
  } else {
    remedy = DidYouMean(written, names, remedy);
  }
  return {codes::kUnknownColumn,
          name.location,
          {.cause = fmt::format("there is no column '{}'", written), .remedy = remedy}};
}

std::vector<std::string> ColumnNames(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

std::string Dotted(const NameParts& parts, std::size_t first) {
  return weir::Join({parts.begin() + static_cast<std::ptrdiff_t>(first), parts.end()}, ".");
}

}  // namespace weir::plan::resolve
