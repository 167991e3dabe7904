#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>
#include <cstdint>
#include <new>

#include "base/error.h"
#include "base/regex_syntax.h"
#include "base/text.h"
#include "base/unicode.h"

namespace weir {
namespace {

constexpr std::uint32_t kMaxBacktrackingSteps = 50'000'000;
constexpr std::size_t kFirstStackBytes = 32 << 10;
constexpr std::size_t kMaxStackBytes = 64 << 20;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> Own(T* created, void (*release)(T*)) {
  if (created == nullptr) throw std::bad_alloc();
  return {created, release};
}

/// The limits of a match, and the stack that compiled patterns run on.
class MatchContext {
 public:
  MatchContext() {
    pcre2_set_match_limit(context_.get(), kMaxBacktrackingSteps);
    pcre2_set_heap_limit(context_.get(), kMaxStackBytes >> 10);
    pcre2_jit_stack_assign(context_.get(), nullptr, stack_.get());
  }

  [[nodiscard]] pcre2_match_context* get() const { return context_.get(); }

 private:
  Owned<pcre2_match_context> context_ =
      Own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  /// Null where the system forbids generated code, and patterns are interpreted.
  Owned<pcre2_jit_stack> stack_{pcre2_jit_stack_create(kFirstStackBytes, kMaxStackBytes, nullptr),
                                pcre2_jit_stack_free};
};

PCRE2_SPTR Bytes(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

Owned<pcre2_code> Compile(std::string_view translated, std::string_view written) {
  int failure = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(Bytes(translated), translated.size(), PCRE2_UTF, &failure, &offset, nullptr);
  if (code == nullptr) {
    std::array<char, 256> why{};
    pcre2_get_error_message(failure, reinterpret_cast<PCRE2_UCHAR*>(why.data()), why.size());
    throw Error(codes::kUnsupported,
                {fmt::format("the regular expression '{}' is not supported: {}", Printable(written),
                             why.data()),
                 "write it another way; a look-behind may span at most 255 characters"});
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // If this fails, the pattern is interpreted.
  return Own(code, pcre2_code_free);
}

bool StartsWithDigit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// Takes what follows a "$" from `reference`. Nothing if that is not one of the groups.
std::optional<std::size_t> TakeGroupNumber(std::string_view& reference,
                                           const TranslatedRegex& regex) {
  if (reference.starts_with('{')) {
    const std::size_t close = reference.find('}');
    if (close == std::string_view::npos) return std::nullopt;
    const auto named = regex.group_numbers.find(reference.substr(1, close - 1));
    reference.remove_prefix(close + 1);
    return named == regex.group_numbers.end() ? std::nullopt : std::optional(named->second);
  }
  std::optional<std::size_t> number;
  for (; StartsWithDigit(reference); reference.remove_prefix(1)) {
    const std::size_t longer = number.value_or(0) * 10 + (reference[0] - '0');
    if (longer > regex.group_count) break;
    number = longer;
  }
  return number;
}

void AppendReplacement(std::string& out, std::string_view replacement, const Matches& match,
                       const TranslatedRegex& regex) {
  const auto invalid = [&](std::string_view why) {
    return Error(codes::kInvalidRegex,
                 {fmt::format("the replacement '{}' {}", Printable(replacement), why),
                  R"(write r'\$' for a dollar sign and r'\\' for a backslash)"});
  };
  for (std::string_view rest = replacement; !rest.empty();) {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == '$') {
      const std::optional<std::size_t> number = TakeGroupNumber(rest, regex);
      if (!number) throw invalid("has a '$' that names no group of the pattern");
      out += match.Group(*number).value_or("");
    } else if (c == '\\') {
      if (rest.empty()) throw invalid("ends in a backslash");
      out += rest[0];
      rest.remove_prefix(1);
    } else {
      out += c;
    }
  }
}

}  // namespace

struct Regex::Program {
  explicit Program(std::string_view pattern)
      : written(pattern),
        translated(TranslateJavaRegex(pattern)),
        code(Compile(translated.pattern, pattern)) {}

  std::string written;
  TranslatedRegex translated;
  Owned<pcre2_code> code;
};

Regex::Regex(std::string_view pattern) : program_(std::make_shared<Program>(pattern)) {}

const std::string& Regex::pattern() const { return program_->written; }
std::size_t Regex::group_count() const { return program_->translated.group_count; }

void Regex::ReplaceAll(std::string_view text, std::string_view replacement,
                       std::string& out) const {
  std::size_t copied = 0;
  for (Matches match(*this, text); match.Next(); copied = match.end()) {
    out += text.substr(copied, match.start() - copied);
    AppendReplacement(out, replacement, match, program_->translated);
    RequireTextFits(out.size());
  }
  out += text.substr(copied);
}

std::vector<std::string_view> Regex::Split(std::string_view text, int limit) const {
  const std::size_t most = limit > 0 ? static_cast<std::size_t>(limit) : SIZE_MAX;
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (Matches match(*this, text); parts.size() + 1 < most && match.Next(); start = match.end()) {
    // An empty match at the start makes no empty part.
    if (match.end() > 0) parts.push_back(text.substr(start, match.start() - start));
  }
  parts.push_back(text.substr(start));
  return parts;
}

Matches::Matches(const Regex& regex, std::string_view text)
    : program_(*regex.program_), text_(text) {
  pcre2_match_data* data = pcre2_match_data_create_from_pattern(program_.code.get(), nullptr);
  if (data == nullptr) throw std::bad_alloc();
  match_data_ = data;
  bounds_ = pcre2_get_ovector_pointer(data);
}

Matches::~Matches() { pcre2_match_data_free(static_cast<pcre2_match_data*>(match_data_)); }

bool Matches::MatchFrom(std::size_t offset, bool may_be_empty_there) {
  static thread_local const MatchContext kContext;
  const std::uint32_t options =
      PCRE2_NO_UTF_CHECK | (may_be_empty_there ? 0 : PCRE2_NOTEMPTY_ATSTART);
  const int result = pcre2_match(program_.code.get(), Bytes(text_), text_.size(), offset, options,
                                 static_cast<pcre2_match_data*>(match_data_), kContext.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    throw Error(codes::kLimitExceeded,
                {fmt::format("the regular expression '{}' backtracks too much on a text of {}",
                             Printable(program_.written), Count(std::ssize(text_), "byte")),
                 "avoid a repetition inside a repetition, or make it possessive, as in (a++)+"});
  }
  return result >= 0;
}

bool Matches::Next() {
  if (!has_matched_) {
    has_matched_ = MatchFrom(0, true);
    return has_matched_;
  }
  const std::size_t from = end();
  if (start() != from) return MatchFrom(from, true);
  // After an empty match Java goes on from the next character, but \G stays where it was.
  if (!MatchFrom(from, false)) return false;
  return start() != from || MatchFrom(from + Utf8CharLength(text_.substr(from)), true);
}

std::optional<std::string_view> Matches::Group(std::size_t number) const {
  const std::size_t first = bounds_[2 * number];
  if (first == PCRE2_UNSET) return std::nullopt;
  return text_.substr(first, bounds_[2 * number + 1] - first);
}

std::optional<std::string_view> Matches::Group(std::string_view name) const {
  const auto named = program_.translated.group_numbers.find(name);
  Require(named != program_.translated.group_numbers.end(), "the pattern names the group");
  return Group(named->second);
}

}  // namespace weir
