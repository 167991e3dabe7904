#include "sql/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

#include "base/scanner.h"
#include "base/text.h"

namespace weir::sql {
namespace {

// Longest first.
constexpr auto kLongSymbols = std::to_array<std::string_view>(
    {"<=>", "<=", ">=", "<>", "!=", "!<", "!>", "==", "=>", "->", "::", "||", "|>", "<<"});
constexpr std::string_view kShortSymbols = "()[],.;:+-*/%=<>!~&|^";

// Spark takes these for spaces too. They come with SQL that is pasted from web pages.
constexpr auto kWideSpaces = std::to_array<std::string_view>(
    {"\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
     "\u2007", "\u2008", "\u2009", "\u200A", "\u2028", "\u202F", "\u205F", "\u3000"});

std::size_t SpaceLength(std::string_view text) {
  if (text.front() == ' ' || (text.front() >= '\t' && text.front() <= '\r')) return 1;
  if (static_cast<unsigned char>(text.front()) < 0x80) return 0;
  for (const std::string_view space : kWideSpaces) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

/// Zero if `text` does not start with a number; `1st` and `30_days` are words.
std::size_t NumberLength(std::string_view text) {
  Scanner in(text);
  std::size_t digits = in.TakeWhile(IsAsciiDigit).size();
  if (in.Take('.')) digits += in.TakeWhile(IsAsciiDigit).size();
  if (digits == 0) return 0;
  if (Scanner exponent = in; exponent.TakeIgnoringCase("e")) {
    exponent.TakeSign();
    if (!exponent.TakeWhile(IsAsciiDigit).empty()) in = exponent;
  }
  for (const std::string_view suffix : {"BD", "Y", "S", "L", "F", "D"}) {
    if (in.TakeIgnoringCase(suffix)) break;
  }
  if (!in.AtEnd() && IsWordCharacter(in.rest().front())) return 0;
  return text.size() - in.rest().size();
}

std::size_t SymbolLength(std::string_view text) {
  for (const std::string_view symbol : kLongSymbols) {
    if (text.starts_with(symbol)) return symbol.size();
  }
  return kShortSymbols.find(text.front()) == std::string_view::npos ? 0 : 1;
}

/// Takes `prefix` and exactly `digits` digits in `base`.
std::optional<char32_t> TakeCode(Scanner& in, std::string_view prefix, std::size_t digits,
                                 int base) {
  if (!in.rest().starts_with(prefix)) return std::nullopt;
  const std::string_view text = in.rest().substr(prefix.size(), digits);
  std::uint32_t code = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), code, base).ptr;
  if (end != text.data() + digits) return std::nullopt;
  in.Skip(prefix.size() + digits);
  return code;
}

/// `\uXXXX`, a surrogate pair of them, `\UXXXXXXXX`, or an ASCII code in octal.
std::optional<char32_t> TakeCodeEscape(Scanner& in) {
  if (in.rest().starts_with("\\0") || in.rest().starts_with("\\1")) return TakeCode(in, "\\", 3, 8);
  auto code = TakeCode(in, "\\u", 4, 16);
  if (!code) code = TakeCode(in, "\\U", 8, 16);
  if (!code) return std::nullopt;
  if (*code >= 0xD800 && *code < 0xDC00) {
    Scanner ahead = in;
    if (const auto low = TakeCode(ahead, "\\u", 4, 16); low && *low >= 0xDC00 && *low < 0xE000) {
      in = ahead;
      return 0x10000 + ((*code - 0xD800) << 10U) + (*low - 0xDC00);
    }
  }
  // Java encodes half a pair as a question mark.
  return (*code >= 0xD800 && *code < 0xE000) || *code > 0x10FFFF ? U'?' : *code;
}

void AppendEscaped(std::string& out, char c) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::array kMeanings = {'\0', '\b', '\n', '\r', '\t', '\x1A'};
  if (c == '%' || c == '_') out += '\\';  // The backslash is left for LIKE.
  const std::size_t index = kLetters.find(c);
  out += index == std::string_view::npos ? c : kMeanings.at(index);
}

/// Requires: `quoted` is what QuotedLength measured.
std::string Unquote(std::string_view quoted) {
  const char quote = quoted.front();
  std::string out;
  for (Scanner in(quoted.substr(1, quoted.size() - 2)); !in.AtEnd();) {
    const char c = in.rest().front();
    if (c != '\\' || quote == '`') {
      out += c;
      in.Skip(c == quote ? 2 : 1);
    } else if (const auto code = TakeCodeEscape(in)) {
      AppendUtf8(out, *code);
    } else {
      AppendEscaped(out, in.rest()[1]);
      in.Skip(2);
    }
  }
  return out;
}

class Lexer {
 public:
  explicit Lexer(const SourceText& source) : source_(source), text_(source.text()) {}

  std::vector<Token> Run() {
    std::vector<Token> tokens;
    while (SkipSpaceAndComments()) tokens.push_back(Next());
    const std::size_t end = tokens.empty() ? 0 : tokens.back().end;
    tokens.push_back({.kind = TokenKind::kEnd, .begin = end, .end = end});
    return tokens;
  }

 private:
  /// Whether anything is left.
  bool SkipSpaceAndComments() {
    while (position_ < text_.size()) {
      const auto comment = CommentLength(text_, position_);
      if (!comment) Fail(position_, {"this comment is never closed", "end each /* with a */"});
      const std::size_t length = *comment + SpaceLength(text_.substr(position_));
      if (length == 0) return true;
      position_ += length;
    }
    return false;
  }

  Token Next() {
    const std::string_view rest = text_.substr(position_);
    if (const std::size_t length = QuotedLengthAt(position_); length != 0) {
      const TokenKind kind = rest.front() == '`' ? TokenKind::kQuotedName : TokenKind::kString;
      return Take(kind, length, Unquote(rest.substr(0, length)));
    }
    if (const std::size_t length = NumberLength(rest); length != 0) {
      return Take(TokenKind::kNumber, length, ToUpper(rest.substr(0, length)));
    }
    if (const std::string_view word = Scanner(rest).TakeWhile(IsWordCharacter); !word.empty()) {
      const bool may_be_raw = (word == "r" || word == "R") && rest.size() > 1 && rest[1] != '`';
      if (const std::size_t length = may_be_raw ? QuotedLengthAt(position_ + 1) : 0; length != 0) {
        return Take(TokenKind::kString, length + 1, std::string(rest.substr(2, length - 2)));
      }
      return Take(TokenKind::kWord, word.size(), ToUpper(word));
    }
    if (const std::size_t length = SymbolLength(rest); length != 0) {
      return Take(TokenKind::kSymbol, length, std::string(rest.substr(0, length)));
    }
    const std::size_t length = CharacterLengthAt(position_);
    return Take(TokenKind::kStray, length, std::string(rest.substr(0, length)));
  }

  Token Take(TokenKind kind, std::size_t length, std::string value) {
    position_ += length;
    return {.kind = kind, .value = std::move(value), .begin = position_ - length, .end = position_};
  }

  [[nodiscard]] std::size_t QuotedLengthAt(std::size_t at) const {
    const auto length = QuotedLength(text_, at);
    if (!length) {
      Fail(at, {"this quote is never closed",
                R"(close it; inside a string, write a quote as \' and a backslash as \\)"});
    }
    for (std::size_t i = at; i < at + *length;) i += CharacterLengthAt(i);
    return *length;
  }

  [[nodiscard]] std::size_t CharacterLengthAt(std::size_t at) const {
    const std::size_t length = Utf8CharLength(text_.substr(at));
    if (length == 0) Fail(at, {"this character is not UTF-8", "save the file as UTF-8"});
    return length;
  }

  [[noreturn]] void Fail(std::size_t at, Explanation explanation) const {
    throw Error(codes::kSyntax, source_.Locate(at, at + 1), std::move(explanation));
  }

  const SourceText& source_;
  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(const SourceText& source) { return Lexer(source).Run(); }

bool IsWordCharacter(char c) { return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_'; }

}  // namespace weir::sql
