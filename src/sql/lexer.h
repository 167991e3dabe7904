#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sql/source_text.h"

namespace weir::sql {

enum class TokenKind : std::uint8_t {
  kWord,  ///< A keyword or a name: no word is reserved.
  kQuotedName,
  kString,
  kNumber,
  kSymbol,
  kStray,  ///< A character that SQL has no use for. Only the value of a SET may hold one.
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  /// Words and numbers in upper case; strings and quoted names without quotes and escapes.
  std::string value;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The last token is kEnd. Each `>` is a token, so that `>>` can close two types.
std::vector<Token> Tokenize(const SourceText& source);

bool IsWordCharacter(char c);

}  // namespace weir::sql
