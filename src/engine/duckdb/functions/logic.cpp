// Comparisons, conditions and choices between values.

#include <fmt/format.h>

#include "base/text.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

Renderer Ordering(std::string_view symbol) {
  return [symbol](Rendering& call) {
    return fmt::format("({} {} {})", Orderable(call, call.arg(0)), symbol,
                       Orderable(call, call.arg(1)));
  };
}

std::string RenderIn(Rendering& call) {
  const std::vector<Sql> candidates(call.args().begin() + 1, call.args().end());
  return fmt::format("({} IN {})", call.arg(0).text, call.Expand("$*", candidates));
}

/// DuckDB evaluates both sides, so a right side that can fail is kept from the rows for which the
/// left one is `decisive`.
Renderer Connective(std::string_view word, std::string_view decisive) {
  return [word, decisive](Rendering& call) {
    const std::string right = call.arg(1).traits.can_fail
                                  ? fmt::format("CASE WHEN $0 IS NOT {} THEN $1 END", decisive)
                                  : "$1";
    return call.Expand(fmt::format("$0 {} {}", word, right), call.args());
  };
}

std::string RenderCase(Rendering& call) {
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < call.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", call.arg(i).text, call.arg(i + 1).text);
  }
  if (call.size() % 2 == 1) text += " ELSE " + call.args().back().text;
  return fmt::format("({} END)", text);
}

std::string RenderNullIf(Rendering& call) {
  return call.Once(call.arg(0), [&](const Sql& value) {
    const Sql& other = call.arg(1);
    return fmt::format("(CASE WHEN {} = {} THEN NULL ELSE {} END)",
                       RenderCast(call, value, other.type, false), other.text, value.text);
  });
}

/// `sign` is that of the comparison by which one value beats another.
Renderer Extreme(std::string_view pattern, int sign) {
  return [pattern, sign](Rendering& call) {
    if (!call.type().IsNested()) return call.Expand(pattern);
    return call.Native(
        NeverFails(ValueWise([sign](const Row& values) { return ExtremeOf(values, sign); })));
  };
}

std::string RenderRaiseError(Rendering& call) {
  return call.Raise(call.args(), [](const Row& args) {
    constexpr std::size_t kLongestMessage = 2000;
    return Error(codes::kUserRaised,
                 {.cause = Printable(FormatValue(args[0], kString), kLongestMessage),
                  .remedy = "the query asks for this error; correct the data, or the check"});
  });
}

}  // namespace

std::vector<Function> LogicFunctions() {
  return {
      {"=", Template("$0 = $1")},
      {"<=>", Template("$0 IS NOT DISTINCT FROM $1")},
      {"<", Ordering("<")},
      {"<=", Ordering("<=")},
      {">", Ordering(">")},
      {">=", Ordering(">=")},
      {"in", RenderIn},
      {"between", Template("$0 BETWEEN $1 AND $2")},
      {"isnull", Template("$0 IS NULL")},
      {"isnotnull", Template("$0 IS NOT NULL")},
      {"and", Connective("AND", "FALSE")},
      {"or", Connective("OR", "TRUE")},
      {"not", Template("NOT $0")},
      {"case", RenderCase},
      {"coalesce", Template("coalesce($*)")},
      {"nullif", RenderNullIf},
      {"greatest", Extreme("greatest($*)", 1)},
      {"least", Extreme("least($*)", -1)},
      {"raise_error", RenderRaiseError},
  };
}

}  // namespace weir::engine::duck::functions
