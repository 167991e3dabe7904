#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/lexer.h"
#include "sql/parser.h"

namespace weir::sql {

/// The parser's place in one statement. It only moves forward: choices are made by looking ahead.
///
/// A *phrase* is keywords in upper case and symbols, with one space between them: "GROUP BY",
/// "FILTER (". It must outlive the cursor, as a string literal does.
class Cursor {
 public:
  /// `named` gives the values of `:key`, and `arguments` is as for ParseQueryWith. All must outlive
  /// the cursor.
  Cursor(const SourceText& source, const std::map<std::string, std::string>& named,
         const std::map<std::string, ExprPtr>* arguments = nullptr);

  // Looking ahead. `ahead` counts tokens from the current one.

  [[nodiscard]] const Token& Peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool At(TokenKind kind, std::size_t ahead = 0) const;
  [[nodiscard]] bool At(std::string_view phrase, std::size_t ahead = 0) const;
  [[nodiscard]] bool AtAny(std::initializer_list<std::string_view> phrases,
                           std::size_t ahead = 0) const;
  [[nodiscard]] bool AtName(std::size_t ahead = 0) const;
  /// Whether nothing separates that token from the one before it.
  [[nodiscard]] bool Touches(std::size_t ahead) const;
  /// How far ahead the token after the matching `)` is. Requires a `(` at `ahead`.
  [[nodiscard]] std::size_t PastParentheses(std::size_t ahead = 0) const;

  // Moving on.

  const Token& Take();
  /// Takes the phrase if it is next. If not, it is a candidate for "did you mean".
  bool Accept(std::string_view phrase);
  /// The first of `phrases` that is next, taken; or an empty one.
  std::string_view AcceptAny(std::initializer_list<std::string_view> phrases);
  void Expect(std::string_view phrase);
  std::string_view ExpectAny(std::initializer_list<std::string_view> phrases);
  void ExpectEnd();
  /// `what` is for the error: "a column name".
  Identifier ExpectIdentifier(std::string_view what);
  /// Takes an alias that has no AS, which may well be a misspelt keyword.
  Identifier TakeBareAlias();
  /// Takes `:key` if it is next, and gives its value.
  std::optional<std::string> AcceptParameter();
  /// Likewise for one of the `arguments`; else null.
  ExprPtr AcceptArgument();

  // Looking back. `start` is an earlier position(); the span ends with the last token taken.

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] Location Here() const;
  [[nodiscard]] Location From(std::size_t start) const;
  /// With parameters of both kinds filled in.
  [[nodiscard]] std::string TextFrom(std::size_t start) const;
  /// As the user wrote it, shortened for an error.
  [[nodiscard]] std::string WrittenFrom(std::size_t start) const;

  // Failing.

  /// "expected `expected`, found ...". A likely misspelling takes the place of `remedy`.
  [[noreturn]] void Fail(std::string_view expected, std::string remedy = "") const;
  /// Throws kUnsupported at the current token.
  [[noreturn]] void Refuse(std::string_view feature, std::string remedy) const;

  // Limits.

  /// Measures the height of the tree that is parsed while it lives, so that neither the parser nor
  /// any later pass can overflow the stack.
  class Subtree {
   public:
    /// `levels` is 1 wherever the grammar recurses, and 0 around a chain such as `a + b + c`.
    Subtree(Cursor& cursor, int levels);
    ~Subtree();
    Subtree(const Subtree&) = delete;
    Subtree& operator=(const Subtree&) = delete;
    Subtree(Subtree&&) = delete;
    Subtree& operator=(Subtree&&) = delete;

    /// Notes that a new node has been put on top of all that was parsed so far.
    void Grow();

   private:
    Cursor& cursor_;
    int levels_;
    int outer_deepest_;
  };

  /// The tokens taken so far, counting those of a repeated operand once for each use.
  [[nodiscard]] std::size_t weight() const { return position_ + repeated_; }
  /// Notes one more use of an operand, as `CASE x WHEN` makes of x. Nested, these multiply.
  void Repeat(std::size_t operand_weight);

 private:
  struct Candidate {
    std::size_t position;
    std::string_view word;
  };
  struct UsedParameter {
    std::size_t begin;
    std::size_t end;
    std::string value;
  };

  /// Drops from `phrase` the words that match, and counts them.
  std::size_t Match(std::string_view& phrase, std::size_t ahead) const;
  void MatchParentheses();
  void CheckDepth(int depth) const;
  [[nodiscard]] Location Locate(const Token& token) const;
  [[nodiscard]] std::string Describe(const Token& token) const;
  /// "did you mean" for the token at `at`, among the keywords that were wanted at `wanted_at`.
  [[nodiscard]] std::string SuggestKeyword(std::size_t at, std::size_t wanted_at) const;

  const SourceText& source_;
  const std::map<std::string, std::string>& named_;
  const std::map<std::string, ExprPtr>* arguments_;
  int marks_taken_ = 0;  ///< Of `?`.
  std::vector<Token> tokens_;
  std::vector<std::size_t> closers_;  ///< For each `(`, where its `)` is.
  std::size_t position_ = 0;
  std::vector<Candidate> candidates_;
  std::optional<std::size_t> bare_alias_;
  std::vector<UsedParameter> used_parameters_;
  int depth_ = 0;
  int deepest_ = 0;
  std::size_t repeated_ = 0;
};

}  // namespace weir::sql
