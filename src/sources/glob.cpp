#include "sources/glob.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace weir::sources {
namespace {

constexpr std::size_t kMaxAlternatives = 10'000;

[[noreturn]] void FailUnclosed(std::string_view pattern, char bracket) {
  throw Error(codes::kInvalidOption,
              {.cause = fmt::format("a '{}' is not closed in '{}'", bracket, Printable(pattern)),
               .remedy = "close it, or put a backslash before it if it is part of a name"});
}

std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view character = text.substr(0, std::max<std::size_t>(Utf8CharLength(text), 1));
  text.remove_prefix(character.size());
  return character;
}

std::string TakeUnescaped(std::string_view& text) {
  if (text.size() > 1 && text.front() == '\\') text.remove_prefix(1);
  return std::string(TakeCharacter(text));
}

/// The positions of the first `{`, of its commas and of its `}`. Empty if there is no `{`.
std::vector<std::size_t> FindBraces(std::string_view pattern) {
  std::vector<std::size_t> marks;
  int depth = 0;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') ++i;
    if (c == '{') ++depth;
    if (depth == 1 && (c == '{' || c == ',' || c == '}')) marks.push_back(i);
    if (c == '}' && depth > 0 && --depth == 0) return marks;
  }
  if (depth > 0) FailUnclosed(pattern, '{');
  return marks;
}

std::vector<std::string> ExpandBraces(std::string_view whole) {
  std::vector<std::string> done;
  std::vector<std::string> pending = {std::string(whole)};
  while (!pending.empty()) {
    const std::string pattern = std::move(pending.back());
    pending.pop_back();
    const std::vector<std::size_t> marks = FindBraces(pattern);
    if (marks.empty()) done.push_back(pattern);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      pending.push_back(pattern.substr(0, marks.front()) +
                        pattern.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                        pattern.substr(marks.back() + 1));
    }
    if (done.size() + pending.size() > kMaxAlternatives) {
      throw Error(codes::kLimitExceeded,
                  {.cause = fmt::format("the pattern has more than {} alternatives",
                                        WithThousands(kMaxAlternatives)),
                   .remedy = "use `*` or `[0-9]` in place of some braces"});
    }
  }
  return done;
}

}  // namespace

Glob::Glob(std::string_view pattern) {
  for (const std::string& alternative : ExpandBraces(pattern)) {
    alternatives_.push_back(Compile(alternative));
  }
}

bool Glob::IsPattern(std::string_view text) {
  return text.find_first_of("*?[{\\") != std::string_view::npos;
}

Glob::Steps Glob::Compile(std::string_view pattern) {
  using Kind = Step::Kind;
  Steps steps;
  for (std::string_view rest = pattern; !rest.empty();) {
    Step step;
    if (rest.starts_with('*')) {
      const std::size_t stars = std::min(rest.find_first_not_of('*'), rest.size());
      const bool starts_name =
          rest.size() == pattern.size() || pattern[pattern.size() - rest.size() - 1] == '/';
      rest.remove_prefix(stars);
      if (stars == 2 && starts_name && rest.starts_with('/')) steps.push_back({Kind::kFolders});
      step.kind = stars > 1 ? Kind::kPath : Kind::kName;
    } else if (rest.starts_with('?')) {
      rest.remove_prefix(1);
      step = {.kind = Kind::kAny, .ranges = {{"/", "/"}}};
    } else if (rest.starts_with('[')) {
      const bool negated = rest.starts_with("[^") || rest.starts_with("[!");
      rest.remove_prefix(negated ? 2 : 1);
      if (negated) step = {.kind = Kind::kAny, .ranges = {{"/", "/"}}};
      while (!rest.empty() && rest.front() != ']') {
        const std::string low = TakeUnescaped(rest);
        const bool is_range = rest.size() > 1 && rest[0] == '-' && rest[1] != ']';
        if (is_range) rest.remove_prefix(1);
        step.ranges.emplace_back(low, is_range ? TakeUnescaped(rest) : low);
      }
      if (rest.empty()) FailUnclosed(pattern, '[');
      rest.remove_prefix(1);
    } else {
      const std::string character = TakeUnescaped(rest);
      step.ranges.emplace_back(character, character);
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<bool> Glob::Run(const Steps& steps, std::string_view text) {
  using Kind = Step::Kind;
  std::vector<bool> reached(steps.size() + 1);
  std::vector<bool> next(reached.size());
  reached.front() = true;
  while (true) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (reached[i] && steps[i].kind >= Kind::kName) reached[i + 1] = true;
      if (reached[i] && steps[i].kind == Kind::kFolders) reached[i + 3] = true;
    }
    if (text.empty()) return reached;
    const std::string_view character = TakeCharacter(text);
    std::fill(next.begin(), next.end(), false);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (!reached[i]) continue;
      const Kind kind = steps[i].kind;
      const bool listed = std::ranges::any_of(steps[i].ranges, [&](const auto& range) {
        return range.first <= character && character <= range.second;
      });
      if (kind == Kind::kPath || (kind == Kind::kName && character != "/")) next[i] = true;
      if (kind == (listed ? Kind::kOne : Kind::kAny)) next[i + 1] = true;
    }
    reached.swap(next);
  }
}

bool Glob::Matches(std::string_view path) const {
  return std::ranges::any_of(alternatives_,
                             [&](const Steps& steps) -> bool { return Run(steps, path).back(); });
}

bool Glob::MayContinue(std::string_view start) const {
  return std::ranges::any_of(alternatives_, [&](const Steps& steps) {
    const std::vector<bool> reached = Run(steps, start);
    return std::find(reached.begin(), reached.end(), true) != reached.end();
  });
}

}  // namespace weir::sources
