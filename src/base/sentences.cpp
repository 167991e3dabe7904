#include "base/sentences.h"

#include <fmt/format.h>

#include "base/regex.h"

namespace weir {
namespace {

/// Matches the end of a sentence.
Regex SentenceEnd() {
  return Regex(fmt::format(
      R"((?x) \u2029 | [\u0964\u0965] {space}*+
            | [{term}] [{term}{period}{close}]*+ {space}*+ \u2029?
            | [{period}] [{period}{close}]* (?: {space}++ (?= [\p{{L}}&&\P{{Ll}}] )
                                              | {space}{{2,}}+ (?= \p{{L}} )
                                              | {space}*+ (?= {open}++ \p{{L}} ) ))",
      fmt::arg("space", R"([\t\r\f\n\u2028\p{Zs}])"), fmt::arg("term", R"(!?\u3002\uFF01\uFF1F)"),
      fmt::arg("period", R"(.\uFF0E)"), fmt::arg("close", R"(\p{Pe}\p{Pf}"')"),
      fmt::arg("open", R"([^\p{L}\p{N}\p{Z}\p{Pe}\p{Pf}\p{Mn}\p{Me}\p{Cf})"
                       R"(\t\r\f\n!?.,\u3002\uFF01\uFF1F\uFF0E])")));
}

/// Matches a word or a number, with any sign before it.
Regex WordPattern() {
  const std::string letters =
      R"((?:[[\p{L}\p{Mc}]&&[^\u3005\u4E00-\u9FA5\uF900-\uFA2D\u30A1-\u30FE\u3041-\u3094\u3099-\u309E]])"
      R"([\p{Mn}\p{Me}\p{Cf}]*+)++)";
  const std::string digits = R"((?:\p{N}[\p{Mn}\p{Me}\p{Cf}]*+)++)";
  const std::string word =
      fmt::format(R"((?:{0}(?:[\p{{Pd}}\p{{Pc}}\u2027"'.]{0})*+[\u0964\u0965]?))", letters);
  const std::string number = fmt::format(R"((?:{0}(?:["',\u066B.]{0})*+))", digits);
  return Regex(fmt::format(
      R"((?x) (?: {word} | [[\p{{Sc}}\#.]&&[^\xA2]] | (?=\p{{N}}) )
              (?: {number} {word} )*+ (?: {number} [%&\xA2\u066A\u2030\u2031]? )?
            | [\u30A1-\u30FE\u3099-\u309C]++ | [\u3041-\u3094\u3099-\u309E\u30FB\u30FC]++
            | [\u3005\u4E00-\u9FA5\uF900-\uFA2D]++)",
      fmt::arg("word", word), fmt::arg("number", number)));
}

std::vector<std::string_view> WordsOf(std::string_view sentence) {
  static const Regex kWord = WordPattern();
  static const Regex kStartsWord(R"(\A[[\p{L}\p{Nd}]&&[\x00-\uFFFF]])");
  std::vector<std::string_view> words;
  for (Matches match(kWord, sentence); match.Next();) {
    const std::string_view word = match.Group(0).value_or("");
    if (Matches(kStartsWord, word).Next()) words.push_back(word);
  }
  return words;
}

}  // namespace

std::vector<std::vector<std::string_view>> SplitSentences(std::string_view text) {
  static const Regex kEnd = SentenceEnd();
  std::vector<std::vector<std::string_view>> sentences;
  std::size_t start = 0;
  for (Matches match(kEnd, text); match.Next(); start = match.end()) {
    sentences.push_back(WordsOf(text.substr(start, match.end() - start)));
  }
  if (start < text.size()) sentences.push_back(WordsOf(text.substr(start)));
  return sentences;
}

}  // namespace weir
