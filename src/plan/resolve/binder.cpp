#include "plan/resolve/binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/sql_functions.h"

namespace weir::plan::resolve {
namespace {

ExprPtr RefAt(const Column& column, const Location& location) {
  return MakeExpr(ColumnRef{column.id}, column.type, location);
}

/// The function that `name` calls though it has no parentheses; else empty.
std::string BareFunction(const sql::Name& name) {
  if (name.parts.size() != 1) return {};
  std::string word = ToLower(name.parts.front());
  if (word == "user" || word == "session_user") return "current_user";
  if (word == "grouping__id") return "grouping_id";
  const bool is_bare =
      word == "current_date" || word == "current_timestamp" || word == "current_user";
  return is_bare ? word : "";
}

bool IsCountOfRows(const sql::Call& call) {
  if (call.name != "count" || call.distinct || call.args.size() != 1) return false;
  const auto* star = std::get_if<sql::Star>(&call.args.front()->node);
  if (star == nullptr || !star->except.empty()) return false;
  if (star->qualifier.empty()) return true;
  throw Invalid(
      call.args.front()->location,
      fmt::format("count({}.*) could mean rows, or rows with no NULL", Dotted(star->qualifier)),
      "write count(*), or name the columns");
}

/// The text in `text COLLATE UTF8_BINARY`, which is how all text compares; else null.
const sql::Expr* PlainlyCollated(const sql::Call& call) {
  if (call.name != "collate" || call.args.size() != 2) return nullptr;
  const auto* name = std::get_if<sql::Literal>(&call.args[1]->node);
  const bool is_plain = name != nullptr && !name->value.IsNull() &&
                        EqualsIgnoreCase(FormatValue(name->value, name->type), "UTF8_BINARY");
  return is_plain ? call.args.front().get() : nullptr;
}

}  // namespace

std::string FieldName(const sql::Expr& arg) {
  if (const auto* alias = std::get_if<sql::Alias>(&arg.node)) return alias->names.front().text;
  if (const auto* name = std::get_if<sql::ColumnName>(&arg.node)) return name->parts.back();
  if (const auto* access = std::get_if<sql::FieldAccess>(&arg.node)) return access->field.text;
  const auto* call = std::get_if<sql::Call>(&arg.node);
  if (call == nullptr || call->name != "[]") return {};
  const auto* key = std::get_if<sql::Literal>(&call->args.back()->node);
  const bool is_text = key != nullptr && key->type.Is(TypeKind::kString) && !key->value.IsNull();
  return is_text ? key->value.AsString() : "";
}

bool IsGenerator(std::string_view function) {
  return FindFunction(function) == FunctionKind::kGenerator;
}

const sql::Call* AsGenerator(const sql::Expr& expr) {
  const auto* call = std::get_if<sql::Call>(&expr.node);
  return call != nullptr && !call->over && !call->host && IsGenerator(call->name) ? call : nullptr;
}

PlanPtr ApplyGenerator(const PlanPtr& input, const Generator& generator) {
  std::vector<Column> output = input->output;
  output.insert(output.end(), generator.columns.begin(), generator.columns.end());
  return MakePlan(Generate{generator.rows, generator.outer}, {input}, std::move(output),
                  generator.location);
}

const sql::Expr& WithoutAlias(const sql::ExprPtr& expr) {
  const auto* alias = std::get_if<sql::Alias>(&expr->node);
  return alias != nullptr ? *alias->expr : *expr;
}

ExprPtr FollowFields(ExprPtr base, const sql::Name& name, std::size_t first) {
  for (std::size_t part = first; part < name.parts.size(); ++part) {
    base = ResolveField(base, name.parts[part], name.location);
  }
  return base;
}

Binder::Binder(Resolver& resolver, const Environment& environment, const Scope& scope,
               SelectState* select)
    : session_(resolver.session()),
      resolver_(&resolver),
      environment_(&environment),
      scope_(scope),
      select_(select) {}

Binder::Binder(const Session& session, const Scope& scope) : session_(session), scope_(scope) {}

Binder::Binder(const Session& session, const Scope& scope, const Environment* environment,
               Resolver* resolver)
    : session_(session), resolver_(resolver), environment_(environment), scope_(scope) {}

ExprPtr Binder::Bind(const sql::Expr& expr, const Clause& clause) {
  ExprPtr bound = BindNode(expr, clause);
  if (select_ != nullptr) spellings_[&expr].type = bound->type;
  return bound;
}

ExprPtr Binder::BindNode(const sql::Expr& expr, const Clause& clause) {
  const Location& location = expr.location;
  const auto misplaced = [&](const char* what, const char* remedy) -> ExprPtr {
    throw Invalid(location, fmt::format("{} cannot be used here", what), remedy);
  };
  return std::visit(
      Overloaded{
          [&](const sql::Literal& literal) {
            return MakeExpr(Literal{literal.is_local ? FromClocks(literal.value) : literal.value},
                            literal.type, location);
          },
          [&](const sql::ColumnName& name) {
            return name.frame != 0 || name.position
                       ? BindFrameName(expr, name)
                       : BindName(expr, {name.parts, location}, clause);
          },
          [&](const sql::Call& call) {
            if (call.host) return BindHostCall(expr, *call.host, clause);
            const UserFunction* own = FindUserFunction(call.name, session_);
            if (own != nullptr && own->definition.host)
              return BindHostCall(expr, *own->definition.host, clause);
            return own != nullptr ? BindSqlFunction(expr, *own, clause)
                                  : BindCall(call, location, clause);
          },
          [&](const sql::Cast& cast) {
            return WrittenCast(Bind(*cast.operand, clause), cast.type, location, cast.is_try);
          },
          [&](const sql::FieldAccess& access) {
            return ResolveField(Bind(*access.base, clause), access.field.text,
                                access.field.location);
          },
          [&](const sql::Subquery& subquery) { return BindSubquery(expr, subquery, clause); },
          [&](const sql::Star&) { return misplaced("*", "name a column"); },
          [&](const sql::Lambda&) {
            return misplaced("a lambda", "pass it to a function such as transform or filter");
          },
          [&](const sql::Alias&) { return misplaced("an alias", "remove it"); },
          [&](const sql::NamedArgument&) {
            return misplaced("a named argument", "pass the arguments by position");
          },
          [&](const sql::TableArgument&) {
            return misplaced("a table", "pass it to a table function, in FROM");
          }},
      expr.node);
}

ExprPtr Binder::BindCondition(const sql::Expr& expr, const Clause& clause) {
  try {
    return SettleInSubqueries(AsCondition(Bind(expr, clause), clause.name), /*is_condition=*/true);
  } catch (const Error& error) {
    throw error.OrAt(expr.location);
  }
}

Generator Binder::BindGenerator(const sql::Call& call, const Location& location,
                                const Clause& clause) {
  const ExprPtr rows = ResolveFolding(BindArguments(call, location, clause));
  return {.rows = rows,
          .outer = call.name.ends_with("_outer"),
          .columns = NewColumns(rows->type.element().fields()),
          .location = location};
}

ExprPtr Binder::UseItem(const Column& item, const Location& location) const {
  const DerivedColumns::Entry* entry = select_->derived.Find(item.id);
  if (entry != nullptr && entry->kind == DerivedColumns::Kind::kItem) {
    const ExprPtr& value = entry->definition;
    if (value->As<ColumnRef>() != nullptr) return value;
  }
  return RefAt(item, location);
}

std::string Binder::NameOf(const sql::Expr& expr) const {
  return DefaultName(expr, spellings_, select_->windows);
}

ExprPtr Binder::BindName(const sql::Expr& expr, const sql::Name& name, const Clause& clause) {
  if (ExprPtr parameter = BindParameter(expr, name)) return parameter;
  if (ExprPtr local = BindLocalName(expr, name, clause)) return local;
  if (const std::string function = BareFunction(name); !function.empty()) {
    spellings_[&expr] = {function + "()", function == "grouping_id" ? name.parts.front() : ""};
    return BindCall({.name = function}, name.location, clause);
  }
  for (const Environment* level = environment_; level != nullptr; level = level->parent) {
    if (level->columns == nullptr) continue;
    if (const std::optional<Match> match = level->columns->Find(name)) {
      spellings_[&expr] = {fmt::format("outer({})", Dotted(name.parts)), name.parts.back()};
      return FollowFields(RefAt(match->column, name.location), name, match->part + 1);
    }
  }
  if (const FunctionCall* call = EnclosingCall(environment_)) {
    if (ExprPtr argument = FindArgument(*call, name)) {
      spellings_[&expr] = {fmt::format("outer({})", Dotted(name.parts)), name.parts.back()};
      return argument;
    }
  }
  std::vector<std::string> others = ColumnNames(parameters_);
  if (clause.items != nullptr) {
    for (const Column& item : clause.items->Visible()) others.push_back(item.name);
  }
  throw scope_.Unknown(name, others);
}

ExprPtr Binder::BindParameter(const sql::Expr& expr, const sql::Name& name) {
  const auto parameter = std::find_if(
      parameters_.rbegin(), parameters_.rend(),
      [&](const Column& column) { return EqualsIgnoreCase(column.name, name.parts.front()); });
  if (parameter == parameters_.rend()) return nullptr;
  NameParts spelling = name.parts;
  spelling.front() = "namedlambdavariable()";
  spellings_[&expr] = {.text = Dotted(spelling)};
  return FollowFields(RefAt(*parameter, name.location), name, 1);
}

ExprPtr Binder::BindLocalName(const sql::Expr& expr, const sql::Name& name, const Clause& clause) {
  const auto find_item = [&]() -> std::optional<Match> {
    if (clause.items == nullptr) return std::nullopt;
    std::optional<Match> item = clause.items->Find(name);
    // In `SELECT t.x AS t FROM t ORDER BY t.y`, the name cannot be a path into the item.
    if (item && name.parts.size() > 1 && !item->column.type.IsNested()) return std::nullopt;
    return item;
  };
  const auto use_item = [&](const Match& item) {
    spellings_[&expr] = {fmt::format("lateralAliasReference({})", Dotted(name.parts)),
                         name.parts.back()};
    return FollowFields(UseItem(item.column, name.location), name, 1);
  };
  if (clause.items_first) {
    if (const std::optional<Match> item = find_item()) return use_item(*item);
  }
  const std::optional<Match> input = scope_.Find(name);
  if (!input || (clause.yields && clause.yields(input->column))) {
    if (const std::optional<Match> item = find_item()) return use_item(*item);
  }
  if (!input) return nullptr;
  spellings_[&expr] = {Dotted(name.parts, input->part), name.parts.back(),
                       input->part + 1 < name.parts.size()};
  return FollowFields(RefAt(input->column, name.location), name, input->part + 1);
}

ExprPtr Binder::BindCall(const sql::Call& call, const Location& location, const Clause& clause) {
  if (const sql::Expr* text = PlainlyCollated(call)) return Bind(*text, clause);
  if (call.name == "with-field" || call.name == "without-field")
    return BindFieldChange(call, location, clause);
  if (call.args.empty() &&
      (call.name == "input_file_name" || call.name == "input_file_block_start" ||
       call.name == "input_file_block_length")) {
    return BindInputFile(call.name, location);
  }
  if (call.name == "grouping" || call.name == "grouping_id") {
    return BindGrouping(call, location, clause);
  }
  // Plans hold count(*) with no arguments, so the function table cannot refuse this.
  if (call.name == "count" && call.args.empty()) {
    throw Invalid(location, "count() needs an argument", "count rows with count(*)");
  }
  const std::optional<FunctionKind> kind = FindFunction(call.name);
  // The function table explains an unknown name, which matters more than its arguments' faults.
  if (!kind) return ResolveCall({.name = call.name, .location = location}, session_);
  const bool is_windowable = kind == FunctionKind::kAggregate || kind == FunctionKind::kWindow;
  if (call.over && !is_windowable) {
    throw Invalid(location, fmt::format("{}() is not a window function", call.name),
                  "put OVER on an aggregate, or on a function such as row_number or lag");
  }
  if (call.over) return BindWindow(call, location, clause);
  if (kind == FunctionKind::kAggregate) return BindAggregate(call, location, clause);
  if (kind == FunctionKind::kWindow) {
    throw Invalid(location, fmt::format("{}() needs a window", call.name),
                  "add OVER (PARTITION BY ... ORDER BY ...)");
  }
  if (kind == FunctionKind::kGenerator) {
    throw Invalid(location, fmt::format("{}() makes rows, so it cannot be used here", call.name),
                  "make it a whole select item, or use LATERAL VIEW");
  }
  if (ExprPtr collated = BindCollated(call, location, clause)) return collated;
  return ResolveFolding(BindArguments(call, location, clause));
}

CallSite Binder::BindArguments(const sql::Call& call, const Location& location,
                               const Clause& clause) {
  CallSite site{.name = call.name,
                .distinct = call.distinct,
                .ignore_nulls = call.ignore_nulls,
                .location = location};
  const bool is_struct = call.name == "struct" || call.name == "arrays_zip";
  const auto add = [&](ExprPtr arg, std::string name) {
    site.args.push_back(std::move(arg));
    if (is_struct) site.arg_names.push_back(std::move(name));
  };
  const bool counts_rows = IsCountOfRows(call);
  for (const sql::ExprPtr& arg : call.args) {
    if (counts_rows) {
      spellings_[arg.get()] = {.text = "1"};
    } else if (const auto* star = std::get_if<sql::Star>(&arg->node)) {
      std::vector<std::string> names;
      for (NamedExpr& column : BindStar(*star, arg->location)) {
        names.push_back(column.name);
        add(std::move(column.expr), std::move(column.name));
      }
      spellings_[arg.get()] = {.text = weir::Join(names, ", ")};
    } else if (const auto* lambda = std::get_if<sql::Lambda>(&arg->node)) {
      add(BindLambda(*lambda, site, clause), "");
    } else {
      add(Bind(is_struct ? WithoutAlias(arg) : *arg, clause), is_struct ? FieldName(*arg) : "");
    }
  }
  if (call.filter) site.filter = BindCondition(*call.filter, clause);
  site.within_group = BindSortKeys(call.within_group, clause);
  return site;
}

ExprPtr Binder::BindLambda(const sql::Lambda& lambda, const CallSite& site, const Clause& clause) {
  const std::vector<DataType> types = LambdaParameterTypes(site, lambda.parameters.size());
  Require(types.size() == lambda.parameters.size(), "each parameter of a lambda has a type");
  std::vector<Column> parameters;
  for (const sql::Identifier& name : lambda.parameters) {
    for (const Column& earlier : parameters) {
      if (!EqualsIgnoreCase(earlier.name, name.text)) continue;
      throw Invalid(name.location, fmt::format("two parameters are called '{}'", name.text),
                    "rename one of them");
    }
    parameters.push_back(NewColumn(name.text, types[parameters.size()]));
  }
  const std::size_t outer_count = parameters_.size();
  parameters_.insert(parameters_.end(), parameters.begin(), parameters.end());
  const ExprPtr body = Bind(*lambda.body, clause);
  parameters_.resize(outer_count);
  return MakeExpr(Lambda{std::move(parameters), body}, body->type, lambda.body->location);
}

ExprPtr Binder::BindInputFile(const std::string& function, const Location& location) const {
  const std::string field =
      function == "input_file_name" ? "file_path" : function.substr(function.find('_') + 1);
  std::vector<Column> sources;
  for (const ScopeColumn& entry : scope_.columns()) {
    if (entry.column.hidden && !entry.merged_key && entry.column.name == "_metadata") {
      sources.push_back(entry.column);
    }
  }
  if (sources.size() == 1) {
    return ResolveField(RefAt(sources.front(), location), field, location);
  }
  if (sources.empty()) {
    throw Error(codes::kUnsupported, location,
                {.cause = function + "() is not directly above a read of files",
                 .remedy = "call it in the SELECT whose FROM reads the files"});
  }
  throw Invalid(location, function + "() could mean the files of more than one source",
                fmt::format("write t._metadata.{}, where t is the source's alias", field));
}

}  // namespace weir::plan::resolve
