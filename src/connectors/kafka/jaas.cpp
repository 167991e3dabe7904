#include "connectors/kafka/jaas.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "formats/options.h"

namespace weir::connectors::kafka {
namespace {

/// Splits text as Kafka's JaasConfig does, with Java's StreamTokenizer.
class JaasScanner {
 public:
  explicit JaasScanner(const Option& option) : option_(option), rest_(option.value) {}

  [[noreturn]] void Fail(std::string_view problem) const {
    formats::OptionReader::Fail(option_, problem,
                                "write it as: org.apache.kafka.common.security.plain."
                                "PlainLoginModule required username=\"...\" password=\"...\";");
  }

  bool AtEnd() {
    rest_ = Trim(rest_);
    return rest_.empty();
  }

  bool Accept(char symbol) {
    if (AtEnd() || rest_.front() != symbol) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string Word() {
    if (AtEnd()) Fail("does not end with a semicolon");
    if (Accept('"')) return Quoted('"');
    if (Accept('\'')) return Quoted('\'');
    const std::string word(rest_.substr(0, rest_.find_first_of(" \t\r\n=;\"'")));
    if (word.empty()) Fail("lacks a name or a value");
    rest_.remove_prefix(word.size());
    return word;
  }

 private:
  std::string Quoted(char quote) {
    std::string text;
    for (char c = Next(); c != quote; c = Next()) {
      if (c == '\\') {
        Unescape(text);
      } else {
        text += c;
      }
    }
    return text;
  }

  void Unescape(std::string& text) {
    constexpr std::string_view kLetters = "abfnrtv";
    constexpr std::string_view kControls = "\a\b\f\n\r\t\v";
    const auto is_octal = [](char c) { return c >= '0' && c <= '7'; };
    const char first = Next();
    if (!is_octal(first)) {
      const std::size_t letter = kLetters.find(first);
      text += letter == std::string_view::npos ? first : kControls[letter];
      return;
    }
    auto code = static_cast<char32_t>(first - '0');
    for (int more = first <= '3' ? 2 : 1; more > 0 && !rest_.empty() && is_octal(rest_[0]); --more)
      code = (code * 8) + static_cast<char32_t>(Next() - '0');
    AppendUtf8(text, code);
  }

  char Next() {
    if (rest_.empty()) Fail("has a quote that is not closed");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  const Option& option_;
  std::string_view rest_;
};

}  // namespace

JaasLogin ParseJaas(const Option& option) {
  JaasScanner in(option);
  if (in.AtEnd()) in.Fail("is empty");
  const std::string module = in.Word();
  JaasLogin login{.module = module.substr(module.rfind('.') + 1)};
  const std::string flag = ToLower(in.Word());
  if (flag != "required" && flag != "requisite" && flag != "sufficient" && flag != "optional")
    in.Fail("lacks the word `required` after its login module");
  while (!in.Accept(';')) {
    const std::string name = in.Word();
    if (!in.Accept('=')) in.Fail("has a name without `=` and a value");
    login.values[name] = in.Word();
  }
  if (!in.AtEnd()) in.Fail("goes on after its semicolon");
  return login;
}

}  // namespace weir::connectors::kafka
