#include "base/regex_syntax.h"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/uniset.h>
#include <unicode/uset.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

using icu::UnicodeSet;

constexpr int kMaxNesting = 200;
constexpr UChar32 kEnd = -1;

struct Flags {
  bool ignore_case = false;
  bool unix_lines = false;
  bool multiline = false;
  bool dot_all = false;
  bool unicode_case = false;
  bool comments = false;
  bool unicode_classes = false;
};

/// A set that Java knows by name, in ICU's notation.
struct NamedSet {
  std::string_view name;
  std::string_view members;
  std::string_view unicode_members;  ///< Under (?U), and after "Is", if it has other members then.
};

constexpr NamedSet kNamedSets[] = {
    {"Lower", "[a-z]", "[:Lowercase:]"},
    {"Upper", "[A-Z]", "[:Uppercase:]"},
    {"Alpha", "[a-zA-Z]", "[:Alphabetic:]"},
    {"Digit", "[0-9]", "[:Nd:]"},
    {"Alnum", "[a-zA-Z0-9]", "[[:Alphabetic:][:Nd:]]"},
    {"Word", "[a-zA-Z0-9_]", "[[:Alphabetic:][:M:][:Nd:][:Pc:][:Join_Control:]]"},
    {"Punct", "[[!-~]-[a-zA-Z0-9]]", "[:P:]"},
    {"Graph", "[!-~]", "[:graph:]"},
    {"Print", R"([\x20-~])", "[:print:]"},
    {"Blank", R"([\x20\t])", "[:blank:]"},
    {"Cntrl", R"([\x00-\x1F\x7F])", "[:Cc:]"},
    {"XDigit", "[0-9a-fA-F]", "[:xdigit:]"},
    {"Space", R"([\x20\t-\r])", "[:White_Space:]"},
    {"ASCII", R"([\x00-\x7F])"},
    {"L1", R"([\x00-\xFF])"},
    {"LD", "[[:L:][:Nd:]]"},
    {"all", "[:Any:]"},
    {"javaLowerCase", "[:Lowercase:]"},
    {"javaUpperCase", "[:Uppercase:]"},
    {"javaAlphabetic", "[:Alphabetic:]"},
    {"javaDigit", "[:Nd:]"},
    {"javaLetter", "[:L:]"},
    {"javaLetterOrDigit", "[[:L:][:Nd:]]"},
    {"javaSpaceChar", "[:Z:]"},
    {"javaWhitespace", R"([[[:Z:]\t-\r\x1C-\x1F]-[\xA0\u2007\u202F]])"},
    {"javaISOControl", "[:Cc:]"},
};

UnicodeSet SetOf(std::string_view members) {
  UErrorCode status = U_ZERO_ERROR;
  UnicodeSet set(icu::UnicodeString::fromUTF8(members), status);
  Require(U_SUCCESS(status) != 0, "a built-in character set is well formed");
  return set;
}

/// With no `value`, `property` is a category, a script or a binary property.
std::optional<UnicodeSet> UnicodeProperty(std::string_view property, std::string_view value) {
  UErrorCode status = U_ZERO_ERROR;
  UnicodeSet set;
  set.applyPropertyAlias(icu::UnicodeString::fromUTF8(property),
                         icu::UnicodeString::fromUTF8(value), status);
  return U_SUCCESS(status) != 0 ? std::optional(set) : std::nullopt;
}

std::optional<UnicodeSet> FindProperty(std::string_view name, bool unicode) {
  if (const std::size_t equals = name.find('='); equals != std::string_view::npos) {
    return UnicodeProperty(name.substr(0, equals), name.substr(equals + 1));
  }
  if (name.starts_with("In")) return UnicodeProperty("Block", name.substr(2));
  const bool prefixed = name.starts_with("Is");
  if (prefixed) name.remove_prefix(2);
  for (const NamedSet& named : kNamedSets) {
    if (named.name != name) continue;
    const bool wide = (unicode || prefixed) && !named.unicode_members.empty();
    return SetOf(wide ? named.unicode_members : named.members);
  }
  return prefixed ? UnicodeProperty(name, "") : UnicodeProperty("General_Category", name);
}

std::string Spell(UnicodeSet set) {
  set.remove(0xD800, 0xDFFF);  // Surrogates are not in UTF-8, and PCRE2 rejects them.
  if (set.isEmpty() != 0) return "(?:(?!))";
  std::string ranges;
  for (int i = 0; i < set.getRangeCount(); ++i) {
    ranges += fmt::format("\\x{{{:X}}}", set.getRangeStart(i));
    if (set.getRangeEnd(i) == set.getRangeStart(i)) continue;
    ranges += fmt::format("-\\x{{{:X}}}", set.getRangeEnd(i));
  }
  return set.size() == 1 ? ranges : "[" + ranges + "]";
}

/// The pattern with \Q...\E replaced by an escape for each quoted character, as Java does first.
std::string WithoutQuoting(std::string_view pattern) {
  std::string out;
  bool quoted = false;
  while (!pattern.empty()) {
    if (pattern.starts_with(quoted ? "\\E" : "\\Q")) {
      quoted = !quoted;
      pattern.remove_prefix(2);
    } else if (quoted && static_cast<unsigned char>(pattern[0]) < 0x80) {
      out += fmt::format("\\x{:02X}", pattern[0]);
      pattern.remove_prefix(1);
    } else {
      const std::string_view kept = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
      out += kept;
      pattern.remove_prefix(kept.size());
    }
  }
  return out;
}

bool IsOneOf(UChar32 c, std::string_view ascii) {
  return c > 0 && c < 0x80 && ascii.find(static_cast<char>(c)) != std::string_view::npos;
}

/// -1 if `c` is not an ASCII digit of `radix`.
int DigitValue(UChar32 c, int radix) {
  return c > 0 && c < 0x80 ? u_digit(c, static_cast<std::int8_t>(radix)) : -1;
}

class Translator {
 public:
  explicit Translator(std::string_view pattern)
      : source_(pattern), text_(icu::UnicodeString::fromUTF8(WithoutQuoting(pattern))) {}

  TranslatedRegex Translate() {
    result_.pattern = Alternatives();
    if (Peek() != kEnd) Fail("a ')' closes no group");
    result_.group_count = groups_;
    return std::move(result_);
  }

 private:
  [[noreturn]] void Fail(std::string_view why) const {
    throw Error(codes::kInvalidRegex,
                {fmt::format("'{}' is not a regular expression: {}", Printable(source_), why),
                 "use Java's syntax, and double each backslash in SQL or write r'...'"});
  }

  void Descend() {
    if (++depth_ <= kMaxNesting) return;
    throw Error(codes::kLimitExceeded,
                {fmt::format("a regular expression is nested over {} deep", kMaxNesting),
                 "use fewer nested groups"});
  }

  [[nodiscard]] UChar32 PeekRaw() const {
    return position_ < text_.length() ? text_.char32At(position_) : kEnd;
  }

  UChar32 TakeRaw() {
    const UChar32 c = PeekRaw();
    position_ = text_.moveIndex32(position_, 1);
    return c;
  }

  /// The next character that is neither white space nor a comment under (?x).
  UChar32 Peek() {
    while (flags_.comments && IsOneOf(PeekRaw(), " \t\n\v\f\r#")) {
      if (TakeRaw() != '#') continue;
      while (PeekRaw() != kEnd && !IsOneOf(PeekRaw(), "\r\n")) TakeRaw();
    }
    return PeekRaw();
  }

  UChar32 Take() {
    Peek();
    return TakeRaw();
  }

  /// Takes `expected` if it comes next.
  bool Accept(std::string_view expected) {
    const int start = position_;
    if (std::all_of(expected.begin(), expected.end(), [&](char c) { return Take() == c; })) {
      return true;
    }
    position_ = start;
    return false;
  }

  std::string TextUntil(char closer) {
    std::string text;
    for (UChar32 c = TakeRaw(); c != closer; c = TakeRaw()) {
      if (c == kEnd) Fail(fmt::format("a '{}' is missing", closer));
      AppendUtf8(text, static_cast<char32_t>(c));
    }
    return text;
  }

  /// At least `least` digits, and more for as long as the number stays within `limit`.
  int Number(int radix, int least, int most, int limit) {
    int value = 0;
    int count = 0;
    for (; count < most; ++count) {
      const int digit = DigitValue(Peek(), radix);
      if (digit < 0 || (count > 0 && value * radix + digit > limit)) break;
      value = value * radix + digit;
      Take();
    }
    if (count < least) Fail("a digit is missing");
    return value;
  }

  std::string Alternatives() {
    std::string out;
    while (Peek() != kEnd && Peek() != ')') {
      if (Accept("|")) {
        out += '|';
      } else if (const std::string atom = Atom(); !atom.empty()) {
        out += atom + Quantifier();
      }
    }
    return out;
  }

  std::string Quantifier() {
    constexpr int kMaxCount = 99'999'999;
    std::string out;
    if (IsOneOf(Peek(), "?*+")) {
      out = static_cast<char>(Take());
    } else if (Accept("{")) {
      out = fmt::format("{{{}", Number(10, 1, 8, kMaxCount));
      if (Accept(",")) out += Peek() == '}' ? "," : fmt::format(",{}", Number(10, 1, 8, kMaxCount));
      if (!Accept("}")) Fail("a '}' is missing");
      out += '}';
    }
    if (!out.empty() && IsOneOf(Peek(), "?+")) out += static_cast<char>(Take());
    return out;
  }

  /// Something that a quantifier may follow; nothing for a change of flags.
  std::string Atom() {
    if (Peek() == '{') return "(?:)";  // Java repeats nothing.
    switch (const UChar32 c = Take()) {
      case '(':
        return Group();
      case '[':
        return Spell(Class());
      case '\\':
        return Escape();
      case '.':
        if (flags_.dot_all) return "(?s:.)";
        return flags_.unix_lines ? R"([^\n])" : R"([^\n\r\x85\x{2028}\x{2029}])";
      case '^':
        return LineStart();
      case '$':
        return LineEnd(flags_.multiline);
      case '?':
      case '*':
      case '+':
        Fail(fmt::format("a '{}' has nothing to repeat", static_cast<char>(c)));
      default:
        return Spell(WithOtherCases({c, c}));
    }
  }

  [[nodiscard]] std::string LineStart() const {
    if (!flags_.multiline) return R"((?:\A))";
    if (flags_.unix_lines) return R"((?:(?<![^\n])(?!\z)))";
    return R"((?:(?:\A|(?<=[\n\x85\x{2028}\x{2029}])|(?<=\r)(?!\n))(?!\z)))";
  }

  [[nodiscard]] std::string LineEnd(bool of_any_line) const {
    const char* line_break =
        flags_.unix_lines ? R"(\n)" : R"(\r\n?|(?<!\r)\n|[\x85\x{2028}\x{2029}])";
    return fmt::format(R"((?=\z|(?:{}){}))", line_break, of_any_line ? "" : R"(\z)");
  }

  std::string Group() {
    const Flags outer = flags_;
    const std::string opening = GroupOpening();
    if (opening.empty()) return "";
    Descend();
    const std::string body = Alternatives();
    if (!Accept(")")) Fail("a ')' is missing");
    --depth_;
    flags_ = outer;
    return opening + body + ")";
  }

  /// Nothing for "(?flags)", which holds to the end of the enclosing group.
  std::string GroupOpening() {
    for (const char* kind : {"?:", "?=", "?!", "?>", "?<=", "?<!"}) {
      if (Accept(kind)) return fmt::format("({}", kind);
    }
    if (Accept("?<")) {
      const std::string name = TextUntil('>');
      if (!result_.group_numbers.emplace(name, groups_ + 1).second) {
        Fail(fmt::format("two groups are called '{}'", Printable(name)));
      }
    } else if (Accept("?")) {
      ReadFlags();
      return Take() == ':' ? "(?:" : "";
    }
    ++groups_;
    return "(";
  }

  void ReadFlags() {
    bool on = true;
    while (!IsOneOf(Peek(), ":)")) {
      switch (Take()) {
          // clang-format off
        case '-': on = false; break;
        case 'i': flags_.ignore_case = on; break;
        case 'd': flags_.unix_lines = on; break;
        case 'm': flags_.multiline = on; break;
        case 's': flags_.dot_all = on; break;
        case 'u': flags_.unicode_case = on; break;
        case 'x': flags_.comments = on; break;
        case 'U': flags_.unicode_classes = flags_.unicode_case = on; break;
        default: Fail("'(?' is followed by an unknown flag");
          // clang-format on
      }
    }
  }

  std::string Escape() {
    if (DigitValue(PeekRaw(), 10) > 0) return BackReference(Number(10, 1, 8, groups_));
    if (Accept("k<")) {
      const std::string name = TextUntil('>');
      const auto group = result_.group_numbers.find(name);
      if (group == result_.group_numbers.end()) {
        Fail(fmt::format("no group is called '{}'", Printable(name)));
      }
      return BackReference(static_cast<int>(group->second));
    }
    if (!IsOneOf(PeekRaw(), "AbBGRXzZ")) {
      if (std::optional<UnicodeSet> set = EscapedSet()) return Spell(*set);
      const UChar32 c = EscapedCharacter();
      return Spell(WithOtherCases({c, c}));
    }
    const char letter = static_cast<char>(TakeRaw());
    if (letter == 'Z') return LineEnd(false);
    if (letter == 'R') return R"((?:\r\n|[\n-\r\x85\x{2028}\x{2029}]))";
    if (flags_.unicode_classes && IsOneOf(letter, "bB")) {
      return fmt::format("(?{1}(?<={0})(?!{0})|(?<!{0})(?={0}))", Spell(Property("Word")),
                         letter == 'b' ? ':' : '!');
    }
    return fmt::format("(?:\\{})", letter);
  }

  [[nodiscard]] std::string BackReference(int group) const {
    return fmt::format("(?{}:\\g{{{}}})", flags_.ignore_case ? "i" : "", group);
  }

  /// After a backslash: \d, \p{...} and the like, if one of them is next.
  std::optional<UnicodeSet> EscapedSet() {
    if (!IsOneOf(PeekRaw(), "dDhHpPsSvVwW")) return std::nullopt;
    const UChar32 letter = TakeRaw();
    UnicodeSet set = SetOfEscape(u_tolower(letter));
    if (u_isupper(letter) != 0) set.complement();
    return set;
  }

  UnicodeSet SetOfEscape(UChar32 letter) {
    if (letter == 'd') return Property("Digit");
    if (letter == 's') return Property("Space");
    if (letter == 'w') return Property("Word");
    if (letter == 'h') return SetOf(R"([[:Zs:]\t\u180E])");
    if (letter == 'v') return SetOf(R"([\n-\r\x85\u2028\u2029])");
    return Property(Accept("{") ? TextUntil('}') : std::string(1, static_cast<char>(Take())));
  }

  [[nodiscard]] UnicodeSet Property(std::string_view name) const {
    const std::optional<UnicodeSet> set = FindProperty(name, flags_.unicode_classes);
    if (!set) Fail(fmt::format("'{}' is not a character property", Printable(name)));
    if (!flags_.ignore_case) return *set;
    // The properties that name a case then stand for every case.
    if (*set == SetOf("[a-z]") || *set == SetOf("[A-Z]")) return SetOf("[a-zA-Z]");
    for (const char* one_case : {"[:Ll:]", "[:Lu:]", "[:Lt:]"}) {
      if (*set == SetOf(one_case)) return SetOf("[:LC:]");
    }
    const bool cased = *set == SetOf("[:Lowercase:]") || *set == SetOf("[:Uppercase:]");
    return cased ? SetOf("[:Cased:]") : *set;
  }

  /// After a backslash: the one character that the escape stands for.
  UChar32 EscapedCharacter() {
    constexpr std::string_view kLetters = "aefnrt";
    constexpr std::string_view kControls = "\a\x1B\f\n\r\t";
    const UChar32 c = TakeRaw();
    if (c == kEnd) Fail("it ends in a backslash");
    if (IsOneOf(c, kLetters)) return kControls[kLetters.find(static_cast<char>(c))];
    if (c == '0') return Number(8, 1, 3, 0377);
    if (c == 'c' && PeekRaw() != kEnd) return TakeRaw() ^ 64;
    if (c == 'u') return Utf16Character();
    if (c == 'x') return HexCharacter();
    if (c == 'N' && Accept("{")) return NamedCharacter(TextUntil('}'));
    if (DigitValue(c, 36) >= 0) Fail(fmt::format("'\\{}' means nothing", static_cast<char>(c)));
    return c;
  }

  UChar32 HexCharacter() {
    if (!Accept("{")) return Number(16, 2, 2, 0xFF);
    const UChar32 c = Number(16, 1, 16, UCHAR_MAX_VALUE);
    if (!Accept("}")) Fail("'\\x{' is not followed by a code point and '}'");
    return c;
  }

  UChar32 Utf16Character() {
    const UChar32 lead = Number(16, 4, 4, 0xFFFF);
    const int after_lead = position_;
    if (U16_IS_LEAD(lead) && Accept("\\u")) {
      const UChar32 trail = Number(16, 4, 4, 0xFFFF);
      if (U16_IS_TRAIL(trail)) return U16_GET_SUPPLEMENTARY(lead, trail);
    }
    position_ = after_lead;
    return lead;
  }

  [[nodiscard]] UChar32 NamedCharacter(const std::string& name) const {
    UErrorCode status = U_ZERO_ERROR;
    const UChar32 c = u_charFromName(U_UNICODE_CHAR_NAME, name.c_str(), &status);
    if (U_FAILURE(status) != 0) Fail(fmt::format("no character is called '{}'", Printable(name)));
    return c;
  }

  /// After "[": the intersection of the unions that "&&" separates.
  UnicodeSet Class() {
    Descend();
    const bool negated = PeekRaw() == '^' && Accept("^");
    UnicodeSet set(0, UCHAR_MAX_VALUE);
    std::optional<UnicodeSet> operand;
    for (bool first = true; first || !Accept("]"); first = false) {
      if (Accept("&&")) {
        if (operand) set.retainAll(*std::exchange(operand, std::nullopt));
      } else {
        if (!operand) operand.emplace();
        operand->addAll(ClassMember());
      }
    }
    if (operand) set.retainAll(*operand);
    if (negated) set.complement();
    --depth_;
    return set;
  }

  UnicodeSet ClassMember() {
    UChar32 first = Take();
    if (first == kEnd) Fail("a ']' is missing");
    if (first == '[') return Class();
    if (first == '\\') {
      if (std::optional<UnicodeSet> set = EscapedSet()) return *set;
      first = EscapedCharacter();
    }
    const int before_dash = position_;
    if (!Accept("-") || IsOneOf(Peek(), "[]")) {
      position_ = before_dash;
      return WithOtherCases({first, first});
    }
    const UChar32 last = Accept("\\") ? EscapedCharacter() : Take();
    if (last < first) Fail("a range of characters ends before it starts");
    return WithOtherCases({first, last});
  }

  /// Java's (?i) knows only ASCII letters, unless (?u) is given too.
  [[nodiscard]] UnicodeSet WithOtherCases(UnicodeSet set) const {
    if (!flags_.ignore_case) return set;
    if (flags_.unicode_case) return set.closeOver(USET_SIMPLE_CASE_INSENSITIVE);
    for (UChar32 upper = 'A'; upper <= 'Z'; ++upper) {
      const UChar32 lower = u_tolower(upper);
      if (set.contains(upper) != 0 || set.contains(lower) != 0) set.add(upper).add(lower);
    }
    return set;
  }

  std::string_view source_;
  icu::UnicodeString text_;
  int position_ = 0;
  int depth_ = 0;
  int groups_ = 0;
  Flags flags_;
  TranslatedRegex result_;
};

}  // namespace

TranslatedRegex TranslateJavaRegex(std::string_view pattern) {
  return Translator(pattern).Translate();
}

}  // namespace weir
