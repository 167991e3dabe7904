#include "sql/cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"

namespace weir::sql {
namespace {

constexpr std::size_t kMostRepeatedTokens = 2'000'000;
constexpr std::size_t kLongestPhrase = 5;
constexpr std::size_t kLongestShown = 40;

std::string_view FirstWord(std::string_view phrase) { return phrase.substr(0, phrase.find(' ')); }

std::string ShowPhrase(std::string_view phrase) {
  return IsAsciiLetter(phrase.front()) ? std::string(phrase) : fmt::format("'{}'", phrase);
}

std::string StringLiteral(std::string_view value) {
  std::string literal = "'";
  for (const char c : value) {
    if (c == '\'' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + "'";
}

Explanation ExplainStray(std::string_view character, std::string_view shown) {
  const auto is_one_of = [character](std::string_view characters) {
    return characters.find(character) != std::string_view::npos;
  };
  if (is_one_of("\u2018\u2019\u201C\u201D\u201E\u00B4")) {
    return {fmt::format("{} is a typographic quote", shown), "use a straight quote: ' or \""};
  }
  if (is_one_of("\u2013\u2014\u2212")) {
    return {fmt::format("{} is a typographic dash", shown), "use a plain hyphen: -"};
  }
  if (is_one_of("\u00AD\u200B\u200C\u200D\u200E\u200F\u2060\uFEFF")) {
    return {"there is an invisible character here", "delete it, or type the line again"};
  }
  const std::string cause = fmt::format("unexpected character {}", shown);
  if (character == "#") return {cause, "start a comment with --"};
  if (is_one_of("${}")) return {cause, "write a parameter as ${key}, with no spaces"};
  return {cause, "put a name that has such characters in backticks, and text in quotes"};
}

}  // namespace

Cursor::Cursor(const SourceText& source, const std::map<std::string, std::string>& named,
               const std::map<std::string, ExprPtr>* arguments)
    : source_(source), named_(named), arguments_(arguments), tokens_(Tokenize(source)) {
  MatchParentheses();
}

void Cursor::MatchParentheses() {
  closers_.assign(tokens_.size(), tokens_.size());
  std::vector<std::size_t> open;
  for (; position_ < tokens_.size(); ++position_) {
    if (At("(")) {
      open.push_back(position_);
      CheckDepth(static_cast<int>(open.size()));
    } else if (At(")") && !open.empty()) {
      closers_[open.back()] = position_;
      open.pop_back();
    }
  }
  position_ = 0;
}

const Token& Cursor::Peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

bool Cursor::At(TokenKind kind, std::size_t ahead) const { return Peek(ahead).kind == kind; }

bool Cursor::At(std::string_view phrase, std::size_t ahead) const {
  Match(phrase, ahead);
  return phrase.empty();
}

bool Cursor::AtAny(std::initializer_list<std::string_view> phrases, std::size_t ahead) const {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return At(phrase, ahead); });
}

bool Cursor::AtName(std::size_t ahead) const {
  return At(TokenKind::kWord, ahead) || At(TokenKind::kQuotedName, ahead);
}

bool Cursor::Touches(std::size_t ahead) const {
  return !At(TokenKind::kEnd, ahead) && tokens_[position_ + ahead - 1].end == Peek(ahead).begin;
}

std::size_t Cursor::PastParentheses(std::size_t ahead) const {
  return closers_[position_ + ahead] + 1 - position_;
}

std::size_t Cursor::Match(std::string_view& phrase, std::size_t ahead) const {
  std::size_t matched = 0;
  for (; !phrase.empty(); ++matched) {
    const Token& token = Peek(ahead + matched);
    const bool is_syntax = token.kind == TokenKind::kWord || token.kind == TokenKind::kSymbol;
    if (!is_syntax || token.value != FirstWord(phrase)) break;
    phrase.remove_prefix(std::min(token.value.size() + 1, phrase.size()));
  }
  return matched;
}

const Token& Cursor::Take() {
  const Token& token = Peek();
  if (token.kind != TokenKind::kEnd) ++position_;
  std::erase_if(candidates_, [this](const Candidate& c) { return c.position < position_; });
  return token;
}

bool Cursor::Accept(std::string_view phrase) {
  const std::size_t matched = Match(phrase, 0);
  if (!phrase.empty()) {
    if (IsAsciiLetter(phrase.front()))
      candidates_.push_back({position_ + matched, FirstWord(phrase)});
    return false;
  }
  for (std::size_t i = 0; i < matched; ++i) Take();
  return true;
}

std::string_view Cursor::AcceptAny(std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (Accept(phrase)) return phrase;
  }
  return {};
}

void Cursor::Expect(std::string_view phrase) {
  if (Accept(phrase)) return;
  for (std::size_t matched = Match(phrase, 0); matched > 0; --matched) Take();
  Fail(ShowPhrase(phrase));
}

std::string_view Cursor::ExpectAny(std::initializer_list<std::string_view> phrases) {
  if (const std::string_view taken = AcceptAny(phrases); !taken.empty()) return taken;
  std::vector<std::string> shown;
  for (const std::string_view phrase : phrases) shown.push_back(ShowPhrase(phrase));
  const std::string last = shown.back();
  shown.pop_back();
  Fail(fmt::format("{} or {}", weir::Join(shown, ", "), last));
}

void Cursor::ExpectEnd() {
  if (At(TokenKind::kEnd)) return;
  if (AtAny({"CREATE", "APPLY CHANGES", "AUTO CDC", "USE", "SET"}))
    Fail("';'", "end the statement before this one with ';'");
  Fail("the end of the statement", At(")") ? "remove it, or add the '(' that it closes"
                                           : "look for a missing comma, operator or ';' before it");
}

Identifier Cursor::ExpectIdentifier(std::string_view what) {
  if (At("IDENTIFIER (") && (At(TokenKind::kString, 2) || At(":", 2))) {
    const std::size_t start = position_;
    Expect("IDENTIFIER (");
    std::string text = AcceptParameter().value_or("");
    while (At(TokenKind::kString)) text += Take().value;
    Expect(")");
    const Name name = ParseName(text, From(start));
    if (name.parts.size() == 1) return {name.parts.front(), From(start)};
    throw Error(codes::kSyntax, From(start),
                {.cause = fmt::format("expected {}, which has only one part", what),
                 .remedy = "put a name that has a dot in backticks"});
  }
  if (!AtName()) {
    Fail(what, At(TokenKind::kString) ? "quote a name with backticks; other quotes make text" : "");
  }
  const Token& token = Take();
  return {.text = token.kind == TokenKind::kWord
                      ? source_.text().substr(token.begin, token.end - token.begin)
                      : token.value,
          .location = Locate(token)};
}

Identifier Cursor::TakeBareAlias() {
  bare_alias_ = position_;
  return ExpectIdentifier("an alias");
}

std::optional<std::string> Cursor::AcceptParameter() {
  if (!At(":") || !AtName(1)) return std::nullopt;
  const std::size_t start = position_;
  Take();
  std::string key = ExpectIdentifier("a parameter").text;
  // A key may hold dots and hyphens, but `:a-1` is a subtraction if `a` is a key.
  while (!named_.contains(key) && AtAny({".", "-"}) && Touches(0) && Touches(1)) {
    const std::size_t begin = Take().begin;
    key += source_.text().substr(begin, Take().end - begin);
  }
  const auto found = named_.find(key);
  if (found == named_.end()) {
    FailUnknownParameter(key, named_, From(start), "define it under 'parameters'");
  }
  used_parameters_.push_back({tokens_[start].begin, tokens_[position_ - 1].end, found->second});
  return found->second;
}

ExprPtr Cursor::AcceptArgument() {
  if (arguments_ == nullptr) return nullptr;
  const auto text_of = [&](const Token& token) {
    return source_.text().substr(token.begin, token.end - token.begin);
  };
  const bool is_mark = text_of(Peek()) == "?";
  if (!is_mark && !(At(":") && AtName(1))) return nullptr;
  const auto found = arguments_->find(is_mark ? std::to_string(++marks_taken_) : text_of(Peek(1)));
  if (found == arguments_->end()) return nullptr;
  position_ += is_mark ? 1 : 2;
  return found->second;
}

Location Cursor::Locate(const Token& token) const { return source_.Locate(token.begin, token.end); }

Location Cursor::Here() const { return Locate(Peek()); }

Location Cursor::From(std::size_t start) const {
  return source_.Locate(tokens_[start].begin, tokens_[std::max(position_, start + 1) - 1].end);
}

std::string Cursor::TextFrom(std::size_t start) const {
  if (position_ == start) return "";
  std::string text;
  std::size_t copied = tokens_[start].begin;
  for (const UsedParameter& parameter : used_parameters_) {
    if (parameter.begin < copied) continue;
    text.append(source_.text(), copied, parameter.begin - copied);
    text += StringLiteral(parameter.value);
    copied = parameter.end;
  }
  return text.append(source_.text(), copied, tokens_[position_ - 1].end - copied);
}

std::string Cursor::WrittenFrom(std::size_t start) const {
  return Printable(source_.Written(tokens_[start].begin, tokens_[position_ - 1].end),
                   2 * kLongestShown);
}

std::string Cursor::Describe(const Token& token) const {
  if (token.kind == TokenKind::kEnd) return "the end of the statement";
  if (token.kind == TokenKind::kString) return "a string";
  return fmt::format("'{}'", Printable(source_.Written(token.begin, token.end), kLongestShown));
}

std::string Cursor::SuggestKeyword(std::size_t at, std::size_t wanted_at) const {
  if (at >= tokens_.size() || tokens_[at].kind != TokenKind::kWord) return "";
  const std::string& word = tokens_[at].value;
  std::vector<std::string> keywords;
  for (const Candidate& candidate : candidates_) {
    if (candidate.position == wanted_at && candidate.word != word) {
      keywords.emplace_back(candidate.word);
    }
  }
  // Every short name is near some short keyword.
  return word.size() < 3 ? "" : DidYouMean(word, keywords, "");
}

void Cursor::Fail(std::string_view expected, std::string remedy) const {
  if (At(TokenKind::kStray)) {
    throw Error(codes::kSyntax, Here(), ExplainStray(Peek().value, Describe(Peek())));
  }
  const auto blame = [this](std::size_t at, std::size_t wanted_at) {
    if (std::string suggestion = SuggestKeyword(at, wanted_at); !suggestion.empty()) {
      throw Error(codes::kSyntax, Locate(tokens_[at]),
                  {.cause = fmt::format("{} is not a keyword here", Describe(tokens_[at])),
                   .remedy = std::move(suggestion)});
    }
  };
  for (std::size_t at = position_ + kLongestPhrase; at > position_; --at) blame(at, at);
  if (position_ > 0 && bare_alias_ == position_ - 1) blame(position_ - 1, position_);

  if (std::string suggestion = SuggestKeyword(position_, position_); !suggestion.empty()) {
    remedy = std::move(suggestion);
  }
  throw Error(codes::kSyntax, Here(),
              {.cause = fmt::format("expected {}, found {}", expected, Describe(Peek())),
               .remedy = std::move(remedy)});
}

void Cursor::Refuse(std::string_view feature, std::string remedy) const {
  throw Error(codes::kUnsupported, Here(),
              {.cause = fmt::format("{} is not supported", feature), .remedy = std::move(remedy)});
}

void Cursor::CheckDepth(int depth) const {
  if (depth <= kMaxDepth) return;
  throw Error(codes::kLimitExceeded, Here(),
              {.cause = fmt::format("over {} operators, joins or brackets are nested", kMaxDepth),
               .remedy = "work out a part of this in a view of its own"});
}

Cursor::Subtree::Subtree(Cursor& cursor, int levels)
    : cursor_(cursor), levels_(levels), outer_deepest_(cursor.deepest_) {
  cursor_.CheckDepth(cursor_.depth_ + levels_);
  cursor_.depth_ += levels_;
  cursor_.deepest_ = cursor_.depth_;
}

Cursor::Subtree::~Subtree() {
  cursor_.depth_ -= levels_;
  cursor_.deepest_ = std::max(cursor_.deepest_, outer_deepest_);
}

void Cursor::Subtree::Grow() { cursor_.CheckDepth(++cursor_.deepest_); }

void Cursor::Repeat(std::size_t operand_weight) {
  repeated_ += operand_weight;
  if (repeated_ <= kMostRepeatedTokens) return;
  throw Error(
      codes::kLimitExceeded, Here(),
      {.cause = fmt::format("writing out this operand for each comparison takes over {} words",
                            WithThousands(kMostRepeatedTokens)),
       .remedy = "work out the operand as a column of a subquery"});
}

}  // namespace weir::sql
