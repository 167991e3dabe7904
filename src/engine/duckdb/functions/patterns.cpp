// LIKE, regular expressions and number formats.

#include <fmt/format.h>

#include <set>

#include "base/number_pattern.h"
#include "base/printf.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using std::int64_t;
using Text = std::string_view;

class LikePattern {
 public:
  LikePattern(Text pattern, Text escape) {
    for (Text rest = pattern; !rest.empty();) {
      const bool escaped = rest.starts_with(escape);
      if (escaped) rest.remove_prefix(escape.size());
      const Text next = FirstCharacters(rest, 1);
      rest.remove_prefix(next.size());
      const bool is_wildcard = next == "%" || next == "_";
      if (escaped && !is_wildcard && next != escape) {
        throw Error(codes::kInvalidFormat,
                    {fmt::format("in the pattern '{}', '{}' is not followed by '%', '_' or itself",
                                 Printable(pattern), escape),
                     "double it to match it, or choose another character with ESCAPE"});
      }
      if (is_wildcard && !escaped) {
        steps_ += next == "%" ? kAnyText : kAnyCharacter;
      } else {
        steps_ += next;
      }
    }
  }

  /// Only the latest "%" is ever retried, so the time is at most the product of the two lengths.
  [[nodiscard]] bool Accepts(Text text) const {
    Text steps = steps_;
    std::optional<std::pair<Text, Text>> retry;
    while (!text.empty()) {
      if (steps.starts_with(kAnyText)) {
        steps.remove_prefix(1);
        retry = {steps, text};
      } else if (steps.starts_with(kAnyCharacter) || steps.starts_with(text[0])) {
        text.remove_prefix(steps[0] == kAnyCharacter ? FirstCharacters(text, 1).size() : 1);
        steps.remove_prefix(1);
      } else if (retry) {
        retry->second.remove_prefix(FirstCharacters(retry->second, 1).size());
        std::tie(steps, text) = *retry;
      } else {
        return false;
      }
    }
    return steps.find_first_not_of(kAnyText) == Text::npos;
  }

 private:
  // Bytes that UTF-8 never has.
  static constexpr char kAnyText = '\xFF';
  static constexpr char kAnyCharacter = '\xFE';

  std::string steps_;
};

std::string RenderLike(Rendering& call) {
  const std::string escape = call.Constant(2).value().AsString();
  // DuckDB turns these into ranges and plain searches. On others it can take exponential time.
  if (const std::optional<Value> constant = call.Constant(1); constant && !constant->IsNull()) {
    const std::string special = escape + '_' + '\0';
    if (constant->AsString().find_first_of(special) == Text::npos) return call.Expand("$0 LIKE $1");
  }
  auto compiled =
      call.Compile<LikePattern>(1, [escape](Text pattern) { return LikePattern(pattern, escape); });
  Kernel kernel = RowWise([compiled](Text text, Text pattern, Text /*escape*/) mutable {
    return compiled(pattern).Accepts(text);
  });
  kernel.can_fail = !call.Constant(1);
  return call.Native(std::move(kernel));
}

template <class Pattern>
Compiled<Pattern> Compile(const Rendering& call, std::size_t index) {
  return call.Compile<Pattern>(index, [](Text text) { return Pattern(text); });
}

/// For a function whose second argument is a regular expression: calls `function` with that
/// compiled.
template <class Result, class... More>
Renderer WithRegex(Result (*function)(Text, const Regex&, More...)) {
  return [function](Rendering& call) {
    return call.Native(RowWise([function, compiled = Compile<Regex>(call, 1)](
                                   Text text, Text pattern, More... more) mutable {
      return function(text, compiled(pattern), more...);
    }));
  };
}

bool Rlike(Text text, const Regex& regex) { return Matches(regex, text).Next(); }

int64_t RegexpCount(Text text, const Regex& regex) {
  int64_t count = 0;
  for (Matches match(regex, text); match.Next();) ++count;
  return count;
}

/// Spark gives the place of the whole match, whichever group is asked for.
int64_t RegexpInstr(Text text, const Regex& regex, int64_t /*group*/) {
  Matches match(regex, text);
  return match.Next() ? CountUtf16Units(text.substr(0, match.start())) + 1 : 0;
}

Text CheckedGroup(const Regex& regex, const Matches& match, int64_t group) {
  const auto count = static_cast<int64_t>(regex.group_count());
  if (group >= 0 && group <= count) return match.Group(group).value_or("");
  throw Error(
      codes::kInvalidParameterValue,
      {fmt::format("group {} is asked for, but the pattern has {}", group, Count(count, "group")),
       "put the wanted part in parentheses, or ask for group 0, the whole match"});
}

Text RegexpExtract(Text text, const Regex& regex, int64_t group) {
  Matches match(regex, text);
  return match.Next() ? CheckedGroup(regex, match, group) : "";
}

Value TextValue(Text text) { return {std::string(text)}; }

Value RegexpExtractAll(Text text, const Regex& regex, int64_t group) {
  std::vector<Value> found;
  for (Matches match(regex, text); match.Next();) {
    found.push_back(TextValue(CheckedGroup(regex, match, group)));
  }
  return {std::move(found)};
}

std::string RegexpReplace(Text text, const Regex& regex, Text replacement, int64_t position) {
  std::string out(FirstUtf16Units(text, position - 1));
  if (position == 1 || out.size() < text.size()) {
    regex.ReplaceAll(text.substr(out.size()), replacement, out);
  }
  return out;
}

/// Unlike Java, Spark splits on the empty pattern into characters alone, with no empty last part.
std::vector<Text> SplitAsSpark(Text text, const Regex& regex, int64_t limit) {
  std::vector<Text> parts = regex.Split(text, static_cast<int>(limit));
  if (regex.pattern().empty() && !text.empty() && parts.back().empty()) parts.pop_back();
  return parts;
}

Value SplitToArray(Text text, const Regex& regex, int64_t limit) {
  const std::vector<Text> parts = SplitAsSpark(text, regex, limit);
  std::vector<Value> elements;
  elements.reserve(parts.size());
  for (const Text part : parts) elements.push_back(TextValue(part));
  return {std::move(elements)};
}

Value StrToMap(Text text, const Regex& between_pairs, const Regex& after_key) {
  std::vector<Value> entries;
  std::set<Text> keys;
  for (const Text pair : SplitAsSpark(text, between_pairs, -1)) {
    const std::vector<Text> parts = SplitAsSpark(pair, after_key, 2);
    if (!keys.insert(parts[0]).second) {
      throw Error(codes::kDuplicatedMapKey,
                  {fmt::format("the key '{}' occurs twice in a map", Printable(parts[0])),
                   "use split and transform to keep the pairs as an array"});
    }
    entries.push_back({Row{TextValue(parts[0]), parts.size() > 1 ? TextValue(parts[1]) : Value()}});
  }
  return {std::move(entries)};
}

std::string RenderStrToMap(Rendering& call) {
  return call.Native(RowWise([first = Compile<Regex>(call, 1), second = Compile<Regex>(call, 2)](
                                 Text text, Text between_pairs, Text after_key) mutable {
    return StrToMap(text, first(between_pairs), second(after_key));
  }));
}

std::string RenderFormatString(Rendering& call) {
  std::vector<DataType> types;
  for (std::size_t i = 1; i < call.size(); ++i) types.push_back(call.arg(i).type);
  return call.Native(ValueWise([types = std::move(types)](const Row& args) {
    if (args[0].IsNull()) return Value();
    return Value{JavaPrintf(args[0].AsString(), std::span(args).subspan(1), types)};
  }));
}

std::string FormatNumber(const Value& number, const DataType& type, const DecimalPattern& pattern) {
  if (type.IsFloating()) return pattern.Format(number.AsDouble());
  if (type.IsIntegral()) return pattern.Format(Decimal{.unscaled = number.AsInt()});
  return pattern.Format(Decimal{.unscaled = number.AsDecimal(), .scale = type.scale()});
}

std::string RenderFormatNumber(Rendering& call) {
  const DataType type = call.arg(0).type;
  if (call.arg(1).type.Is(kString)) {
    return call.Native(RowWise([type, compiled = Compile<DecimalPattern>(call, 1)](
                                   const Value& number, Text pattern) mutable {
      return FormatNumber(number, type, compiled(pattern));
    }));
  }
  return call.Native(RowWise([type](const Value& number, int64_t places) {
    if (places < 0) return Value();
    return Value{FormatNumber(number, type, DecimalPattern::WithPlaces(static_cast<int>(places)))};
  }));
}

std::string RenderToChar(Rendering& call) {
  return call.Native(NeverFails(
      RowWise([scale = call.arg(0).type.scale(), compiled = Compile<NumberTemplate>(call, 1)](
                  Int128 unscaled, Text format) mutable {
        return compiled(format).Format({.unscaled = unscaled, .scale = scale});
      })));
}

Kernel TryToNumber(const Rendering& call) {
  return NeverFails(
      RowWise([compiled = Compile<NumberTemplate>(call, 1)](Text text, Text format) mutable {
        return compiled(format).Parse(text);
      }));
}

std::string RenderToNumber(Rendering& call) {
  return call.Native(FailOnNull(TryToNumber(call), [](const Row& args) {
    throw Error(codes::kInvalidFormat, {fmt::format("{} does not have the number format {}",
                                                    Show(args[0], kString), Show(args[1], kString)),
                                        "correct the format, or use try_to_number to get NULL"});
  }));
}

}  // namespace

std::vector<Function> PatternFunctions() {
  return {
      {"like", RenderLike},
      {"rlike", WithRegex(Rlike)},
      {"regexp_count", WithRegex(RegexpCount)},
      {"regexp_instr", WithRegex(RegexpInstr)},
      {"regexp_extract", WithRegex(RegexpExtract)},
      {"regexp_extract_all", WithRegex(RegexpExtractAll)},
      {"regexp_replace", WithRegex(RegexpReplace)},
      {"split", WithRegex(SplitToArray)},
      {"str_to_map", RenderStrToMap},
      {"format_string", RenderFormatString},
      {"format_number", RenderFormatNumber},
      {"to_char", RenderToChar},
      {"to_number", RenderToNumber},
      {"try_to_number", [](Rendering& call) { return call.Native(TryToNumber(call)); }},
  };
}

}  // namespace weir::engine::duck::functions
