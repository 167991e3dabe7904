#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/decimal.h"
#include "base/text.h"
#include "python/lowering.h"
#include "sql/parser.h"

namespace weir::python {
namespace {

using sql::ExprPtr;

constexpr int kDeepestExpression = 1000;
/// What session.py gives as the seed where the user gave none.
constexpr std::int64_t kNoSeed = std::numeric_limits<std::int64_t>::max();

sql::FrameId FrameOf(const Json& body) { return body.value("plan_id", std::int64_t{-1}) + 1; }

/// Infinities and NaN come as Python writes them.
double DoubleOf(const Json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

/// PySpark claims one type for all decimals.
ExprPtr DecimalLiteral(const std::string& text, const Speller& at) {
  const std::optional<ParsedDecimal> parsed = ParseDecimalDigits(text);
  const int scale = parsed ? std::clamp(parsed->value.scale, 0, kMaxDecimalPrecision) : 0;
  const std::optional<Int128> unscaled =
      parsed ? FitDecimal(*parsed, DataType::Decimal(kMaxDecimalPrecision, scale)) : std::nullopt;
  if (!unscaled) {
    at.Fail(codes::kNumericValueOutOfRange, fmt::format("{} is no DECIMAL", Printable(text)),
            "give a number of at most 38 digits");
  }
  const auto digits =
      static_cast<int>(FormatDecimal(*unscaled < 0 ? -*unscaled : *unscaled, 0).size());
  return at.Literal({*unscaled}, DataType::Decimal(std::max(digits, scale), scale));
}

ExprPtr StarOf(const Json& body, const Speller& at) {
  sql::Star star{.frame = FrameOf(body)};
  if (const std::string target = body.value("unparsed_target", ""); target.ends_with(".*"))
    star.qualifier = sql::ParseColumnPath(target.substr(0, target.size() - 2), at.location);
  return at.Expr(std::move(star));
}

/// `pattern` or table.`pattern`; anything else is a plain name.
ExprPtr PatternOf(const Json& body, const Speller& at) {
  const std::string text = body.value("col_name", "");
  const std::size_t start = text.find('`');
  if (!text.ends_with('`') || start + 1 == text.size()) return at.Named(text);
  sql::Star star{.pattern = text.substr(start + 1, text.size() - start - 2)};
  if (start > 0) star.qualifier = {text.substr(0, start - 1)};
  return at.Expr(std::move(star));
}

/// A cast keeps the name that its operand was given.
ExprPtr CastOf(const ExprPtr& operand, const Json& body, const Speller& at) {
  const std::string type = body.value("type", body.value("type_str", ""));
  ExprPtr cast = at.Expr(sql::Cast{Unaliased(operand), sql::ParseDataType(type, at.location),
                                   body.value("eval_mode", "") == "EVAL_MODE_TRY"});
  if (const auto* alias = std::get_if<sql::Alias>(&operand->node))
    return at.Expr(sql::Alias{cast, alias->names});
  const auto* inner = std::get_if<sql::Cast>(&operand->node);
  const auto* name =
      inner == nullptr ? nullptr : std::get_if<sql::ColumnName>(&inner->operand->node);
  return name != nullptr && name->parts.size() == 1 ? at.As(cast, name->parts.front()) : cast;
}

const sql::Literal* LastLiteral(const sql::Call& call) {
  return call.args.empty() ? nullptr : std::get_if<sql::Literal>(&call.args.back()->node);
}

/// Where PySpark's name or arguments for a function are not SQL's.
void SpellAsSql(sql::Call& call) {
  if (call.name == "==") call.name = "=";
  if (call.name == "when") call.name = "case";
  if (call.name == "product") call.shown_as = std::exchange(call.name, "product-of");
  if (call.name == "negative") call.shown_as = "negative";
  const sql::Literal* last = LastLiteral(call);
  if (last == nullptr) return;
  const bool is_random =
      call.name.starts_with("rand") || call.name == "shuffle" || call.name == "uniform";
  if (call.name == "uuid" || (is_random && last->value == Value{kNoSeed})) {
    call.args.pop_back();
  } else if (call.name == "nth_value" && call.args.size() == 3) {
    call.ignore_nulls = last->value == Value{true};
    call.args.pop_back();
  }
}

sql::FrameBound BoundOf(const Json& bound, sql::FrameBound::Kind unbounded, const Speller& at) {
  if (bound.contains("unbounded")) return {unbounded};
  if (!bound.contains("value")) return {};
  return {sql::FrameBound::Kind::kFollowing, LowerLiteral(bound["value"].at("literal"), at)};
}

}  // namespace

ExprPtr LowerLiteral(const Json& literal, const Speller& at) {
  using enum TypeKind;
  static const std::map<std::string, TypeKind> whole = {{"byte", kByte},
                                                        {"short", kShort},
                                                        {"integer", kInt},
                                                        {"long", kLong},
                                                        {"date", kDate},
                                                        {"timestamp", kTimestamp},
                                                        {"timestamp_ntz", kTimestampNtz},
                                                        {"day_time_interval", kDayTimeInterval}};
  const std::string& kind = literal.begin().key();
  const Json& value = literal.front();
  if (whole.contains(kind)) return at.Integer(value, whole.at(kind));
  if (kind == "string") return at.Text(value);
  if (kind == "boolean") return at.Literal({value.get<bool>()}, kBoolean);
  if (kind == "double" || kind == "float")
    return at.Literal({DoubleOf(value)}, kind == "float" ? kFloat : kDouble);
  if (kind == "binary") return at.Literal({std::string(BytesOf(value))}, kBinary);
  if (kind == "decimal") return DecimalLiteral(value.at("value"), at);
  if (kind == "null")
    return at.Literal({}, sql::ParseDataType(value.get<std::string>(), at.location));
  if (kind != "array") {
    at.Fail(codes::kUnsupported, fmt::format("weir does not support a literal {}", kind),
            "keep the value as a string");
  }
  Exprs elements;
  for (const Json& element : Part(value, "elements")) elements.push_back(LowerLiteral(element, at));
  return at.Call("array", std::move(elements));
}

ExprPtr Lowering::Item(const Json& expression, const Speller& outer) {
  const std::string place = expression.value("at", "");
  const Speller at = place.empty() ? outer : Speller{runtime_->places().Find(place)};
  if (++depth_ > kDeepestExpression) {
    at.Fail(codes::kLimitExceeded,
            fmt::format("a Column may be nested {} deep", WithThousands(kDeepestExpression)),
            "compute its parts as columns of their own");
  }
  const auto node = expression.begin().key() == "at" ? ++expression.begin() : expression.begin();
  ExprPtr expr = Node(node.key(), *node, at);
  --depth_;
  return expr;
}

ExprPtr Lowering::Operand(const Json& expression, const Speller& outer) {
  return Unaliased(Item(expression, outer));
}

Exprs Lowering::Items(const Json& expressions, const Speller& outer) {
  Exprs items;
  for (const Json& expression : expressions) items.push_back(Item(expression, outer));
  return items;
}

Exprs Lowering::Operands(const Json& expressions, const Speller& outer) {
  Exprs operands = Items(expressions, outer);
  std::ranges::transform(operands, operands.begin(), Unaliased);
  return operands;
}

std::vector<sql::SortKey> Lowering::SortKeys(const Json& orders, const Speller& outer) {
  std::vector<sql::SortKey> keys;
  for (const Json& order : orders) {
    keys.push_back({.expr = Operand(order.at("child"), outer),
                    .descending = order.value("direction", "") == "SORT_DIRECTION_DESCENDING",
                    .nulls_first = order.value("null_ordering", "") == "SORT_NULLS_FIRST"});
  }
  return keys;
}

ExprPtr Lowering::Node(const std::string& kind, const Json& body, const Speller& at) {
  const auto operand = [&](const char* key) { return Operand(body.at(key), at); };
  if (kind == "unresolved_attribute") {
    const std::string name = body.value("unparsed_identifier", "");
    return at.Expr(sql::ColumnName{sql::ParseColumnPath(name, at.location), FrameOf(body)});
  }
  if (kind == "literal") return LowerLiteral(body, at);
  if (kind.ends_with("_function") && kind != "lambda_function") return Call(body, at);
  if (kind == "cast") return CastOf(Item(body.at("expr"), at), body, at);
  if (kind == "window") return Windowed(body, at);
  if (kind == "unresolved_star") return StarOf(body, at);
  if (kind == "unresolved_regex") return PatternOf(body, at);
  if (kind == "subquery_expression") return Subquery(body, at);
  if (kind == "expression_string")
    return sql::ParseSelectItem(body.value("expression", ""), at.location);
  if (kind == "unresolved_extract_value")
    return at.Call("[]", {operand("child"), operand("extraction")});
  if (kind == "unresolved_named_lambda_variable")
    return at.Expr(sql::ColumnName{body.at("name_parts")});
  if (kind == "named_argument_expression")
    return at.Expr(sql::NamedArgument{{body.at("key"), at.location}, operand("value")});
  if (kind == "alias") {
    sql::Alias alias{operand("expr")};
    for (const Json& name : Part(body, "name")) alias.names.push_back({name, at.location});
    return alias.names.empty() ? alias.expr : at.Expr(std::move(alias));
  }
  if (kind == "lambda_function") {
    sql::Lambda lambda{.body = operand("function")};
    for (const Json& each : body.at("arguments"))
      lambda.parameters.push_back({each.at("name_parts").at(0), at.location});
    return at.Expr(std::move(lambda));
  }
  if (kind == "update_fields") {
    Exprs args = {operand("struct_expression"), at.Text(body.value("field_name", ""))};
    if (!body.contains("value_expression")) return at.Call("without-field", std::move(args));
    args.push_back(operand("value_expression"));
    return at.Call("with-field", std::move(args));
  }
  if (kind == "sort_order") {
    at.Fail(codes::kInvalidQuery, "asc() and desc() give an order, not a value",
            "use them in orderBy");
  }
  at.Fail(codes::kUnsupported, fmt::format("weir does not support the expression {}", kind),
          "docs/python.md lists what a Column can do");
}

ExprPtr Lowering::Call(const Json& body, const Speller& at) {
  sql::Call call{.name = body.value("function_name", ""),
                 .distinct = body.value("is_distinct", false)};
  const Json& args = Part(body, "arguments");
  if (body.contains("python_udf")) {
    call.args = Operands(args, at);
    call.host = Function(body, at);
    return at.Expr(std::move(call));
  }
  call.name = ToLower(call.name);
  const bool names_fields = call.name == "struct" || call.name == "arrays_zip";
  call.args = names_fields ? Items(args, at) : Operands(args, at);
  if (call.name == "and" || call.name == "or") return at.Chain(call.name, call.args);
  if (call.name == "in" && call.args.size() == 1) return at.Literal({false}, TypeKind::kBoolean);
  SpellAsSql(call);
  return at.Expr(std::move(call));
}

ExprPtr Lowering::Windowed(const Json& body, const Speller& at) {
  using enum sql::FrameBound::Kind;
  const ExprPtr function = Operand(body.at("window_function"), at);
  const auto* plain = std::get_if<sql::Call>(&function->node);
  if (plain == nullptr || plain->over) {
    at.Fail(codes::kInvalidQuery,
            "over() follows something that is no aggregate or window function",
            "call it directly on the function, as in sum(x).over(window).cast(...)");
  }
  sql::Call call = *plain;
  call.over = {.partition_by = Operands(Part(body, "partition_spec"), at),
               .order_by = SortKeys(Part(body, "order_spec"), at)};
  if (const Json& frame = Part(body, "frame_spec"); !frame.empty()) {
    call.over->frame = {.rows = frame.at("frame_type") == "FRAME_TYPE_ROW",
                        .start = BoundOf(frame.at("lower"), kUnboundedPreceding, at),
                        .end = BoundOf(frame.at("upper"), kUnboundedFollowing, at)};
  }
  return Speller{function->location}.Expr(std::move(call));
}

ExprPtr Lowering::Subquery(const Json& body, const Speller& at) {
  using enum sql::Subquery::Kind;
  const std::string type = body.at("subquery_type");
  if (type == "SUBQUERY_TYPE_TABLE_ARG")
    at.Fail(codes::kUnsupported, "weir does not support asTable()", "use mapInPandas");
  sql::Subquery subquery{.query = Input(body.value("plan_id", 0)),
                         .operands = Operands(Part(body, "in_subquery_values"), at)};
  if (type != "SUBQUERY_TYPE_SCALAR") subquery.kind = type == "SUBQUERY_TYPE_IN" ? kIn : kExists;
  return at.Expr(std::move(subquery));
}

}  // namespace weir::python
