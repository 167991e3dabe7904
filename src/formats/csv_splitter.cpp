#include "formats/csv_splitter.h"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "formats/blocks.h"
#include "formats/read_spec.h"

namespace weir::formats {
namespace {

constexpr auto kNone = std::string_view::npos;

constexpr std::size_t kStride = 16;

/// A bit for each `a`, `b` or line end among the kStride bytes from `at`, lowest bit first.
inline unsigned Marks(std::string_view text, std::size_t at, char a, char b) {
#ifdef __SSE2__
  if (at + kStride <= text.size()) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at]));
    const auto equal = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    return _mm_movemask_epi8(equal(a) | equal(b) | equal('\n') | equal('\r'));
  }
#endif
  unsigned marks = 0;
  for (std::size_t i = 0; i < kStride && at + i < text.size(); ++i) {
    const char c = text[at + i];
    if (c == a || c == b || c == '\n' || c == '\r') marks |= 1U << i;
  }
  return marks;
}

/// The position of the first `a`, `b` or line end from `at` on, or the text's size.
inline std::size_t FindAny(std::string_view text, std::size_t at, char a, char b) {
  for (; at < text.size(); at += kStride) {
    if (const unsigned marks = Marks(text, at, a, b)) return at + std::countr_zero(marks);
  }
  return text.size();
}

}  // namespace

CsvSplitter::CsvSplitter(const CsvDialect& dialect, std::string_view text, bool last)
    : dialect_(dialect), text_(text), last_(last) {}

const CsvRecord* CsvSplitter::Next() {
  if (!SkipToRecord()) return nullptr;
  const Outcome outcome = SplitPlain() ? Outcome::kClean : SplitEitherWay();
  if (outcome == Outcome::kNeedsMore) return nullptr;
  record_.fault = CsvRecord::Fault::kNone;
  if (outcome == Outcome::kUnclosed || outcome == Outcome::kTooWide) {
    record_.fault = outcome == Outcome::kUnclosed ? CsvRecord::Fault::kUnclosedQuote
                                                  : CsvRecord::Fault::kTooManyFields;
    record_.has_line_break = false;
    end_ = FindLineEnd(position_);
  }
  record_.text = text_.substr(position_, end_ - position_);
  position_ = end_;
  if (position_ < text_.size() && text_[position_] == '\r') ++position_;
  if (position_ < text_.size() && text_[position_] == '\n') ++position_;
  return &record_;
}

bool CsvSplitter::SkipToRecord() {
  while (position_ < text_.size()) {
    const std::size_t end =
        text_[position_] == dialect_.comment ? FindLineEnd(position_) : SkipSpaces(position_);
    if (!EndsLine(end)) return true;
    position_ = std::min(end + 1, text_.size());
  }
  return false;
}

bool CsvSplitter::SplitPlain() {
  if (dialect_.separator.size() > 1 || dialect_.trim_leading || dialect_.trim_trailing)
    return false;
  const std::string_view text = text_;
  const char separator = dialect_.separator.front();
  const char quote = dialect_.quote.value_or(separator);
  record_.fields.clear();
  record_.has_line_break = false;
  std::size_t start = position_;
  for (std::size_t base = start; base < text.size(); base += kStride) {
    for (unsigned marks = Marks(text, base, separator, quote); marks != 0; marks &= marks - 1) {
      const std::size_t at = base + std::countr_zero(marks);
      record_.fields.emplace_back().text = {&text[start], at - start};
      start = at + 1;
      if (text[at] != separator) {
        end_ = at;
        return text[at] != quote;
      }
      if (record_.fields.size() == kMaxColumns) return false;
    }
  }
  return false;
}

CsvSplitter::Outcome CsvSplitter::SplitEitherWay() {
  const Outcome outcome = Split(dialect_.escape);
  if (dialect_.escape || !dialect_.quote || IsSound(outcome) || outcome == Outcome::kNeedsMore) {
    return outcome;
  }
  const Outcome with_backslash = Split('\\');
  if (IsSound(with_backslash) || with_backslash == Outcome::kNeedsMore) return with_backslash;
  return Split(std::nullopt);
}

bool CsvSplitter::IsSound(Outcome outcome) const {
  return outcome == Outcome::kClean &&
         (dialect_.width == 0 || record_.fields.size() == dialect_.width);
}

CsvSplitter::Outcome CsvSplitter::Split(std::optional<char> escape) {
  record_.fields.clear();
  record_.has_line_break = false;
  if (!unescaped_.empty()) unescaped_.clear();
  Outcome outcome = Outcome::kClean;
  for (std::size_t at = position_;; at += dialect_.separator.size()) {
    if (record_.fields.size() == kMaxColumns) return Outcome::kTooWide;
    if (dialect_.trim_leading) at = SkipSpaces(at);
    if (at < text_.size() && text_[at] == dialect_.quote) {
      outcome = std::max(outcome, SplitQuoted(at, escape));
      if (outcome > Outcome::kStrayQuote) return outcome;
    } else {
      const std::size_t start = at;
      at = FindFieldEnd(at);
      std::string_view field(text_.data() + start, at - start);
      if (dialect_.trim_trailing) field = field.substr(0, field.find_last_not_of(" \t") + 1);
      record_.fields.emplace_back().text = field;
    }
    if (EndsLine(at)) {
      end_ = at;
      return outcome;
    }
  }
}

CsvSplitter::Outcome CsvSplitter::SplitQuoted(std::size_t& at, std::optional<char> escape) {
  const std::size_t open = at;
  const char quote = text_[open];
  bool escaped = false;
  bool line_break = false;
  std::size_t close = open + 1;
  for (;; ++close) {
    close = FindAny(text_, close, quote, escape.value_or(quote));
    if (close == text_.size()) return last_ ? Outcome::kUnclosed : Outcome::kNeedsMore;
    const char next = close + 1 < text_.size() ? text_[close + 1] : '\n';
    if (EndsLine(close)) {
      if (!dialect_.multi_line) return Outcome::kUnclosed;
      line_break = true;
    } else if (next == quote || (text_[close] != quote && next == escape)) {
      escaped = true;
      ++close;
    } else if (text_[close] == quote) {
      break;
    }
  }

  at = SkipSpaces(close + 1);
  if (!EndsField(at)) {
    // On a later line, this quote most likely opens a field of another record.
    if (line_break) return Outcome::kUnclosed;
    at = FindFieldEnd(at);
    record_.fields.push_back({.text = text_.substr(open, at - open)});
    return Outcome::kStrayQuote;
  }
  const std::string_view inner = text_.substr(open + 1, close - open - 1);
  record_.fields.push_back({.text = escaped ? Unescape(inner, escape) : inner, .quoted = true});
  record_.has_line_break |= line_break;
  return Outcome::kClean;
}

std::string_view CsvSplitter::Unescape(std::string_view inner, std::optional<char> escape) {
  const auto is_special = [&](char c) { return c == dialect_.quote || c == escape; };
  std::string& text = unescaped_.emplace_back();
  for (std::size_t i = 0; i < inner.size(); ++i) {
    if (i + 1 < inner.size() && is_special(inner[i]) && is_special(inner[i + 1])) ++i;
    text += inner[i];
  }
  return text;
}

inline std::size_t CsvSplitter::FindFieldEnd(std::size_t at) const {
  const char first = dialect_.separator.front();
  at = FindAny(text_, at, first, first);
  if (dialect_.separator.size() == 1) return at;
  while (!EndsField(at)) at = FindAny(text_, at + 1, first, first);
  return at;
}

std::size_t CsvSplitter::FindLineEnd(std::size_t at) const {
  return FindAny(text_, at, '\n', '\n');
}

std::size_t CsvSplitter::SkipSpaces(std::size_t at) const {
  while (at < text_.size() && (text_[at] == ' ' || text_[at] == '\t') && !EndsField(at)) ++at;
  return at;
}

bool CsvSplitter::EndsLine(std::size_t at) const {
  return at == text_.size() || text_[at] == '\n' || text_[at] == '\r';
}

bool CsvSplitter::EndsField(std::size_t at) const {
  return EndsLine(at) || text_.substr(at).starts_with(dialect_.separator);
}

std::size_t WholeCsvRecords(const CsvDialect& dialect, std::string_view text) {
  text = text.substr(0, WholeLines(text));
  if (!dialect.quote || !dialect.multi_line) return text.size();
  // Every line before the first quote is a record, so only the rest needs splitting.
  const std::size_t quote = text.find(*dialect.quote);
  if (quote == kNone) return text.size();
  const std::size_t start = WholeLines(text.substr(0, quote + 1));
  CsvSplitter splitter(dialect, text.substr(start), /*last=*/false);
  while (splitter.Next() != nullptr) continue;
  return start + splitter.position();
}

}  // namespace weir::formats
