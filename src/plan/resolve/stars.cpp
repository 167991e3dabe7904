#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/text.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

/// One name after EXCEPT, and the part of it that is still to be matched.
struct Exclusion {
  const sql::Name* name = nullptr;
  std::size_t part = 0;

  [[nodiscard]] bool IsSpent() const { return part == name->parts.size(); }
};

/// The exclusions that reach each of a list of columns or fields, by its position.
using Exclusions = std::map<std::size_t, std::vector<Exclusion>>;

std::vector<NamedExpr> FieldsOf(const ExprPtr& value, const sql::Name& name) {
  if (!value->type.Is(TypeKind::kStruct)) {
    throw Error(codes::kTypeMismatch, name.location,
                {.cause = fmt::format("'{}' needs a struct, not {}", Dotted(name.parts),
                                      value->type.ToString()),
                 .remedy = "name a struct column or a table"});
  }
  std::vector<NamedExpr> fields;
  for (const Field& field : value->type.fields()) {
    fields.push_back(
        {field.name, MakeExpr(GetField{value, fields.size()}, field.type, name.location)});
  }
  return fields;
}

Exclusions MatchFields(const DataType& type, const std::vector<Exclusion>& exclusions) {
  Exclusions matched;
  for (const auto& [name, part] : exclusions) {
    const std::string& wanted = name->parts[part];
    const std::optional<std::size_t> field = FindField(type.fields(), wanted);
    if (!field) {
      const std::vector<std::string> names = FieldNames(type.fields());
      throw Error(codes::kUnknownColumn, name->location,
                  {.cause = fmt::format("the struct has no field '{}'", wanted),
                   .remedy = DidYouMean(wanted, names, "use one of: " + ListNames(names))});
    }
    matched[*field].push_back({name, part + 1});
  }
  return matched;
}

std::vector<NamedExpr> Exclude(std::vector<NamedExpr> columns, const Exclusions& exclusions);

/// The struct without some of its fields. As in Spark, NULL becomes a struct of NULLs.
ExprPtr ExcludeFields(const ExprPtr& value, const std::vector<Exclusion>& exclusions) {
  const sql::Name& name = *exclusions.front().name;
  std::vector<NamedExpr> fields = FieldsOf(value, name);
  std::vector<ExprPtr> args;
  for (NamedExpr& field : Exclude(std::move(fields), MatchFields(value->type, exclusions))) {
    args.push_back(StringLiteral(std::move(field.name)));
    args.push_back(std::move(field.expr));
  }
  return MakeCall("named_struct", std::move(args), name.location);
}

std::vector<NamedExpr> Exclude(std::vector<NamedExpr> columns, const Exclusions& exclusions) {
  for (const auto& [position, reaching] : exclusions) {
    for (const Exclusion& exclusion : reaching) {
      if (!exclusion.IsSpent() || reaching.size() == 1) continue;
      throw Invalid(reaching.back().name->location,
                    fmt::format("EXCEPT names '{}', or a part of it, more than once",
                                Dotted(exclusion.name->parts)),
                    "name it once");
    }
    ExprPtr& value = columns[position].expr;
    value = reaching.front().IsSpent() ? nullptr : ExcludeFields(value, reaching);
  }
  std::erase_if(columns, [](const NamedExpr& column) { return !column.expr; });
  return columns;
}

std::vector<NamedExpr> ExpandColumns(const std::vector<Column>& columns, const sql::Star& star,
                                     const Scope& scope, const Location& location) {
  std::vector<NamedExpr> expanded;
  Scope candidates;
  for (Column column : columns) {
    expanded.push_back({column.name, MakeExpr(ColumnRef{column.id}, column.type, location)});
    column.hidden = false;
    if (!star.except.empty()) candidates.Add({column, star.qualifier});
  }
  const Scope& named = star.qualifier.empty() ? scope : candidates;
  Exclusions exclusions;
  for (const sql::Name& name : star.except) {
    const std::optional<Match> match = named.Find(name);
    if (!match || !candidates.Has(match->column.id)) throw candidates.Unknown(name);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].id == match->column.id) exclusions[i].push_back({&name, match->part + 1});
    }
  }
  return Exclude(std::move(expanded), exclusions);
}

Error UnknownTarget(const sql::Name& name, const Scope& scope) {
  std::vector<std::string> targets;
  for (const ScopeColumn& entry : scope.columns()) {
    if (!entry.qualifier.empty()) targets.push_back(entry.qualifier.back());
    if (entry.column.type.Is(TypeKind::kStruct)) targets.push_back(entry.column.name);
  }
  const std::string written = Dotted(name.parts);
  return {codes::kUnknownColumn,
          name.location,
          {.cause = fmt::format("there is no table or struct '{}' here", written),
           .remedy = DidYouMean(written, targets, "use a name or an alias from FROM")}};
}

}  // namespace

std::vector<NamedExpr> ExpandStar(const sql::Star& star, const Scope& scope,
                                  const Location& location) {
  if (star.qualifier.empty()) return ExpandColumns(scope.Visible(), star, scope, location);
  if (const std::vector<Column> columns = scope.OfTable(star.qualifier); !columns.empty()) {
    return ExpandColumns(columns, star, scope, location);
  }
  const sql::Name name{star.qualifier, location};
  const std::optional<Match> match = scope.Find(name);
  if (!match) throw UnknownTarget(name, scope);
  const ExprPtr value = FollowFields(
      MakeExpr(ColumnRef{match->column.id}, match->column.type, location), name, match->part + 1);
  std::vector<NamedExpr> fields = FieldsOf(value, name);
  std::vector<Exclusion> exclusions;
  exclusions.reserve(star.except.size());
  for (const sql::Name& excluded : star.except) exclusions.push_back({&excluded});
  return Exclude(std::move(fields), MatchFields(value->type, exclusions));
}

}  // namespace weir::plan::resolve
