// Base64, hexadecimal, character sets and URLs.

#include <fmt/format.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>

#include "base/regex.h"
#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/functions/table.h"
#include "formats/json_document.h"

namespace weir::engine::duck::functions {
namespace {

using Text = std::string_view;
using MaybeString = std::optional<std::string>;

constexpr Text kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// In lines of 76 characters, as MIME has it.
std::string Base64(Text bytes) {
  constexpr std::size_t kBytesPerLine = 57;
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += kBytesPerLine) {
    if (at > 0) out += "\r\n";
    out += EncodeBase64(bytes.substr(at, kBytesPerLine));
  }
  return out;
}

/// Passes over characters that are not Base64. Padding may be absent, but not wrong.
MaybeString Unbase64(Text text) {
  const Text body = text.substr(0, text.find('='));
  const Text padding = text.substr(body.size());
  std::string out;
  std::uint32_t bits = 0;
  int pending_bits = 0;
  for (const char c : body) {
    const std::size_t digit = kBase64Digits.find(c);
    if (digit == Text::npos) continue;
    bits = (bits << 6) | digit;
    pending_bits += 6;
    if (pending_bits < 8) continue;
    pending_bits -= 8;
    out += static_cast<char>(bits >> pending_bits);
  }
  const bool padded_rightly =
      padding.empty() || pending_bits == 2 || (pending_bits == 4 && padding.starts_with("=="));
  if (pending_bits == 6 || !padded_rightly) return std::nullopt;
  if (padding.find_first_of(kBase64Digits) != Text::npos) return std::nullopt;
  return out;
}

MaybeString Unhex(Text text) {
  std::string out;
  while (!text.empty()) {
    const Text digits = text.substr(0, 2 - text.size() % 2);  // An odd digit is a byte of its own.
    unsigned char byte = 0;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, byte, 16).ptr != end) return std::nullopt;
    out += static_cast<char>(byte);
    text.remove_prefix(digits.size());
  }
  return out;
}

std::string RenderHex(Rendering& call) {
  if (!call.arg(0).type.Is(kLong)) return call.Expand("hex($0)");
  return call.Native(NeverFails(RowWise([](std::int64_t number) {
    return fmt::format("{:X}", static_cast<std::uint64_t>(number));
  })));
}

MaybeString TryToBinary(Text text, Text format) {
  if (format == "hex") return Unhex(text);
  if (format == "utf-8") return std::string(text);
  static const Regex kStrictBase64(R"(\A[A-Za-z0-9+/\s]*+(?:=\s*+){0,2}\z)");
  return Matches(kStrictBase64, text).Next() ? Unbase64(text) : std::nullopt;
}

/// A character set in which each character is one unit, or two in UTF-16.
struct Charset {
  Text name;
  std::size_t unit_bytes = 1;
  char32_t largest = 0x10FFFF;
  bool little_endian = false;
  bool reads_byte_order_mark = false;
  bool writes_byte_order_mark = false;
};

constexpr char32_t kByteOrderMark = 0xFEFF;

/// With UTF-8, these are all that Spark allows.
constexpr Charset kCharsets[] = {
    {.name = "US-ASCII", .largest = 0x7F},
    {.name = "ISO-8859-1", .largest = 0xFF},
    {.name = "UTF-16BE", .unit_bytes = 2},
    {.name = "UTF-16LE", .unit_bytes = 2, .little_endian = true},
    {.name = "UTF-16",
     .unit_bytes = 2,
     .reads_byte_order_mark = true,
     .writes_byte_order_mark = true},
    {.name = "UTF-32", .unit_bytes = 4, .reads_byte_order_mark = true},
};

Charset FindCharset(Text name) {
  for (const Charset& charset : kCharsets) {
    if (EqualsIgnoreCase(charset.name, name)) return charset;
  }
  throw Error(codes::kInvalidParameterValue,
              {fmt::format("'{}' is not a character set of encode and decode", Printable(name)),
               "use UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE, UTF-16LE or UTF-32"});
}

std::string UnitBytes(char32_t unit, const Charset& charset) {
  std::string bytes;
  for (std::size_t i = 0; i < charset.unit_bytes; ++i) bytes += static_cast<char>(unit >> (8 * i));
  if (!charset.little_endian) std::ranges::reverse(bytes);
  return bytes;
}

/// Requires a whole unit.
char32_t TakeUnit(Text& bytes, const Charset& charset) {
  char32_t unit = 0;
  for (std::size_t i = 0; i < charset.unit_bytes; ++i) {
    const char byte = bytes[charset.little_endian ? charset.unit_bytes - 1 - i : i];
    unit = (unit << 8) | static_cast<unsigned char>(byte);
  }
  bytes.remove_prefix(charset.unit_bytes);
  return unit;
}

MaybeString Encode(Text text, Text charset_name) {
  if (EqualsIgnoreCase(charset_name, "UTF-8")) return std::string(text);
  const Charset charset = FindCharset(charset_name);
  std::string out;
  if (charset.writes_byte_order_mark && !text.empty()) out = UnitBytes(kByteOrderMark, charset);
  for (const char32_t c : CodePoints(text)) {
    if (c > charset.largest) return std::nullopt;
    out += charset.unit_bytes == 2 && c > 0xFFFF
               ? UnitBytes(U16_LEAD(c), charset) + UnitBytes(U16_TRAIL(c), charset)
               : UnitBytes(c, charset);
  }
  return out;
}

void TakeByteOrderMark(Text& bytes, Charset& charset) {
  for (const bool little_endian : {true, false}) {
    charset.little_endian = little_endian;
    if (!bytes.starts_with(UnitBytes(kByteOrderMark, charset))) continue;
    bytes.remove_prefix(charset.unit_bytes);
    return;
  }
}

MaybeString Decode(Text bytes, Text charset_name) {
  if (EqualsIgnoreCase(charset_name, "UTF-8")) {
    std::string text = ToValidUtf8(bytes);
    return text == bytes ? MaybeString(std::move(text)) : std::nullopt;
  }
  Charset charset = FindCharset(charset_name);
  if (bytes.size() % charset.unit_bytes != 0) return std::nullopt;
  if (charset.reads_byte_order_mark) TakeByteOrderMark(bytes, charset);
  std::string out;
  while (!bytes.empty()) {
    char32_t c = TakeUnit(bytes, charset);
    if (charset.unit_bytes == 2 && U16_IS_LEAD(c) && !bytes.empty()) {
      const char32_t trail = TakeUnit(bytes, charset);
      if (U16_IS_TRAIL(trail)) c = U16_GET_SUPPLEMENTARY(c, trail);
    }
    if (c > charset.largest || U_IS_SURROGATE(c)) return std::nullopt;
    AppendUtf8(out, c);
  }
  return out;
}

std::optional<Text> TryValidateUtf8(Text bytes) {
  return formats::IsValidUtf8(bytes) ? std::optional(bytes) : std::nullopt;
}

Kernel ValidateUtf8() {
  return FailOnNull(RowWise(TryValidateUtf8), [](const Row& args) {
    throw Error(codes::kInvalidUtf8, {fmt::format("{} is not UTF-8", Show(args[0], kString)),
                                      "use make_valid_utf8 or try_validate_utf8, or decode it"});
  });
}

/// As an HTML form has it.
std::string UrlEncode(Text text) {
  std::string out;
  for (const char c : PercentEncode(text, " *")) {
    if (c == '~') {
      out += "%7E";
    } else {
      out += c == ' ' ? '+' : c;
    }
  }
  return out;
}

MaybeString TryUrlDecode(Text text) {
  static const Regex kBrokenEscape(R"(%(?!\p{XDigit}{2}))");
  if (Matches(kBrokenEscape, text).Next()) return std::nullopt;
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return ToValidUtf8(PercentDecode(spaced));
}

/// RFC 2396 as java.net.URI reads it. The groups have the names that parse_url takes.
Regex UrlGrammar() {
  const auto any_of = [](Text punctuation) {
    return fmt::format(R"((?:[\w\-!.~'()*;:&=+$,{}[^\x00-\x9F\p{{Z}}]]|%\p{{XDigit}}{{2}}))",
                       punctuation);
  };
  return Regex(fmt::format(
      R"((?x) \A (?: (?<PROTOCOL> [a-zA-Z] [a-zA-Z0-9+.\-]* ) : (?=[^\#]) | (?! [^/?\#]* : ) )
         (?: (?<=:) (?!/) {any}++
           | (?: // (?<AUTHORITY>
                      (?: (?<USERINFO> {user}*+ ) @ )?
                      (?<HOST> {byte} (?: \. {byte} ){{3}}
                             | (?: (?: {label} \. )+ (?=[a-zA-Z]) )? {label} \.?
                             | \[ [\p{{XDigit}}.]* : [\p{{XDigit}}:.]+ (?: % [\w.]+ )? \] )
                      (?: : \d* )?
                    | {registry}++ ) (?! [^/?\#] )
               | // (?= [/?\#] )
               | (?! // ) )
             (?<FILE> (?<PATH> {path}*+ ) (?: \? (?<QUERY> {any}*+ ) )? ) )
         (?: \# (?<REF> {any}*+ ) )? \z)",
      fmt::arg("user", any_of("")), fmt::arg("registry", any_of("@")),
      fmt::arg("path", any_of("@/")), fmt::arg("any", any_of(R"(@/?\[\])")),
      fmt::arg("byte", R"((?:25[0-5]|2[0-4]\d|[01]?\d?\d))"),
      fmt::arg("label", R"(\p{Alnum}[\p{Alnum}\-]*+(?<!-))")));
}

/// Spark takes the key as a regular expression.
Value QueryParameter(Text query, Text key) {
  if (key.find_first_of(R"x(\^$.|?*+()[]{}&)x") != Text::npos) {
    const Regex pattern(fmt::format("(&|^){}=([^&]*)", key));
    Matches match(pattern, query);
    const std::optional<Text> value = match.Next() ? match.Group(2) : std::nullopt;
    return value ? Value{std::string(*value)} : Value();
  }
  const std::string prefix = std::string(key) + "=";
  for (const std::string& parameter : Split(query, '&')) {
    if (parameter.starts_with(prefix)) return {parameter.substr(prefix.size())};
  }
  return {};
}

/// Of a URL, the name of a part and perhaps a key of its query. Nothing if it is not a URL.
std::optional<Value> ParseUrl(const Row& args) {
  static const Regex kGrammar = UrlGrammar();
  constexpr Text kParts[] = {"AUTHORITY", "FILE",  "HOST", "PATH",
                             "PROTOCOL",  "QUERY", "REF",  "USERINFO"};
  if (std::ranges::any_of(args, &Value::IsNull)) return Value();
  const std::string& name = args[1].AsString();
  const bool has_key = args.size() > 2;
  if (has_key && name != "QUERY") return Value();
  Matches url(kGrammar, args[0].AsString());
  if (!url.Next()) return std::nullopt;
  if (std::ranges::find(kParts, name) == std::end(kParts)) return Value();
  const std::optional<Text> part = url.Group(name);
  if (!part) return Value();
  return has_key ? QueryParameter(*part, args[2].AsString()) : Value{std::string(*part)};
}

Value ParseUrlOrFail(const Row& args) {
  if (std::optional<Value> part = ParseUrl(args)) return *std::move(part);
  // The URL is not shown, for it may hold a password.
  throw Error(codes::kInvalidValue, {"parse_url is given a text that is not a URL",
                                     "percent-encode it, or use try_parse_url to get NULL"});
}

/// Where `function` gives NULL, fails: "<the first argument> `problem`".
template <class Function>
Renderer OrRefuse(Function function, Text problem, Text remedy) {
  return [=](Rendering& call) {
    return call.Native(FailOnNull(RowWise(function), [=, type = call.arg(0).type](const Row& args) {
      const std::string shown = Show(args[0], type);
      const std::string detail = args.size() > 1 ? " " + Printable(args[1].AsString()) : "";
      throw Error(codes::kInvalidValue,
                  {fmt::format("{} {}{}", shown, problem, detail), std::string(remedy)});
    }));
  };
}

}  // namespace

std::vector<Function> EncodingFunctions() {
  return {
      {"base64", Native(NeverFails(RowWise(Base64)))},
      {"unbase64",
       OrRefuse(Unbase64, "is not Base64", "use try_to_binary(x, 'base64') to get NULL")},
      {"hex", RenderHex},
      {"unhex", Native(NeverFails(RowWise(Unhex)))},
      {"to_binary", OrRefuse(TryToBinary, "is not in the format", "use try_to_binary to get NULL")},
      {"try_to_binary", Native(NeverFails(RowWise(TryToBinary)))},
      {"encode", OrRefuse(Encode, "cannot be written in", "use UTF-8, which has every character")},
      {"decode", OrRefuse(Decode, "is not text in", "name the character set that it is in")},
      {"is_valid_utf8", Native(NeverFails(RowWise(formats::IsValidUtf8)))},
      {"make_valid_utf8", Native(NeverFails(RowWise(ToValidUtf8)))},
      {"validate_utf8", Native(ValidateUtf8())},
      {"try_validate_utf8", Native(NeverFails(RowWise(TryValidateUtf8)))},
      {"url_encode", Native(NeverFails(RowWise(UrlEncode)))},
      {"url_decode", OrRefuse(TryUrlDecode, "has a '%' without two hexadecimal digits",
                              "use try_url_decode to get NULL")},
      {"try_url_decode", Native(NeverFails(RowWise(TryUrlDecode)))},
      {"parse_url", Native(ValueWise(ParseUrlOrFail))},
      {"try_parse_url",
       Native(ValueWise([](const Row& args) { return ParseUrl(args).value_or(Value()); }))},
  };
}

}  // namespace weir::engine::duck::functions
