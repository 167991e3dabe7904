// Text, patterns, encodings and hashes. Absent arguments are filled in, so engines see one form.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/number_pattern.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/unicode.h"
#include "plan/coercion.h"
#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();

Parameter TextOrBinary() { return OneOf({kString, kBinary}); }

ExprPtr Text(std::string text) { return StringLiteral(std::move(text)); }

/// As Binding::Expect. The last parameters are optional, and then get `defaults`.
void ExpectWithDefaults(Binding& call, const std::vector<Parameter>& parameters,
                        const std::vector<ExprPtr>& defaults) {
  const std::size_t required = parameters.size() - defaults.size();
  call.ExpectCount(required, parameters.size());
  while (call.size() < parameters.size()) call.args().push_back(defaults[call.size() - required]);
  call.Expect(parameters);
}

Resolver WithDefaults(std::vector<Parameter> parameters, std::vector<ExprPtr> defaults,
                      DataType result) {
  return [parameters = std::move(parameters), defaults = std::move(defaults),
          result = std::move(result)](Binding& call) {
    ExpectWithDefaults(call, parameters, defaults);
    return call.Result(result);
  };
}

/// BINARY if all the arguments at `indexes` are, else STRING.
TypeKind TextKind(const Binding& call, std::initializer_list<std::size_t> indexes) {
  const auto is_binary = [&](std::size_t i) {
    return i >= call.size() || call.type(i).Is(kBinary);
  };
  return std::ranges::all_of(indexes, is_binary) ? kBinary : kString;
}

/// `read` of a constant, with its errors placed at the argument.
template <class Read>
auto ReadConstant(const Binding& call, std::size_t index, Read read) try {
  return read(call.RequiredConstant(index).AsString());
} catch (const Error& error) {
  const Location& place = call.arg(index)->location;
  throw error.OrAt(place.file ? place : call.location());
}

bool IsKnownText(const Binding& call, std::size_t index) {
  const std::optional<Value> value = ConstantValue(*call.arg(index));
  return value && !value->IsNull();
}

void RequireOneCharacter(const Binding& call, std::size_t index) {
  const Value value = call.Constant(index);
  if (value.IsNull() || CountUtf16Units(value.AsString()) == 1) return;
  call.Fail(
      codes::kTypeMismatch,
      fmt::format("'{}' needs one character, not '{}'", call.name(), Printable(value.AsString())),
      "give a string of length 1");
}

/// trim(characters, text), as Spark orders them, becomes `name`(text, characters).
Resolver Trimming(std::string name) {
  return [name = std::move(name)](Binding& call) {
    call.Expect({kString, Optional(kString)});
    if (call.size() == 1)
      call.args().push_back(Text(" "));
    else
      std::swap(call.args()[0], call.args()[1]);
    return call.ResultAs(name, kString);
  };
}

ExprPtr ResolveSubstring(Binding& call) {
  ExpectWithDefaults(call, {TextOrBinary(), kInt, kInt}, {IntLiteral(kMaxInt)});
  return call.Result(call.type(0));
}

ExprPtr ResolveLeft(Binding& call) {
  call.Expect({TextOrBinary(), kInt});
  return call.Rewrite("substring", {call.arg(0), IntLiteral(1), call.arg(1)});
}

ExprPtr ResolveOverlay(Binding& call) {
  const TypeKind kind = TextKind(call, {0, 1});
  ExpectWithDefaults(call, {kind, kind, kInt, kInt}, {IntLiteral(-1)});
  return call.Result(kind);
}

ExprPtr ResolvePad(Binding& call) {
  const TypeKind kind = TextKind(call, {0, 2});
  const std::string filler(1, kind == kBinary ? '\0' : ' ');
  ExpectWithDefaults(call, {kind, kInt, kind}, {MakeLiteral({filler}, kind)});
  return call.Result(kind);
}

ExprPtr ResolveContainment(Binding& call) {
  const TypeKind kind = TextKind(call, {0, 1});
  call.Expect({kind, kind});
  return call.Result(kBoolean);
}

ExprPtr ResolveConcatWs(Binding& call) {
  call.Expect({kString, Repeated(OneOf({kString, kArray}))});
  for (std::size_t i = 1; i < call.size(); ++i) {
    if (!call.type(i).Is(kArray)) continue;
    if (call.type(i).element().IsNested()) call.Mismatch(i, "STRING or ARRAY<STRING>");
    call.CastArg(i, DataType::Array(kString));
  }
  return call.Result(kString);
}

ExprPtr ResolveElt(Binding& call) {
  call.Expect({kInt, Any(), Repeated(Any())});
  const bool binary = std::all_of(call.args().begin() + 1, call.args().end(),
                                  [](const ExprPtr& arg) { return arg->type.Is(kBinary); });
  const TypeKind kind = binary ? kBinary : kString;
  call.Expect({kInt, Repeated(kind)});
  return call.Result(kind);
}

ExprPtr ResolveSpace(Binding& call) {
  call.Expect({kInt});
  return call.Rewrite("repeat", {Text(" "), call.arg(0)});
}

ExprPtr ResolveMask(Binding& call) {
  ExpectWithDefaults(call, {kString, kString, kString, kString, kString},
                     {Text("X"), Text("x"), Text("n"), NullOf(kString)});
  for (std::size_t i = 1; i < call.size(); ++i) RequireOneCharacter(call, i);
  return call.Result(kString);
}

ExprPtr ResolveLike(Binding& call) {
  ExpectWithDefaults(call, {kString, kString, kString}, {Text("\\")});
  call.args()[2] = MakeLiteral(call.RequiredConstant(2), kString);
  RequireOneCharacter(call, 2);
  return call.Result(kBoolean);
}

ExprPtr ResolveIlike(Binding& call) {
  call.Expect({kString, kString, Optional(kString)});
  call.args()[0] = call.Rewrite("lower", {call.arg(0)});
  if (IsKnownText(call, 1)) {  // It stays a constant, which engines match much faster.
    std::string pattern;
    AppendLowerCase(pattern, call.Constant(1).AsString());
    call.args()[1] = Text(std::move(pattern));
  } else {
    call.args()[1] = call.Rewrite("lower", {call.arg(1)});
  }
  return call.Rewrite("like", call.args());
}

/// For a function of a text, a regular expression and `more`. A bad constant fails a dry run.
Resolver OfRegex(std::vector<Parameter> more, std::vector<ExprPtr> defaults, DataType result) {
  more.insert(more.begin(), {kString, kString});
  return [resolve = WithDefaults(std::move(more), std::move(defaults), std::move(result))](
             Binding& call) {
    ExprPtr resolved = resolve(call);
    if (IsKnownText(call, 1))
      ReadConstant(call, 1, [](std::string_view text) { return Regex(text); });
    return resolved;
  };
}

/// Spark fails on the first match if it is left to ask for group 1 of a pattern that has none.
/// With ANSI mode off, weir gives the whole match instead.
ExprPtr ResolveRegexpExtract(Binding& call) {
  const bool takes_whole_match =
      !call.session().settings.ansi && call.size() == 2 && call.arg(1)->type.Is(kString) &&
      IsKnownText(call, 1) &&
      ReadConstant(call, 1, [](std::string_view text) { return Regex(text); }).group_count() == 0;
  return OfRegex({kInt}, {IntLiteral(takes_whole_match ? 0 : 1)}, kString)(call);
}

ExprPtr ResolveRegexpReplace(Binding& call) {
  ExprPtr resolved = OfRegex({kString, kInt}, {IntLiteral(1)}, kString)(call);
  if (const Value position = call.Constant(3); !position.IsNull() && position.AsInt() < 1) {
    call.Fail(codes::kInvalidParameterValue,
              fmt::format("regexp_replace cannot start at position {}", position.AsInt()),
              "count from 1");
  }
  return resolved;
}

ExprPtr ResolveRegexpSubstr(Binding& call) {
  call.Expect({kString, kString});
  const ExprPtr match = call.Rewrite("regexp_extract", {call.arg(0), call.arg(1), IntLiteral(0)});
  return call.Rewrite("nullif", {match, Text("")});
}

ExprPtr ResolveFormatString(Binding& call) {
  call.Expect({kString, Repeated(Any())});
  for (std::size_t i = 1; i < call.size(); ++i) {
    // Spark shows the address of such a value.
    if (call.type(i).IsNested() || call.type(i).Is(kBinary)) call.Mismatch(i, "a simple value");
  }
  return call.Result(kString);
}

DataType TypeOfTemplate(const Binding& call) {
  if (call.Constant(1).IsNull()) return DataType::Decimal(10, 0);
  return ReadConstant(call, 1,
                      [](std::string_view format) { return NumberTemplate(format).type(); });
}

ExprPtr ResolveToNumber(Binding& call) {
  call.Expect({kString, kString});
  return call.Result(TypeOfTemplate(call));
}

/// The constant format of to_binary or to_char: "hex", "base64" or "utf-8". For try_to_binary, any
/// other gives "".
std::string BinaryFormat(const Binding& call) {
  std::string format = ToLower(call.RequiredConstant(1).AsString());
  if (format == "hex" || format == "base64") return format;
  if (format == "utf-8" || format == "utf8") return "utf-8";
  if (call.name() == "try_to_binary") return "";
  call.Fail(codes::kInvalidFormat, fmt::format("'{}' is not a binary format", Printable(format)),
            "use 'hex', 'base64' or 'utf-8'");
}

ExprPtr ResolveToChar(Binding& call) {
  call.Expect({Any(), kString});
  if (call.type(0).Is(kDate) || call.type(0).IsTimestamp()) {
    return call.Rewrite("date_format", call.args());
  }
  if (call.type(0).Is(kBinary)) {
    const std::string format = BinaryFormat(call);
    if (format == "utf-8") return call.Rewrite("decode", {call.arg(0), Text(format)});
    return call.Rewrite(format, {call.arg(0)});
  }
  call.Expect({kDecimal, kString});
  TypeOfTemplate(call);
  return call.Result(kString);
}

ExprPtr ResolveToBinary(Binding& call) {
  ExpectWithDefaults(call, {kString, kString}, {Text("hex")});
  if (call.Constant(1).IsNull()) return NullOf(kBinary);
  const std::string format = BinaryFormat(call);
  if (format.empty()) return NullOf(kBinary);
  call.args()[1] = Text(format);
  return call.Result(kBinary);
}

/// decode(bytes, charset), or decode(value, search, result, ...[, default]).
ExprPtr ResolveDecode(Binding& call) {
  if (call.size() <= 2) return Signature({kBinary, kString}, kString)(call);
  std::vector<ExprPtr> branches;
  std::size_t next = 1;
  for (; next + 1 < call.size(); next += 2) {
    branches.push_back(call.Rewrite("<=>", {call.arg(0), call.arg(next)}));
    branches.push_back(call.arg(next + 1));
  }
  branches.push_back(next < call.size() ? call.arg(next) : NullOf(kString));
  return call.Rewrite("case", std::move(branches));
}

/// A STRING here is always valid, so the bytes are taken from before a cast to one.
Resolver OfUtf8(TypeKind result) {
  return [result](Binding& call) {
    call.Expect({TextOrBinary()});
    const Cast* cast = call.arg(0)->As<Cast>();
    if (cast != nullptr && cast->operand->type.Is(kBinary)) call.args()[0] = ExprPtr(cast->operand);
    return call.Result(result);
  };
}

ExprPtr ResolveQuote(Binding& call) {
  call.Expect({kString});
  const ExprPtr escaped = call.Rewrite("replace", {call.arg(0), Text("'"), Text("\\'")});
  return call.Rewrite("concat", {Text("'"), escaped, Text("'")});
}

ExprPtr ResolveRandstr(Binding& call) {
  call.Expect({Exactly(OneOf({kInt, kShort, kByte})),
               Optional(Exactly(OneOf({kLong, kInt, kShort, kByte})))});
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value number = call.Constant(i);
    call.args()[i] = LongLiteral(number.IsNull() ? 0 : number.AsInt());
  }
  if (call.Constant(0).AsInt() < 0) {
    call.Fail(codes::kInvalidParameterValue, "randstr is given a negative length",
              "give 0 or more");
  }
  return call.Result(kString);
}

ExprPtr ResolveSentences(Binding& call) {
  call.Expect({Exactly(kString), Optional(Exactly(kString)), Optional(Exactly(kString))});
  if (call.size() > 1 && IsKnownText(call, 1) && ToLower(call.Constant(1).AsString()) == "th") {
    call.Fail(codes::kUnsupported, "sentences has no dictionary for Thai",
              "leave out the language");
  }
  call.args().resize(1);
  return call.Result(DataType::Array(DataType::Array(kString)));
}

/// The release of Spark that weir follows, and a word in place of its revision.
ExprPtr ResolveVersion(Binding& call) {
  call.ExpectCount(0, 0);
  return Text("4.1.2 weir");
}

Resolver Hashing(TypeKind result) {
  return [result](Binding& call) {
    call.Expect({Any(), Repeated(Any())});
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (call.type(i).Contains(kVariant)) {
        call.Fail(codes::kTypeMismatch,
                  "equal VARIANTs may have different bytes, so one has no hash",
                  "hash to_json(...) in its place");
      }
      if (!call.type(i).Contains(kMap)) continue;
      call.Fail(codes::kTypeMismatch, "equal maps may have different hashes, so a map has none",
                "hash array_sort(map_entries(...)) in its place");
    }
    return call.Result(result);
  };
}

}  // namespace

std::vector<Function> StringFunctions() {
  const Resolver text_to_text = Signature({kString}, kString);
  const DataType texts = DataType::Array(kString);
  return {
      {"upper ucase", text_to_text},
      {"lower lcase", text_to_text},
      {"initcap", text_to_text},
      {"length len char_length character_length", Signature({TextOrBinary()}, kInt)},
      {"octet_length", Signature({TextOrBinary()}, kInt)},
      {"bit_length", Signature({TextOrBinary()}, kInt)},
      {"btrim", WithDefaults({kString, kString}, {Text(" ")}, kString)},
      {"trim", Trimming("btrim")},
      {"ltrim", Trimming("trim-start")},
      {"rtrim", Trimming("trim-end")},
      {"substring substr", ResolveSubstring},
      {"left", ResolveLeft},
      {"right", Signature({kString, kInt}, kString)},
      {"overlay", ResolveOverlay},
      {"substring_index", Signature({kString, kString, kInt}, kString)},
      {"split_part", Signature({kString, kString, kInt}, kString)},
      {"instr", Signature({kString, kString}, kInt)},
      {"locate position charindex", WithDefaults({kString, kString, kInt}, {IntLiteral(1)}, kInt)},
      {"find_in_set", Signature({kString, kString}, kInt)},
      {"contains", ResolveContainment},
      {"startswith", ResolveContainment},
      {"endswith", ResolveContainment},
      {"concat_ws", ResolveConcatWs},
      {"elt", ResolveElt},
      {"replace", WithDefaults({kString, kString, kString}, {Text("")}, kString)},
      {"translate", Signature({kString, kString, kString}, kString)},
      {"lpad", ResolvePad},
      {"rpad", ResolvePad},
      {"repeat", Signature({kString, kInt}, kString)},
      {"space", ResolveSpace},
      {"mask", ResolveMask},
      {"ascii", Signature({kString}, kInt)},
      {"chr char", Signature({kLong}, kString)},
      {"levenshtein", WithDefaults({kString, kString, kInt}, {IntLiteral(kMaxInt)}, kInt)},
      {"soundex", text_to_text},
      {"luhn_check", Signature({kString}, kBoolean)},
      {"quote", ResolveQuote},
      {.names = "randstr", .resolve = ResolveRandstr, .stability = Stability::kRandom},
      {"sentences", ResolveSentences},
      {"version", ResolveVersion},

      {"like", ResolveLike},
      {"ilike", ResolveIlike},
      {"rlike regexp regexp_like", OfRegex({}, {}, kBoolean)},
      {"regexp_count", OfRegex({}, {}, kInt)},
      {"regexp_instr", OfRegex({kInt}, {IntLiteral(0)}, kInt)},
      {"regexp_extract", ResolveRegexpExtract},
      {"regexp_extract_all", OfRegex({kInt}, {IntLiteral(1)}, texts)},
      {"regexp_substr", ResolveRegexpSubstr},
      {"regexp_replace", ResolveRegexpReplace},
      {"split", OfRegex({kInt}, {IntLiteral(-1)}, texts)},
      {"str_to_map", OfRegex({kString}, {Text(","), Text(":")}, DataType::Map(kString, kString))},

      {"format_string printf", ResolveFormatString},
      {"format_number", Signature({Exactly(Numeric()), Exactly(OneOf({kInt, kString}))}, kString)},
      {"to_char to_varchar", ResolveToChar},
      {"to_number", ResolveToNumber},
      {"try_to_number", ResolveToNumber},

      {"base64", Signature({kBinary}, kString)},
      {"unbase64", Signature({kString}, kBinary)},
      {"hex", Signature({OneOf({kLong, kBinary, kString})}, kString)},
      {"unhex", Signature({kString}, kBinary)},
      {"encode", Signature({kString, kString}, kBinary)},
      {"decode", ResolveDecode},
      {"to_binary", ResolveToBinary},
      {"try_to_binary", ResolveToBinary},
      {"is_valid_utf8", OfUtf8(kBoolean)},
      {"make_valid_utf8", OfUtf8(kString)},
      {"validate_utf8", OfUtf8(kString)},
      {"try_validate_utf8", OfUtf8(kString)},
      {"url_encode", text_to_text},
      {"url_decode", text_to_text},
      {"try_url_decode", text_to_text},
      {"parse_url", Signature({kString, kString, Optional(kString)}, kString)},
      {"try_parse_url", Signature({kString, kString, Optional(kString)}, kString)},

      {"md5", Signature({kBinary}, kString)},
      {"sha1 sha", Signature({kBinary}, kString)},
      {"sha2", Signature({kBinary, kInt}, kString)},
      {"crc32", Signature({kBinary}, kLong)},
      {"bitmap_bit_position", Signature({kLong}, kLong)},
      {"bitmap_bucket_number", Signature({kLong}, kLong)},
      {"bitmap_count", Signature({Exactly(kBinary)}, kLong)},
      {"hash", Hashing(kInt)},
      {"xxhash64", Hashing(kLong)},
  };
}

}  // namespace weir::plan::functions
