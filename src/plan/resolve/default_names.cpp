#include "plan/resolve/default_names.h"

#include <fmt/format.h>

#include <utility>

#include "base/decimal.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "plan/coercion.h"
#include "plan/resolve/binder.h"
#include "plan/resolve/call_names.h"

namespace weir::plan::resolve {
namespace {

using Texts = std::vector<std::string>;

std::string TypeText(const DataType& type) { return ToUpper(type.ToString()); }

std::string LiteralText(const sql::Literal& literal) {
  if (literal.value.IsNull()) return "NULL";
  if (literal.type.Is(TypeKind::kDecimal)) {
    return FormatJavaDecimal(literal.value.AsDecimal(), literal.type.scale());
  }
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

/// Spark compares an integer with a decimal constant as it does with a whole number beside that.
void ShowRoundedBound(const sql::Call& call, ShownCall& shown) {
  const std::string& name = shown.name;
  if (name != "<" && name != "<=" && name != ">" && name != ">=") return;
  for (std::size_t side = 0; side < 2; ++side) {
    const auto* bound = std::get_if<sql::Literal>(&call.args[side]->node);
    if (bound == nullptr || !bound->type.Is(TypeKind::kDecimal) ||
        !shown.types[1 - side].IsIntegral())
      continue;
    const bool goes_down = (name == ">" || name == "<=") == (side == 1);
    const std::optional<Int128> whole =
        Rescale({bound->value.AsDecimal(), bound->type.scale()}, DataType::Decimal(18, 0),
                goes_down ? Rounding::kFloor : Rounding::kCeiling);
    if (whole) shown.args[side] = FormatDecimal(*whole, 0);
  }
}

/// The last key of a path such as `$.a['b c'][0]`.
std::string LastPathKey(std::string_view path) {
  while (path.ends_with(']') && !path.ends_with("']")) path = path.substr(0, path.rfind('['));
  if (!path.ends_with("']")) return std::string(path.substr(path.rfind('.') + 1));
  path.remove_suffix(2);
  return std::string(path.substr(path.rfind("['") + 2));
}

bool HasFields(const DataType& type) {
  return (type.Is(TypeKind::kArray) ? type.element() : type).Is(TypeKind::kStruct);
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
    if (call != nullptr && cast == nullptr && call->name == "from_json" &&
        TypeOf(source).Is(TypeKind::kMap)) {
      return "entries";
    }
    return call != nullptr && call->name == ":" ? LastPathKey(Text(*call->args.back())) : "";
  }

  [[nodiscard]] std::string Text(const sql::Expr& expr) const {
    return std::visit(
        Overloaded{[&](const sql::Literal& literal) { return LiteralText(literal); },
                   [&](const sql::Call& call) { return CallText(expr, call); },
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
                   [&](const sql::NamedArgument& argument) {
                     return fmt::format("{} => {}", argument.name.text, Text(*argument.value));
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

  [[nodiscard]] DataType TypeOf(const sql::Expr& expr) const {
    if (const auto* literal = std::get_if<sql::Literal>(&expr.node)) return literal->type;
    const auto spelling = spellings_.find(&expr);
    return spelling == spellings_.end() ? DataType() : spelling->second.type;
  }

  /// `(a, b)`, with each field's name between `quote`s.
  [[nodiscard]] std::string RowText(const std::vector<sql::ExprPtr>& fields,
                                    std::string_view quote) const {
    Texts parts;
    for (const sql::ExprPtr& field : fields) {
      std::string name = FieldName(*field);
      if (name.empty()) name = fmt::format("col{}", parts.size() + 1);
      parts.push_back(fmt::format("{0}{1}{0}, {2}", quote, name, Text(*field)));
    }
    return fmt::format("named_struct({})", weir::Join(parts, ", "));
  }

  [[nodiscard]] std::string SubqueryText(const sql::Expr& expr,
                                         const sql::Subquery& subquery) const {
    const std::string outer = Spelt(expr);
    if (subquery.kind == sql::Subquery::Kind::kScalar) return "scalarsubquery(" + outer + ")";
    if (subquery.kind == sql::Subquery::Kind::kExists) return "exists(" + outer + ")";
    const std::vector<sql::ExprPtr>& left = subquery.operands;
    return fmt::format("({} IN (listquery({})))",
                       left.size() == 1 ? Text(*left.front()) : RowText(left, "'"), outer);
  }

  [[nodiscard]] std::string FieldChangesText(const sql::Expr& expr) const {
    const auto* call = std::get_if<sql::Call>(&expr.node);
    if (call == nullptr || !call->name.ends_with("-field")) return Text(expr);
    return FieldChangesText(*call->args[0]) +
           (call->args.size() > 2 ? ", WithField(" + Text(*call->args[2]) + ")" : ", dropfield()");
  }

  /// LIKE ANY and its kin show only their subject.
  [[nodiscard]] std::string QuantifiedLikeText(const sql::Call& call) const {
    const sql::Call* test = &call;
    while (!test->name.ends_with("like")) test = &std::get<sql::Call>(test->args.front()->node);
    const std::string subject = Text(*test->args.front());
    return fmt::format("{}({})", call.shown_as,
                       test->name == "like" ? subject : "lower(" + subject + ")");
  }

  [[nodiscard]] std::string FunctionText(const sql::Expr& expr, const sql::Call& call) const {
    const auto own = spellings_.find(&expr);
    if (own != spellings_.end()) {
      if (const auto& arguments = own->second.arguments) {
        return fmt::format("{}({})", own->second.text, weir::Join(All(*arguments), ", "));
      }
    }
    if (call.name.ends_with("-field")) return "update_fields(" + FieldChangesText(expr) + ")";
    if (call.name == "[]" && TypeOf(*call.args[1]).Is(TypeKind::kString) &&
        HasFields(TypeOf(*call.args[0]))) {
      return Text(*call.args[0]) + "." + Text(*call.args[1]);
    }
    if (call.shown_as == "named_struct") return RowText(call.args, "");
    if (call.shown_as.find("like") != std::string::npos) return QuantifiedLikeText(call);
    ShownCall shown{.name = call.shown_as.empty() ? call.name : call.shown_as,
                    .args = All(call.args),
                    .result = TypeOf(expr),
                    .distinct = call.distinct,
                    .ignore_nulls = call.ignore_nulls};
    for (const sql::ExprPtr& arg : call.args) shown.types.push_back(TypeOf(*arg));
    ShowRoundedBound(call, shown);
    if (call.name == "string_agg" && !call.within_group.empty()) shown.name = "listagg";
    if (call.name == ":") {
      return fmt::format("variant_get({}, {}) AS {}", shown.args[0], shown.args[1],
                         LastPathKey(shown.args[1]));
    }
    if (call.name == "mode" && shown.args.size() == 2 && shown.args[1] == "true") {
      return fmt::format("mode() WITHIN GROUP (ORDER BY {} DESC)", shown.args[0]);
    }
    return CallName(std::move(shown));
  }

  [[nodiscard]] std::string CallText(const sql::Expr& expr, const sql::Call& call) const {
    std::string text = FunctionText(expr, call);
    if (!call.within_group.empty()) {
      const sql::SortKey& key = call.within_group.front();
      // Spark shows the order of mode the wrong way round.
      const bool is_mode = call.name == "mode";
      text += fmt::format(" WITHIN GROUP (ORDER BY {})",
                          is_mode || call.name.starts_with("percentile")
                              ? Text(*key.expr) + (key.descending != is_mode ? " DESC" : "")
                              : OrderText(call.within_group));
    }
    if (call.filter) text += fmt::format(" FILTER (WHERE {})", Text(*call.filter));
    if (call.over) text += fmt::format(" OVER ({})", WindowText(call));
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

  [[nodiscard]] std::string WindowText(const sql::Call& call) const {
    const sql::WindowSpec& spec = FindWindow(*call.over, windows_);
    std::string text;
    if (!spec.partition_by.empty()) {
      text += fmt::format("PARTITION BY {} ", weir::Join(All(spec.partition_by), ", "));
    }
    if (!spec.order_by.empty()) text += fmt::format("ORDER BY {} ", OrderText(spec.order_by));
    if (spec.frame) {
      const bool by_value = !spec.frame->rows && !spec.order_by.empty();
      const DataType key = by_value ? TypeOf(*spec.order_by.front().expr) : DataType();
      return text + fmt::format("{} BETWEEN {} AND {}", spec.frame->rows ? "ROWS" : "RANGE",
                                BoundText(spec.frame->start, key), BoundText(spec.frame->end, key));
    }
    if (call.name == "lag" || call.name == "lead") {
      std::string offset = call.args.size() > 1 ? Text(*call.args[1]) : "1";
      const std::optional<std::int64_t> rows = ParseInteger(offset);
      if (call.name == "lag") offset = rows ? fmt::to_string(-*rows) : "-" + offset;
      return text + fmt::format("ROWS BETWEEN {0} FOLLOWING AND {0} FOLLOWING", offset);
    }
    if (spec.order_by.empty()) {
      return text + "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    }
    const bool rows =
        call.name.ends_with("rank") || call.name == "ntile" || call.name == "row_number";
    return text + (rows ? "ROWS" : "RANGE") + " BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
  }

  [[nodiscard]] std::string BoundText(const sql::FrameBound& bound, const DataType& key) const {
    switch (bound.kind) {
      case sql::FrameBound::Kind::kUnboundedPreceding:
        return "UNBOUNDED PRECEDING";
      case sql::FrameBound::Kind::kPreceding:
        // The cast to the key's type hides the direction.
        if (key.IsNumeric() && key != TypeOf(*bound.offset)) {
          return fmt::format("(- {}) FOLLOWING", Text(*bound.offset));
        }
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
