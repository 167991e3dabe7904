#include "plan/resolve/default_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/overloaded.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/binder.h"

namespace weir::plan::resolve {
namespace {

using Texts = std::vector<std::string>;

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// Arguments that Spark shows though they were not written: with `count` given, `text` follows.
struct ImpliedArgument {
  std::string_view function;
  std::size_t count;
  std::string_view text;
};

constexpr auto kImpliedArguments = std::to_array<ImpliedArgument>({
    {"approx_percentile", 2, "10000"},
    {"array_sort", 1,
     "lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS NULL)), 0, "
     "(IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, "
     "(IF((namedlambdavariable() < namedlambdavariable()), -1, (IF((namedlambdavariable() > "
     "namedlambdavariable()), 1, 0)))))))))), namedlambdavariable(), namedlambdavariable())"},
    {"aggregate", 3, "lambdafunction(namedlambdavariable(), namedlambdavariable())"},
    {"bround", 1, "0"},
    {"from_unixtime", 1, "yyyy-MM-dd HH:mm:ss"},
    {"lag", 1, "1"},
    {"lag", 2, "NULL"},
    {"lead", 1, "1"},
    {"lead", 2, "NULL"},
    {"listagg", 1, "NULL"},
    {"locate", 2, "1"},
    {"lpad", 2, " "},
    {"months_between", 2, "true"},
    {"overlay", 3, "-1"},
    {"percentile", 2, "1"},
    {"percentile_approx", 2, "10000"},
    {"position", 2, "1"},
    {"reduce", 3, "lambdafunction(namedlambdavariable(), namedlambdavariable())"},
    {"regexp_extract", 2, "1"},
    {"regexp_extract_all", 2, "1"},
    {"regexp_replace", 3, "1"},
    {"replace", 2, ""},
    {"round", 1, "0"},
    {"rpad", 2, " "},
    {"sort_array", 1, "true"},
    {"split", 2, "-1"},
    {"str_to_map", 1, ","},
    {"str_to_map", 2, ":"},
    {"string_agg", 1, "NULL"},
    {"substr", 2, "2147483647"},
    {"substring", 2, "2147483647"},
    {"to_unix_timestamp", 1, "yyyy-MM-dd HH:mm:ss"},
    {"unix_timestamp", 0, "current_timestamp()"},
    {"unix_timestamp", 1, "yyyy-MM-dd HH:mm:ss"},
});

/// Functions that Spark treats as casts, so that they keep a column's name.
bool IsCastFunction(const sql::Call& call) {
  return call.args.size() == 1 &&
         IsOneOf(call.name, {"bigint", "binary", "boolean", "date", "decimal", "double", "float",
                             "int", "smallint", "string", "timestamp", "tinyint"});
}

std::string TypeText(const DataType& type) { return ToUpper(type.ToString()); }

std::string LiteralText(const sql::Literal& literal) {
  if (literal.value.IsNull()) return "NULL";
  if (literal.type.Is(TypeKind::kBinary)) {
    std::string hex;
    for (const char byte : literal.value.AsString()) {
      hex += fmt::format("{:02X}", static_cast<unsigned char>(byte));
    }
    return fmt::format("X'{}'", hex);
  }
  std::string text = FormatValue(literal.is_local ? FromClocks(literal.value) : literal.value,
                                 literal.type, SessionZone());
  if (!literal.type.Is(TypeKind::kDate) && !literal.type.IsTimestamp()) return text;
  return fmt::format("{} '{}'", TypeText(literal.type), text);
}

/// The last key of a path such as `$.a['b c'][0]`.
std::string LastPathKey(std::string_view path) {
  while (path.ends_with(']') && !path.ends_with("']")) path = path.substr(0, path.rfind('['));
  if (!path.ends_with("']")) return std::string(path.substr(path.rfind('.') + 1));
  path.remove_suffix(2);
  return std::string(path.substr(path.rfind("['") + 2));
}

/// Operators and the other forms that are not shown as calls; else nothing.
std::optional<std::string> SpecialForm(const std::string& name, const Texts& args) {
  const auto tail = [&] { return weir::Join({args.begin() + 1, args.end()}, ", "); };
  if (args.size() == 1) {
    if (name == "not") return fmt::format("(NOT {})", args[0]);
    if (name == "negative") return fmt::format("(- {})", args[0]);
    if (name == "positive") return fmt::format("(+ {})", args[0]);
    if (name == "~") return "~" + args[0];
    if (name == "log") return fmt::format("LOG(E(), {})", args[0]);
    if (name == "isnull") return fmt::format("({} IS NULL)", args[0]);
    if (name == "isnotnull") return fmt::format("({} IS NOT NULL)", args[0]);
  }
  if (args.size() < 2) return std::nullopt;
  if (IsOneOf(name, {"+", "-", "*", "/", "%", "div", "&", "|", "^", "<<", ">>", ">>>", "=", "<=>",
                     "<", "<=", ">", ">="})) {
    return fmt::format("({} {} {})", args[0], name, args[1]);
  }
  if (name == "and" || name == "or")
    return fmt::format("({} {} {})", args[0], ToUpper(name), args[1]);
  if (name == "[]") return fmt::format("{}[{}]", args[0], args[1]);
  if (name == "in") return fmt::format("({} IN ({}))", args[0], tail());
  if (name == "if") return fmt::format("(IF({}, {}))", args[0], tail());
  if (name == "like") return fmt::format("{} LIKE {}", args[0], args[1]);
  if (name == "extract") return fmt::format("extract({} FROM {})", args[0], args[1]);
  if (name == "btrim") return fmt::format("TRIM(BOTH {} FROM {})", args[1], args[0]);
  if (name == "ltrim") return fmt::format("TRIM(LEADING {} FROM {})", args[0], args[1]);
  if (name == "rtrim") return fmt::format("TRIM(TRAILING {} FROM {})", args[0], args[1]);
  if (name != "case") return std::nullopt;
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < args.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", args[i], args[i + 1]);
  }
  return text + (args.size() % 2 == 1 ? " ELSE " + args.back() : "") + " END";
}

std::string ShownName(const std::string& name) {
  const bool in_capitals = IsOneOf(
      name,
      {"acos",         "asin",    "atan",   "atan2", "cbrt",  "ceil",    "cos",   "cosh",
       "cot",          "degrees", "e",      "exp",   "expm1", "floor",   "hypot", "log",
       "log10",        "log1p",   "log2",   "pi",    "power", "radians", "rank",  "dense_rank",
       "percent_rank", "rlike",   "signum", "sin",   "sinh",  "sqrt",    "tan",   "tanh"});
  return in_capitals ? ToUpper(name) : name;
}

class Namer {
 public:
  Namer(const Spellings& spellings, const std::vector<sql::NamedWindow>& windows)
      : spellings_(spellings), windows_(windows) {}

  /// The name that `expr` passes on from a column, a field or a path; else empty.
  [[nodiscard]] std::string Inherited(const sql::Expr& expr) const {
    const auto* cast = std::get_if<sql::Cast>(&expr.node);
    const sql::Expr& source = cast != nullptr ? *cast->operand : expr;
    if (std::holds_alternative<sql::ColumnName>(source.node)) {
      const Spelling& spelling = spellings_.at(&source);
      return cast != nullptr && spelling.is_field ? "" : spelling.column;
    }
    if (const auto* access = std::get_if<sql::FieldAccess>(&expr.node)) {
      const bool is_path = std::holds_alternative<sql::ColumnName>(access->base->node);
      return is_path ? access->field.text : "";
    }
    const auto* call = std::get_if<sql::Call>(&source.node);
    return call != nullptr && call->name == ":" ? LastPathKey(Text(*call->args.back())) : "";
  }

  [[nodiscard]] std::string Text(const sql::Expr& expr) const {
    return std::visit(
        Overloaded{[&](const sql::Literal& literal) { return LiteralText(literal); },
                   [&](const sql::Call& call) {
                     const auto own = spellings_.find(&expr);
                     if (own == spellings_.end() || !own->second.arguments) return CallText(call);
                     return fmt::format("{}({})", own->second.text,
                                        weir::Join(All(*own->second.arguments), ", "));
                   },
                   [&](const sql::Cast& cast) {
                     if (cast.type.IsNested()) return Text(*cast.operand);
                     return fmt::format("{}({} AS {})", cast.is_try ? "TRY_CAST" : "CAST",
                                        Text(*cast.operand), TypeText(cast.type));
                   },
                   [&](const sql::FieldAccess& access) {
                     return Text(*access.base) + "." + access.field.text;
                   },
                   [&](const sql::Lambda& lambda) {
                     Texts parts(lambda.parameters.size() + 1, "namedlambdavariable()");
                     parts.front() = Text(*lambda.body);
                     return fmt::format("lambdafunction({})", weir::Join(parts, ", "));
                   },
                   [&](const sql::Alias& alias) {
                     return fmt::format("{} AS {}", Text(*alias.expr), alias.names.front().text);
                   },
                   [&](const sql::Subquery& subquery) { return SubqueryText(expr, subquery); },
                   [&](const auto&) { return Spelt(expr); }},
        expr.node);
  }

 private:
  [[nodiscard]] std::string Spelt(const sql::Expr& expr) const {
    const auto spelling = spellings_.find(&expr);
    return spelling == spellings_.end() ? "" : spelling->second.text;
  }

  [[nodiscard]] Texts All(const std::vector<sql::ExprPtr>& exprs) const {
    Texts texts;
    texts.reserve(exprs.size());
    for (const sql::ExprPtr& expr : exprs) texts.push_back(Text(*expr));
    return texts;
  }

  [[nodiscard]] std::string SubqueryText(const sql::Expr& expr,
                                         const sql::Subquery& subquery) const {
    const std::string outer = Spelt(expr);
    if (subquery.kind == sql::Subquery::Kind::kScalar) return "scalarsubquery(" + outer + ")";
    if (subquery.kind == sql::Subquery::Kind::kExists) return "exists(" + outer + ")";
    return fmt::format("({} IN (listquery({})))", weir::Join(All(subquery.operands), ", "), outer);
  }

  [[nodiscard]] std::string CallText(const sql::Call& call) const {
    Texts args = All(call.args);
    if (IsCastFunction(call)) return args.front();
    if (std::optional<std::string> text = SpecialForm(call.name, args)) return *std::move(text);
    for (const ImpliedArgument& implied : kImpliedArguments) {
      if (implied.function == call.name && implied.count == args.size()) {
        args.emplace_back(implied.text);
      }
    }
    const bool hides_options = IsOneOf(call.name, {"any_value", "first", "first_value", "from_json",
                                                   "last", "last_value", "to_json"});
    if (hides_options && !args.empty()) args.resize(1);
    std::string text = fmt::format("{}({}{})", ShownName(call.name),
                                   call.distinct ? "DISTINCT " : "", weir::Join(args, ", "));
    if (!call.within_group.empty()) {
      const sql::SortKey& key = call.within_group.front();
      text += fmt::format(" WITHIN GROUP (ORDER BY {})",
                          call.name.starts_with("percentile")
                              ? Text(*key.expr) + (key.descending ? " DESC" : "")
                              : OrderText(call.within_group));
    }
    if (call.filter) text += fmt::format(" FILTER (WHERE {})", Text(*call.filter));
    if (call.over) text += fmt::format(" OVER ({})", WindowText(call, args));
    return text;
  }

  [[nodiscard]] std::string OrderText(const std::vector<sql::SortKey>& keys) const {
    Texts texts;
    for (const sql::SortKey& key : keys) {
      texts.push_back(fmt::format("{} {} NULLS {}", Text(*key.expr),
                                  key.descending ? "DESC" : "ASC",
                                  key.nulls_first ? "FIRST" : "LAST"));
    }
    return weir::Join(texts, ", ");
  }

  [[nodiscard]] std::string WindowText(const sql::Call& call, const Texts& args) const {
    const sql::WindowSpec& spec = FindWindow(*call.over, windows_);
    std::string text;
    if (!spec.partition_by.empty()) {
      text += fmt::format("PARTITION BY {} ", weir::Join(All(spec.partition_by), ", "));
    }
    if (!spec.order_by.empty()) text += fmt::format("ORDER BY {} ", OrderText(spec.order_by));
    if (spec.frame) {
      return text + fmt::format("{} BETWEEN {} AND {}", spec.frame->rows ? "ROWS" : "RANGE",
                                BoundText(spec.frame->start), BoundText(spec.frame->end));
    }
    if (call.name == "lag" || call.name == "lead") {
      return text + fmt::format("ROWS BETWEEN {0}{1} FOLLOWING AND {0}{1} FOLLOWING",
                                call.name == "lag" ? "-" : "", args.at(1));
    }
    if (spec.order_by.empty()) {
      return text + "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    }
    const bool rows =
        IsOneOf(call.name, {"dense_rank", "ntile", "percent_rank", "rank", "row_number"});
    return text + (rows ? "ROWS" : "RANGE") + " BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
  }

  [[nodiscard]] std::string BoundText(const sql::FrameBound& bound) const {
    switch (bound.kind) {
      case sql::FrameBound::Kind::kUnboundedPreceding:
        return "UNBOUNDED PRECEDING";
      case sql::FrameBound::Kind::kPreceding:
        return Text(*bound.offset) + " PRECEDING";
      case sql::FrameBound::Kind::kCurrentRow:
        return "CURRENT ROW";
      case sql::FrameBound::Kind::kFollowing:
        return Text(*bound.offset) + " FOLLOWING";
      case sql::FrameBound::Kind::kUnboundedFollowing:
        break;
    }
    return "UNBOUNDED FOLLOWING";
  }

  const Spellings& spellings_;
  const std::vector<sql::NamedWindow>& windows_;
};

}  // namespace

std::string DefaultName(const sql::Expr& expr, const Spellings& spellings,
                        const std::vector<sql::NamedWindow>& windows) {
  const Namer namer(spellings, windows);
  const std::string inherited = namer.Inherited(expr);
  return inherited.empty() ? namer.Text(expr) : inherited;
}

}  // namespace weir::plan::resolve
