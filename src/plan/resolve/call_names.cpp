#include "plan/resolve/call_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/text.h"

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
    {"aes_decrypt", 2, "GCM"},
    {"aes_decrypt", 3, "DEFAULT"},
    {"aes_decrypt", 4, ""},
    {"aes_encrypt", 2, "GCM"},
    {"aes_encrypt", 3, "DEFAULT"},
    {"aes_encrypt", 4, ""},
    {"aes_encrypt", 5, ""},
    {"aggregate", 3, "lambdafunction(namedlambdavariable(), namedlambdavariable())"},
    {"approx_percentile", 2, "10000"},
    {"array_sort", 1,
     "lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS NULL)), 0, "
     "(IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, "
     "(IF((namedlambdavariable() < namedlambdavariable()), -1, (IF((namedlambdavariable() > "
     "namedlambdavariable()), 1, 0)))))))))), namedlambdavariable(), namedlambdavariable())"},
    {"bround", 1, "0"},
    {"from_unixtime", 1, "yyyy-MM-dd HH:mm:ss"},
    {"lag", 1, "1"},
    {"lag", 2, "NULL"},
    {"lead", 1, "1"},
    {"lead", 2, "NULL"},
    {"listagg", 1, "NULL"},
    {"locate", 2, "1"},
    {"lpad", 2, " "},
    {"mask", 1, "X"},
    {"mask", 2, "x"},
    {"mask", 3, "n"},
    {"mask", 4, "NULL"},
    {"months_between", 2, "true"},
    {"ntile", 0, "1"},
    {"overlay", 3, "-1"},
    {"percentile", 2, "1"},
    {"percentile_approx", 2, "10000"},
    {"position", 2, "1"},
    {"reduce", 3, "lambdafunction(namedlambdavariable(), namedlambdavariable())"},
    {"regexp_extract", 2, "1"},
    {"regexp_extract_all", 2, "1"},
    {"regexp_instr", 2, "0"},
    {"regexp_replace", 3, "1"},
    {"replace", 2, ""},
    {"round", 1, "0"},
    {"rpad", 2, " "},
    {"sentences", 1, ""},
    {"sentences", 2, ""},
    {"sort_array", 1, "true"},
    {"split", 2, "-1"},
    {"str_to_map", 1, ","},
    {"str_to_map", 2, ":"},
    {"string_agg", 1, "NULL"},
    {"substr", 2, "2147483647"},
    {"substring", 2, "2147483647"},
    {"to_unix_timestamp", 1, "yyyy-MM-dd HH:mm:ss"},
    {"try_aes_decrypt", 2, "GCM"},
    {"try_aes_decrypt", 3, "DEFAULT"},
    {"try_aes_decrypt", 4, ""},
    {"unix_timestamp", 0, "current_timestamp()"},
    {"unix_timestamp", 1, "yyyy-MM-dd HH:mm:ss"},
});

constexpr auto kShownSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"array_agg", "collect_list"},
    {"curdate", "current_date"},
    {"current_database", "current_schema"},
    {"dateadd", "date_add"},
    {"random", "rand"},
    {"to_varchar", "to_char"},
});

/// Functions that Spark treats as casts, so that they keep a column's name.
bool IsCastFunction(const ShownCall& call) {
  return call.args.size() == 1 &&
         IsOneOf(call.name, {"bigint", "binary", "boolean", "date", "decimal", "double", "float",
                             "int", "smallint", "string", "timestamp", "tinyint"});
}

std::optional<std::string> UnaryForm(const std::string& name, const Texts& args) {
  if (name == "not") return fmt::format("(NOT {})", args[0]);
  if (name == "-") return fmt::format("(- {})", args[0]);
  if (name == "raise_error")
    return fmt::format("raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {}))", args[0]);
  if (name == "positive") return fmt::format("(+ {})", args[0]);
  if (name == "~") return "~" + args[0];
  if (name == "log") return fmt::format("LOG(E(), {})", args[0]);
  if (name == "isnull") return fmt::format("({} IS NULL)", args[0]);
  if (name == "isnotnull") return fmt::format("({} IS NOT NULL)", args[0]);
  return std::nullopt;
}

std::string CaseForm(const Texts& args) {
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < args.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", args[i], args[i + 1]);
  }
  return text + (args.size() % 2 == 1 ? " ELSE " + args.back() : "") + " END";
}

/// Operators and the other forms that are not shown as calls; else nothing.
std::optional<std::string> SpecialForm(const std::string& name, const Texts& args) {
  const auto tail = [&] { return weir::Join({args.begin() + 1, args.end()}, ", "); };
  if (args.size() == 1) return UnaryForm(name, args);
  if (args.empty()) return std::nullopt;
  if (IsOneOf(name, {"+", "-", "*", "/", "%", "div", "&", "|", "^", "<<", ">>", ">>>", "=", "<=>",
                     "<", "<=", ">", ">="})) {
    return fmt::format("({} {} {})", args[0], name, args[1]);
  }
  if (name == "and" || name == "or")
    return fmt::format("({} {} {})", args[0], ToUpper(name), args[1]);
  if (name == "[]") return fmt::format("{}[{}]", args[0], args[1]);
  if (name == "in") return fmt::format("({} IN ({}))", args[0], tail());
  if (name == "if") return fmt::format("(IF({}, {}))", args[0], tail());
  if (name == "like") {
    const bool escapes = args.size() == 3 && args[2] != "\\";
    return args[0] + " LIKE " + args[1] + (escapes ? " ESCAPE '" + args[2] + "'" : "");
  }
  if (name == "extract" || name == "datepart") {
    return fmt::format("{}({} FROM {})", name, args[0], args[1]);
  }
  if (name == "trim-both") return fmt::format("TRIM(BOTH {} FROM {})", args[1], args[0]);
  if (name == "trim") return fmt::format("TRIM(BOTH {} FROM {})", args[0], args[1]);
  if (name == "ltrim") return fmt::format("TRIM(LEADING {} FROM {})", args[0], args[1]);
  if (name == "rtrim") return fmt::format("TRIM(TRAILING {} FROM {})", args[0], args[1]);
  return name == "case" ? std::optional(CaseForm(args)) : std::nullopt;
}

bool IsAnyInterval(const DataType& type) {
  return type.IsInterval() || type.Is(TypeKind::kCalendarInterval);
}

/// Arithmetic on dates, times and intervals, where Spark puts another expression in its place.
std::optional<std::string> TemporalForm(const ShownCall& call) {
  if (call.result.Is(TypeKind::kCalendarInterval) && IsOneOf(call.name, {"*", "/"})) {
    const std::size_t interval = IsAnyInterval(call.types[0]) ? 0 : 1;
    return fmt::format("{}_interval({}, {})", call.name == "*" ? "multiply" : "divide",
                       call.args[interval], call.args[1 - interval]);
  }
  if (call.types.size() != 2 || !IsOneOf(call.name, {"+", "-", "*"})) return std::nullopt;
  const bool gives_time = call.result.Is(TypeKind::kDate) || call.result.IsTimestamp() ||
                          call.result.Is(TypeKind::kString);
  const bool is_reversed =
      call.name == "*" ? IsAnyInterval(call.types[1])
                       : gives_time && (IsAnyInterval(call.types[0]) || call.types[0].IsIntegral());
  const std::string& base = call.args[is_reversed ? 1 : 0];
  const std::string& change = call.args[is_reversed ? 0 : 1];
  const DataType& type = call.types[is_reversed ? 0 : 1];
  if (!gives_time) return fmt::format("({} {} {})", base, call.name, change);
  const bool adds = call.name == "+";
  if (type.IsIntegral()) return fmt::format("date_{}({}, {})", adds ? "add" : "sub", base, change);
  if (!call.result.Is(TypeKind::kDate) || !type.Is(TypeKind::kDayTimeInterval)) {
    return fmt::format("{} {} {}", base, call.name, change);
  }
  const std::string days = fmt::format("extractansiintervaldays({})", change);
  return fmt::format("date_add({}, {})", base, adds ? days : "(- " + days + ")");
}

/// The function that Spark builds for this call.
void ChooseFunction(ShownCall& call) {
  const std::string written_name = call.name;
  for (const auto& [written, shown] : kShownSynonyms) {
    if (call.name == written) call.name = shown;
  }
  if (call.ignore_nulls && IsOneOf(call.name, {"first_value", "last_value"})) {
    call.name.resize(call.name.find('_'));
  }
  if (call.name != "to_char" || call.types.size() != 2) return;
  if (call.types[0].Is(TypeKind::kDate) || call.types[0].IsTimestamp()) call.name = "date_format";
  if (!call.types[0].Is(TypeKind::kBinary)) return;
  const std::string format = ToLower(Trim(call.args[1]));
  call.name = format == "utf-8" ? "decode" : format;
  if (call.name != "decode") call.args.pop_back();
  if (written_name == "to_varchar") call.name = written_name;
}

std::size_t MostArgumentsShown(std::string_view name) {
  if (IsOneOf(name, {"dense_rank", "percent_rank", "rank"})) return 0;
  if (IsOneOf(name, {"ilike", "try_variant_get", "variant_get"})) return 2;
  if (name == "try_make_timestamp") return 6;
  const bool hides_options =
      IsOneOf(name, {"any_value", "approx_count_distinct", "first", "first_value", "from_csv",
                     "from_json", "from_xml", "last", "last_value", "mode", "schema_of_csv",
                     "schema_of_json", "schema_of_xml", "shuffle", "to_csv", "to_json", "to_xml"});
  return hides_options ? 1 : std::string::npos;
}

void CompleteArguments(ShownCall& call) {
  Texts& args = call.args;
  const std::string& name = call.name;
  const auto fill = [&](std::size_t fields, const char* last) {
    while (args.size() < fields) args.emplace_back(args.size() + 1 == fields ? last : "0");
  };
  if (name == "make_interval" || name == "try_make_interval") fill(7, "0.000000");
  if (name == "make_dt_interval") fill(4, "0.000000");
  if (name == "make_ym_interval") fill(2, "0");
  if (IsOneOf(name, {"lpad", "rpad"}) && call.result.Is(TypeKind::kBinary)) fill(3, "X'00'");
  if (name == "assert_true" && args.size() == 1) args.push_back("'" + args[0] + "' is not true!");
  if (name == "convert_timezone" && args.size() == 2)
    args.insert(args.begin(), "current_timezone()");
  for (const ImpliedArgument& implied : kImpliedArguments) {
    if (implied.function == name && implied.count == args.size()) args.emplace_back(implied.text);
  }
  args.resize(std::min(args.size(), MostArgumentsShown(name)));
}

bool IsInCapitals(const ShownCall& call) {
  if (call.name == "ceil" || call.name == "floor") return call.args.size() == 1;
  return IsOneOf(
      call.name,
      {"acos",        "acosh",        "asin",  "asinh",  "atan",    "atan2",   "atanh",
       "cbrt",        "cos",          "cosh",  "cot",    "csc",     "degrees", "dense_rank",
       "e",           "exp",          "expm1", "hypot",  "log",     "log10",   "log1p",
       "log2",        "percent_rank", "pi",    "power",  "radians", "rank",    "regexp",
       "regexp_like", "rlike",        "sec",   "signum", "sin",     "sinh",    "spark_partition_id",
       "sqrt",        "tan",          "tanh"});
}

}  // namespace

std::string CallName(ShownCall call) {
  if (IsCastFunction(call)) return call.args.front();
  if (std::optional<std::string> text = TemporalForm(call)) return *std::move(text);
  if (std::optional<std::string> text = SpecialForm(call.name, call.args)) return *std::move(text);
  ChooseFunction(call);
  CompleteArguments(call);
  return fmt::format("{}({}{}){}", IsInCapitals(call) ? ToUpper(call.name) : call.name,
                     call.distinct ? "DISTINCT " : "", weir::Join(call.args, ", "),
                     call.ignore_nulls && call.name == "nth_value" ? " ignore nulls" : "");
}

}  // namespace weir::plan::resolve
