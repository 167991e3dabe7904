#include "base/secrets.h"

#include <algorithm>
#include <mutex>

#include "base/text.h"

namespace weir {
namespace {

constexpr std::size_t kShortestSecret = 4;
constexpr std::string_view kRedacted = "[REDACTED]";

struct Hidden {
  std::mutex mutex;
  std::vector<std::string> texts;
};

Hidden& TheHidden() {
  static Hidden hidden;
  return hidden;
}

std::string WithinJsonString(std::string_view text) {
  std::string quoted;
  AppendJsonString(quoted, text);
  return quoted.substr(1, quoted.size() - 2);
}

bool IsUtf8(std::string_view text) {
  while (const std::size_t length = text.empty() ? 0 : Utf8CharLength(text))
    text.remove_prefix(length);
  return text.empty();
}

}  // namespace

void HideSecret(std::string_view secret) {
  if (secret.size() < kShortestSecret) return;
  Hidden& hidden = TheHidden();
  const std::scoped_lock lock(hidden.mutex);
  const std::string json = WithinJsonString(secret);
  for (const std::string& text :
       {std::string(secret), json, WithinJsonString(json), PercentEncode(secret),
        PercentEncode(secret, "/"), Printable(secret, secret.size())}) {
    if (IsUtf8(text) && std::ranges::count(hidden.texts, text) == 0) hidden.texts.push_back(text);
  }
  std::ranges::stable_sort(hidden.texts, std::greater(), &std::string::size);
}

std::vector<std::string> HiddenTexts() {
  Hidden& hidden = TheHidden();
  const std::scoped_lock lock(hidden.mutex);
  return hidden.texts;
}

std::string Redact(std::string text) {
  for (const std::string& secret : HiddenTexts()) {
    for (std::size_t at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + kRedacted.size())) {
      text.replace(at, secret.size(), kRedacted);
    }
  }
  return text;
}

}  // namespace weir
