#include <fmt/format.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>

#include "base/sentences.h"
#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/functions/random.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using std::int64_t;
using Text = std::string_view;
using MaybeText = std::optional<Text>;

constexpr int64_t kToTheEnd = INT32_MAX;

/// What positions and lengths count: the characters of a STRING, or the bytes of a BINARY.
class Units {
 public:
  explicit Units(const DataType& type) : bytes_(type.Is(kBinary)) {}

  [[nodiscard]] int64_t Count(Text text) const {
    return bytes_ ? std::ssize(text) : CountCharacters(text);
  }

  [[nodiscard]] Text First(Text text, int64_t count) const {
    if (count <= 0) return "";
    return bytes_ ? text.substr(0, count) : FirstCharacters(text, count);
  }

  /// Position 0 is taken as 1, and a negative one counts from the end.
  [[nodiscard]] Text Substring(Text text, int64_t position, int64_t length) const {
    const int64_t start =
        position < 0 ? Count(text) + position : std::max<int64_t>(position - 1, 0);
    text.remove_prefix(First(text, start).size());
    return First(text, start < 0 ? start + length : length);
  }

 private:
  bool bytes_;
};

/// A short string lies in the vector itself, so if it is ASCII it is changed right there.
template <void (*kAppend)(std::string&, Text), bool (*kInPlace)(std::span<char>)>
void Recase(const Batch& batch) {
  const KernelVector& arg = batch.args[0];
  const auto* texts = VectorData<duckdb_string_t>(arg.vector());
  auto* results = VectorData<duckdb_string_t>(batch.result.vector());
  std::string out;
  for (idx_t row = 0; row < batch.rows; ++row) {
    if (arg.IsNull(row)) {
      batch.result.Write(row, std::nullopt);
      continue;
    }
    results[row] = texts[row];
    auto& inlined = results[row].value.inlined;  // Padded with zeros, which have no case.
    const std::span<char> bytes(inlined.inlined, sizeof(inlined.inlined));
    if (inlined.length <= bytes.size() && kInPlace(bytes)) continue;
    out.clear();
    kAppend(out, ViewOf(texts[row]));
    batch.result.Write(row, Text(out));
  }
}

std::string Initcap(Text text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t space = text.find(' ');
    const Text word = space == Text::npos ? text : text.substr(0, space + 1);
    AppendCapitalized(out, word);
    text.remove_prefix(word.size());
  }
  return out;
}

Renderer ByType(Renderer for_string, Renderer for_binary) {
  return [for_string = std::move(for_string), for_binary = std::move(for_binary)](Rendering& call) {
    return call.arg(0).type.Is(kBinary) ? for_binary(call) : for_string(call);
  };
}

template <class Function>
Renderer Total(Function function) {
  return Native(NeverFails(RowWise(std::move(function))));
}

Text TrimStart(Text text, Text characters) {
  while (!text.empty()) {
    const Text first = FirstCharacters(text, 1);
    if (characters.find(first) == Text::npos) break;
    text.remove_prefix(first.size());
  }
  return text;
}

Text TrimEnd(Text text, Text characters) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && U8_IS_TRAIL(text[last])) --last;
    if (characters.find(text.substr(last)) == Text::npos) break;
    text = text.substr(0, last);
  }
  return text;
}

Text TrimBoth(Text text, Text characters) {
  return TrimEnd(TrimStart(text, characters), characters);
}

std::string RenderSubstring(Rendering& call) {
  return Total([units = Units(call.type())](Text text, int64_t position, int64_t length) {
    return units.Substring(text, position, length);
  })(call);
}

Text Right(Text text, int64_t length) {
  return text.substr(FirstCharacters(text, CountCharacters(text) - length).size());
}

std::string RenderOverlay(Rendering& call) {
  return Total(
      [units = Units(call.type())](Text text, Text patch, int64_t position, int64_t length) {
        const int64_t replaced = length >= 0 ? length : units.Count(patch);
        return fmt::format("{}{}{}", units.First(text, position - 1), patch,
                           units.Substring(text, position + replaced, kToTheEnd));
      })(call);
}

/// Delimiters may overlap here, but not in SplitPart.
Text SubstringIndex(Text text, Text delimiter, int64_t count) {
  if (delimiter.empty() || count == 0) return "";
  if (count > 0) {
    std::size_t at = text.find(delimiter);
    for (; count > 1 && at != Text::npos; --count) at = text.find(delimiter, at + 1);
    return text.substr(0, at);
  }
  std::size_t at = text.rfind(delimiter);
  for (; count < -1 && at != Text::npos; ++count) {
    at = at == 0 ? Text::npos : text.rfind(delimiter, at - 1);
  }
  return at == Text::npos ? text : text.substr(at + delimiter.size());
}

Text SplitPart(Text text, Text delimiter, int64_t number) {
  if (number == 0) {
    throw Error(codes::kInvalidIndexOfZero,
                {"split_part has no part 0", "count from 1, or from -1 for the last part"});
  }
  const auto find = [&](std::size_t from) {
    return delimiter.empty() ? Text::npos : text.find(delimiter, from);
  };
  if (number < 0) {
    number += 2;
    for (std::size_t at = find(0); at != Text::npos; at = find(at + delimiter.size())) ++number;
    if (number < 1) return "";
  }
  std::size_t start = 0;
  for (; number > 1; --number) {
    const std::size_t at = find(start);
    if (at == Text::npos) return "";
    start = at + delimiter.size();
  }
  return text.substr(0, find(start)).substr(start);
}

std::optional<int64_t> Locate(MaybeText part, MaybeText text, std::optional<int64_t> from) {
  if (!from) return 0;
  if (!part || !text) return std::nullopt;
  if (*from < 1) return 0;
  if (part->empty()) return 1;
  const std::size_t at = text->find(*part, FirstCharacters(*text, *from - 1).size());
  return at == Text::npos ? 0 : CountCharacters(text->substr(0, at)) + 1;
}

int64_t FindInSet(Text item, Text list) {
  const std::vector<std::string> items = Split(list, ',');
  const auto found = std::ranges::find(items, item);
  return found == items.end() ? 0 : found - items.begin() + 1;
}

void JoinRow(const Batch& batch, idx_t row, std::string& out) {
  const Text separator = batch.args[0].Read<Text>(row);
  bool is_first = true;
  const auto append = [&](Text text) {
    if (!std::exchange(is_first, false)) out += separator;
    out += text;
    RequireTextFits(out.size());
  };
  for (std::size_t i = 1; i < batch.args.size(); ++i) {
    const KernelVector& arg = batch.args[i];
    if (arg.IsNull(row)) continue;
    if (arg.type().Is(kString)) {
      append(arg.Read<Text>(row));
      continue;
    }
    const auto array = arg.Read<Value>(row);
    for (const Value& element : array.AsList()) {
      if (!element.IsNull()) append(element.AsString());
    }
  }
}

void ConcatWs(const Batch& batch) {
  std::string out;
  for (idx_t row = 0; row < batch.rows; ++row) {
    if (batch.args[0].IsNull(row)) {
      batch.result.Write(row, std::nullopt);
      continue;
    }
    out.clear();
    JoinRow(batch, row, out);
    batch.result.Write(row, Text(out));
  }
}

Value Elt(const Row& args) {
  if (args[0].IsNull()) return {};
  const int64_t index = args[0].AsInt();
  if (index >= 1 && index < std::ssize(args)) return args[index];
  throw Error(codes::kInvalidArrayIndex,
              {fmt::format("elt has no value {} among its {}", index, args.size() - 1),
               "count from 1, or use try_element_at(array(...), n) to get NULL"});
}

std::string Repeat(Text text, int64_t times) {
  std::string out;
  if (text.empty() || times <= 0) return out;
  RequireTextFits(text.size() * times);
  out.reserve(text.size() * times);
  for (; times > 0; --times) out += text;
  return out;
}

Renderer Padding(bool on_the_left) {
  return [on_the_left](Rendering& call) {
    return call.Native(
        RowWise([on_the_left, units = Units(call.type())](Text text, int64_t length, Text filler) {
          const int64_t missing = length - units.Count(text);
          if (missing <= 0 || filler.empty()) return std::string(units.First(text, length));
          std::string out = Repeat(filler, missing / units.Count(filler));
          out += units.First(filler, missing % units.Count(filler));
          out.insert(on_the_left ? out.size() : 0, text);
          return out;
        }));
  };
}

/// A NULL mask leaves its kind of character as it is.
std::string Mask(Text text, MaybeText upper, MaybeText lower, MaybeText digit, MaybeText other) {
  const auto mask_of = [&](char32_t c) {
    const auto category = u_charType(static_cast<UChar32>(c));
    if (category == U_UPPERCASE_LETTER) return upper;
    if (category == U_LOWERCASE_LETTER) return lower;
    return category == U_DECIMAL_DIGIT_NUMBER ? digit : other;
  };
  std::string out;
  for (const char32_t c : CodePoints(text)) {
    // Spark masks UTF-16 units, and to it half a character is neither a letter nor a digit.
    const bool has_halves = c > 0xFFFF;
    if (const MaybeText mask = has_halves ? other : mask_of(c)) {
      out += Repeat(*mask, has_halves ? 2 : 1);
    } else {
      AppendUtf8(out, c);
    }
  }
  return out;
}

std::string Chr(int64_t number) {
  std::string out;
  if (number >= 0) AppendUtf8(out, static_cast<char32_t>(number % 256));
  return out;
}

/// -1 if the distance is over `threshold`.
int64_t Levenshtein(Text from, Text to, int64_t threshold) {
  const std::u32string target = CodePoints(to);
  // The distance from what has been read of `from` to each prefix of `target`.
  std::vector<int64_t> distances(target.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const char32_t c : CodePoints(from)) {
    int64_t diagonal = distances[0]++;
    for (std::size_t i = 1; i < distances.size(); ++i) {
      const int64_t substituted = diagonal + (c == target[i - 1] ? 0 : 1);
      diagonal = distances[i];
      distances[i] = std::min({substituted, distances[i] + 1, distances[i - 1] + 1});
    }
  }
  return distances.back() > threshold ? -1 : distances.back();
}

std::string Soundex(Text text) {
  constexpr Text kCodes = "0123012-02245501262301-202";  // For A to Z. H and W are passed over.
  constexpr std::size_t kLength = 4;
  const auto is_letter = [](char c) { return c >= 'A' && c <= 'Z'; };
  const std::string upper = ToUpper(text);
  if (upper.empty() || !is_letter(upper[0])) return std::string(text);
  std::string out(1, upper[0]);
  char previous = kCodes[upper[0] - 'A'];
  for (const char c : upper) {
    const char code = is_letter(c) ? kCodes[c - 'A'] : '0';
    if (code == '-') continue;
    if (code != '0' && code != previous) out += code;
    previous = code;
  }
  out.resize(kLength, '0');
  return out;
}

bool LuhnCheck(Text text) {
  const std::u32string digits = CodePoints(text);
  int64_t sum = 0;
  bool doubled = digits.size() % 2 == 0;
  for (const char32_t c : digits) {
    const int digit = u_charDigitValue(static_cast<UChar32>(c));
    if (digit < 0) return false;
    const int term = doubled ? 2 * digit : digit;
    sum += term / 10 + term % 10;
    doubled = !doubled;
  }
  return !digits.empty() && sum % 10 == 0;
}

Value Sentences(Text text) {
  Row sentences;
  for (const std::vector<Text>& sentence : SplitSentences(text)) {
    Row words;
    for (const Text word : sentence) words.push_back({std::string(word)});
    sentences.push_back({std::move(words)});
  }
  return {std::move(sentences)};
}

std::string RenderRandstr(Rendering& call) {
  static constexpr Text kCharacters =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const auto length = static_cast<std::size_t>(call.Constant(0).value().AsInt());
  RequireTextFits(length);
  const int64_t seed = call.size() == 1 ? RandomSeed() : call.Constant(1).value().AsInt();
  const auto draw = [length, generator = std::make_shared<XorShift>(seed),
                     mutex = std::make_shared<std::mutex>()](const Batch& batch) {
    const std::scoped_lock lock(*mutex);
    std::string out(length, ' ');
    for (idx_t row = 0; row < batch.rows; ++row) {
      for (char& c : out) {
        const auto number = static_cast<std::int32_t>(generator->Next(32));
        c = kCharacters[std::abs(number % std::ssize(kCharacters))];
      }
      batch.result.Write(row, Text(out));
    }
  };
  return call.Native({.run = draw, .can_fail = false, .is_random = true});
}

}  // namespace

std::vector<Function> StringFunctions() {
  return {
      {"upper", Native(NeverFails({.run = Recase<AppendUpperCase, UpperCaseAscii>}))},
      {"lower", Native(NeverFails({.run = Recase<AppendLowerCase, LowerCaseAscii>}))},
      {"initcap", Total(Initcap)},
      {"length", ByType(Template("length($0)"), Template("octet_length($0)"))},
      {"octet_length", ByType(Template("strlen($0)"), Template("octet_length($0)"))},
      {"bit_length", ByType(Template("8 * strlen($0)"), Template("8 * octet_length($0)"))},
      {"btrim", Total(TrimBoth)},
      {"trim-start", Total(TrimStart)},
      {"trim-end", Total(TrimEnd)},
      {"substring", RenderSubstring},
      {"right", Total(Right)},
      {"overlay", RenderOverlay},
      {"substring_index", Total(SubstringIndex)},
      {"split_part", Native(RowWise(SplitPart))},
      {"instr", Template("instr($0, $1)")},
      {"locate", Total(Locate)},
      {"find_in_set", Total(FindInSet)},
      {"contains", ByType(Template("contains($0, $1)"), Total([](Text bytes, Text part) {
                            return bytes.find(part) != Text::npos;
                          }))},
      {"startswith", ByType(Template("prefix($0, $1)"),
                            Total([](Text bytes, Text part) { return bytes.starts_with(part); }))},
      {"endswith", ByType(Template("suffix($0, $1)"),
                          Total([](Text bytes, Text part) { return bytes.ends_with(part); }))},
      {"concat_ws", Native(NeverFails({.run = ConcatWs}))},
      {"elt", Native(ValueWise(Elt))},
      {"replace", Template("replace($0, $1, $2)")},
      {"translate", Template("translate($0, $1, $2)")},
      {"lpad", Padding(/*on_the_left=*/true)},
      {"rpad", Padding(/*on_the_left=*/false)},
      {"repeat", Native(RowWise(Repeat))},
      {"mask", Total(Mask)},
      {"ascii", Template("ascii($0)")},
      {"chr", Total(Chr)},
      {"levenshtein", Total(Levenshtein)},
      {"soundex", Total(Soundex)},
      {"luhn_check", Total(LuhnCheck)},
      {"sentences", Native(RowWise(Sentences))},
      {"randstr", RenderRandstr},
  };
}

}  // namespace weir::engine::duck::functions
