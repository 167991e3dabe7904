#include "base/collation.h"

#include <unicode/coll.h>
#include <unicode/uchar.h>

#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace weir {
namespace {

bool TakeSuffix(std::string& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.resize(name.size() - suffix.size());
  return true;
}

/// Unlike lower(), this takes no account of a letter's neighbours.
std::string LowerEachCharacter(std::string_view text) {
  std::string lower;
  for (const char32_t c : CodePoints(text)) {
    const auto small = static_cast<char32_t>(u_tolower(static_cast<UChar32>(c)));
    AppendUtf8(lower, small == U'ς' ? U'σ' : small);
    if (c == U'İ') AppendUtf8(lower, U'\u0307');
  }
  return lower;
}

}  // namespace

class Collation::Collator {
 public:
  Collator(bool ignores_case, bool ignores_accents) {
    UErrorCode status = U_ZERO_ERROR;
    icu_.reset(icu::Collator::createInstance(icu::Locale::getRoot(), status));
    Require(icu_ != nullptr, "ICU has a root collation");
    if (ignores_case) icu_->setAttribute(UCOL_STRENGTH, UCOL_SECONDARY, status);
    if (ignores_accents) icu_->setAttribute(UCOL_STRENGTH, UCOL_PRIMARY, status);
    if (ignores_accents && !ignores_case) icu_->setAttribute(UCOL_CASE_LEVEL, UCOL_ON, status);
  }

  [[nodiscard]] std::string Key(std::string_view text) const {
    const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
    const std::int32_t size = icu_->getSortKey(units, nullptr, 0);
    std::vector<std::uint8_t> key(static_cast<std::size_t>(size));
    icu_->getSortKey(units, key.data(), size);
    return {key.begin(), key.end()};
  }

 private:
  std::unique_ptr<icu::Collator> icu_;
};

std::optional<Collation> Collation::Find(std::string_view name) {
  std::string rest = ToUpper(name);
  Collation found;
  found.trims_ = TakeSuffix(rest, "_RTRIM");
  found.lowers_ = rest == "UTF8_LCASE";
  if (found.lowers_ || rest == "UTF8_BINARY") return found;
  const bool ignores_accents = TakeSuffix(rest, "_AI");
  const bool ignores_case = TakeSuffix(rest, "_CI");
  if (rest != "UNICODE") return std::nullopt;
  found.collator_ = std::make_shared<const Collator>(ignores_case, ignores_accents);
  return found;
}

std::string Collation::Key(std::string_view text) const {
  if (trims_) text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (collator_) return collator_->Key(text);
  return lowers_ ? LowerEachCharacter(text) : std::string(text);
}

}  // namespace weir
