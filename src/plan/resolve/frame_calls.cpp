// Binding of the expressions that only Python has.

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/host_function.h"
#include "base/regex.h"
#include "base/text.h"
#include "plan/resolve/binder.h"
#include "sql/parser.h"

namespace weir::plan::resolve {
namespace {

/// `base` with the field at `path` set to `value` or, if that is null, left out.
ExprPtr WithFieldChanged(const ExprPtr& base, std::span<const std::string> path,
                         const ExprPtr& value, const Location& location) {
  if (!base->type.Is(TypeKind::kStruct)) {
    throw Error(codes::kTypeMismatch, location,
                {.cause = fmt::format("only a struct has fields, not {}", base->type.ToString()),
                 .remedy = "call withField and dropFields on a struct"});
  }
  const ExprPtr changed = path.size() == 1
                              ? value
                              : WithFieldChanged(ResolveField(base, path.front(), location),
                                                 path.subspan(1), value, location);
  const Schema& fields = base->type.fields();
  std::vector<ExprPtr> args;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!EqualsIgnoreCase(fields[i].name, path.front())) {
      args.insert(args.end(), {StringLiteral(fields[i].name),
                               MakeExpr(GetField{base, i}, fields[i].type, location)});
    } else if (changed) {
      args.insert(args.end(), {StringLiteral(path.front()), changed});
    }
  }
  if (changed && !FindField(fields, path.front()))
    args.insert(args.end(), {StringLiteral(path.front()), changed});
  if (args.empty()) throw Invalid(location, "dropFields leaves no field", "drop the column");
  return MakeCall("case",
                  {MakeCall("isnotnull", {base}), MakeCall("named_struct", args, location)});
}

}  // namespace

ExprPtr Binder::BindFrameName(const sql::Expr& expr, const sql::ColumnName& column) {
  const sql::Name name{column.parts, expr.location};
  const auto use = [&](const Match& match, std::string text) {
    spellings_[&expr] = {std::move(text), name.parts.back(), match.part + 1 < name.parts.size()};
    return FollowFields(MakeExpr(ColumnRef{match.column.id}, match.column.type, name.location),
                        name, match.part + 1);
  };
  if (column.position) return use({scope_.VisibleAt(*column.position)}, name.parts.front());
  if (resolver_ == nullptr) return BindName(expr, name, {});
  const Frames& frames = resolver_->frames();
  if (const std::optional<Match> match = frames.Find(column.frame, name, scope_))
    return use(*match, Dotted(name.parts, match->part));
  for (const Environment* level = environment_; level != nullptr; level = level->parent) {
    if (level->columns == nullptr) continue;
    if (const std::optional<Match> match = frames.Find(column.frame, name, *level->columns))
      return use(*match, fmt::format("outer({})", Dotted(name.parts)));
  }
  throw frames.Unknown(column.frame, name);
}

std::vector<NamedExpr> Binder::BindStar(const sql::Star& star, const Location& location) const {
  std::vector<NamedExpr> columns;
  if (star.frame == 0 || resolver_ == nullptr) {
    columns = ExpandStar(star, scope_, location);
  } else {
    for (const Column& column : resolver_->frames().ColumnsOf(star.frame, scope_, location))
      columns.push_back({column.name, MakeExpr(ColumnRef{column.id}, column.type, location)});
  }
  if (star.pattern.empty()) return columns;
  const Regex pattern(fmt::format("(?i)\\A(?:{})\\z", star.pattern));
  std::erase_if(columns,
                [&](const NamedExpr& column) { return !Matches(pattern, column.name).Next(); });
  return columns;
}

ExprPtr Binder::BindFieldChange(const sql::Call& call, const Location& location,
                                const Clause& clause) {
  const std::string& path = std::get<sql::Literal>(call.args.at(1)->node).value.AsString();
  return WithFieldChanged(Bind(*call.args[0], clause), sql::ParseColumnPath(path, location),
                          call.args.size() > 2 ? Bind(*call.args[2], clause) : nullptr, location);
}

ExprPtr Binder::BindHostCall(const sql::Expr& expr, const HostFunction& function,
                             const Clause& clause) {
  const auto& call = std::get<sql::Call>(expr.node);
  const HostFunction::Traits& traits = function.traits();
  const bool is_aggregate = traits.kind == HostFunction::Kind::kAggregate;
  if (traits.kind == HostFunction::Kind::kGroups || call.distinct || call.filter ||
      (call.over && !is_aggregate)) {
    throw Invalid(expr.location, fmt::format("{}() cannot be called in this way", call.name),
                  "give it only its arguments");
  }
  sql::Call values{.name = "struct"};
  std::vector<std::string> keywords;
  for (const sql::ExprPtr& arg : call.args) {
    const auto* named = std::get_if<sql::NamedArgument>(&arg->node);
    if (named != nullptr) keywords.push_back(named->name.text);
    if (named == nullptr && !keywords.empty()) {
      throw Invalid(arg->location, "an argument without a name follows one with a name",
                    "put the named arguments last");
    }
    values.args.push_back(named != nullptr ? named->value : arg);
  }
  std::vector<ExprPtr> args = BindArguments(values, expr.location, clause).args;
  if (is_aggregate) {
    const sql::Call rows{.name = "collect_list",
                         .args = {std::make_shared<const sql::Expr>(values, expr.location)},
                         .over = call.over};
    args = {BindCall(rows, expr.location, clause)};
  }
  spellings_[&expr] = {.text = traits.name, .arguments = call.args};
  const HostFunctionPtr bound = function.Bind(std::move(keywords), session_.settings.time_zone);
  return MakeExpr(Call{HostCallName(*bound), std::move(args), bound}, traits.result, expr.location);
}

}  // namespace weir::plan::resolve
