#include "formats/csv_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "formats/json_document.h"
#include "formats/names.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

constexpr std::size_t kSampleRecords = 50;
constexpr std::size_t kMostTitleLines = 12;
constexpr std::size_t kMostSampleBytes = std::size_t{4} << 20;
/// How far a file is searched for a date that shows whether the day comes first.
constexpr std::size_t kMostSearchedBytes = std::size_t{32} << 20;
constexpr std::array<std::string_view, 4> kSeparators = {",", ";", "\t", "|"};

/// One of a file's first records.
struct SampleRecord {
  std::string_view text;
  std::size_t end = 0;  ///< Where the next line starts.
  std::vector<std::string> cells;
  std::size_t filled = 0;  ///< Cells that are not blank.
  bool faulty = false;
  bool after_gap = false;  ///< A blank line or an empty row comes before it.
};

/// The first records as one separator splits them.
struct Sample {
  CsvDialect dialect;
  std::vector<SampleRecord> records;
  std::size_t titles = 0;  ///< The records before the header.

  [[nodiscard]] const SampleRecord& First() const { return records[titles]; }
  [[nodiscard]] std::size_t Width() const { return records.empty() ? 0 : First().cells.size(); }
  /// How many records are split alike, if they are split at all.
  [[nodiscard]] std::size_t Agreeing() const {
    if (Width() < 2) return 0;
    return std::ranges::count_if(
        records, [&](const SampleRecord& record) { return record.cells.size() == Width(); });
  }
};

std::size_t LineLength(std::string_view text) {
  const std::size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return text.size();
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

std::vector<SampleRecord> SplitSample(const CsvDialect& dialect, std::string_view text) {
  std::vector<SampleRecord> records;
  CsvSplitter splitter(dialect, text, /*last=*/true);
  while (records.size() < kSampleRecords) {
    const CsvRecord* record = splitter.Next();
    if (record == nullptr) break;
    SampleRecord sampled{.text = record->text, .end = splitter.position()};
    sampled.faulty = record->fault != CsvRecord::Fault::kNone;
    sampled.after_gap = !records.empty() && record->text.data() != text.data() + records.back().end;
    for (const CsvField& field : record->fields) {
      sampled.cells.emplace_back(Trim(field.text));
      if (!sampled.cells.back().empty()) ++sampled.filled;
    }
    if (sampled.filled > 0 || sampled.faulty) records.push_back(std::move(sampled));
  }
  return records;
}

/// A sheet's rows end at their last value, but are all as wide as the sheet.
void WidenAlike(std::vector<SampleRecord>& records) {
  std::size_t width = 0;
  for (const SampleRecord& record : records) width = std::max(width, record.cells.size());
  for (SampleRecord& record : records) record.cells.resize(width);
}

/// Whether a space follows every separator of the header, as in `id, name`.
bool IsSpacedOut(const Sample& sample) {
  CsvSplitter splitter(sample.dialect, sample.First().text, /*last=*/true);
  const auto later = std::span(splitter.Next()->fields).subspan(1);
  return !later.empty() && std::ranges::all_of(later, [](const CsvField& field) {
    return !field.quoted && field.text.starts_with(' ');
  });
}

bool IsNumber(const std::string& cell) { return ScanNumber(cell).has_value(); }

/// A year may head a column.
bool IsNoName(const std::string& cell) {
  return IsNumber(cell) && (cell.size() != 4 || cell < "1900" || cell > "2100");
}

bool HasOnlyDecimalCommas(const Sample& sample) {
  return std::ranges::all_of(sample.records, [](const SampleRecord& record) {
    return std::ranges::all_of(record.cells, [](const std::string& cell) {
      return cell.find(',') == std::string::npos || ScanNumber(cell, ',');
    });
  });
}

/// Whether the first record is a full row of words, and one of them stands above only numbers.
bool HeadsNumbers(std::span<const SampleRecord> records) {
  const std::vector<std::string>& names = records.front().cells;
  if (records.front().filled < names.size() || std::ranges::any_of(names, IsNumber)) return false;
  for (std::size_t column = 0; column < names.size(); ++column) {
    std::size_t numbers = 0;
    std::size_t values = 0;
    for (const SampleRecord& record : records.subspan(1)) {
      if (record.cells.size() != names.size() || record.cells[column].empty()) continue;
      ++values;
      if (IsNumber(record.cells[column])) ++numbers;
    }
    if (numbers > 1 && numbers == values) return true;
  }
  return false;
}

/// The names, in lower case, that a header may repeat to give columns such as `amt1` and `amt2`.
std::set<std::string> NumberedNames(const Schema& schema) {
  constexpr std::size_t kMostDigits = 5;
  std::set<std::string> names;
  for (const Field& field : schema) {
    std::string name = ToLower(field.name);
    for (std::size_t i = 0; i < kMostDigits && name.size() > 1 && IsAsciiDigit(name.back()); ++i) {
      name.pop_back();
      names.insert(name);
    }
  }
  return names;
}

/// Works out one file's layout from its first lines.
class LayoutDetector {
 public:
  LayoutDetector(const ReadSpec& spec, const std::string& path, Remarks& remarks)
      : spec_(spec),
        csv_(spec.csv),
        path_(path),
        remarks_(remarks),
        known_(spec.schema, spec.case_sensitive),
        numbered_(NumberedNames(spec.schema)) {}

  /// Sets `start` to where the records begin in `text`.
  CsvLayout Detect(std::string_view text, std::size_t& start) {
    start = 0;
    for (auto rows = csv_.skip_rows.value_or(0); rows > 0 && start < text.size(); --rows) {
      start += LineLength(text.substr(start));
    }
    std::optional<std::string> separator = csv_.separator;
    const std::string_view first = text.substr(start, LineLength(text.substr(start)));
    if (const auto announced = AnnouncedSeparator(first)) {
      separator = separator.value_or(*announced);
      start += first.size();
    }
    text.remove_prefix(start);

    const Sample sample = separator ? Take(text, *separator) : TakeBest(text);
    CsvLayout layout{.dialect = sample.dialect};
    if (sample.records.empty()) return layout;
    if (!separator && sample.dialect.separator != ",") {
      Tell(fmt::format("read with the separator '{}'; the option `sep` overrides this",
                       Printable(sample.dialect.separator)));
    }
    if (csv_.header) {
      CheckHeader(sample, text);
      if (sample.titles > 0) {
        Tell("the lines above the header were skipped; the option `skipRows` overrides this",
             sample.records.front().text);
      }
      if (!csv_.trim_leading && IsSpacedOut(sample)) {
        layout.dialect.trim_leading = true;
        Tell(
            "spaces after separators were dropped, as in the header; the option "
            "`ignoreLeadingWhiteSpace` overrides this");
      }
      layout.header = sample.First().text;
      start += sample.First().end;
    }
    layout.columns = ByName() && !IsRenamed(sample.First()) ? NamedColumns(sample.First().cells)
                                                            : NumberedColumns(sample);
    layout.dialect.width = layout.columns.size();
    DetectSpellings(text.substr(csv_.header ? sample.First().end : 0), layout);
    const auto has_comma = [](const CsvLayout::Column& each) {
      return each.spelling.decimal_point == ',';
    };
    if (!csv_.decimal_point && std::ranges::any_of(layout.columns, has_comma))
      Tell("numbers were read with a decimal comma; the option `locale` overrides this");
    const auto is_unclear = [](const CsvLayout::Column& each) { return each.spelling.is_unclear; };
    if (layout.dialect.separator == ";" && std::ranges::any_of(layout.columns, is_unclear)) {
      remarks_.Add(Notice::Level::kWarning, path_, 0,
                   "a number such as 1.500 was taken for a fraction, but may be a thousand; the "
                   "option `locale`, such as 'en-US' or 'de-DE', says which");
    }
    if (spec_.needs_whole_files && csv_.header && !spec_.schema.empty() &&
        text.ends_with(layout.header) && sample.records.size() == sample.titles + 1 &&
        !layout.columns.back().target) {
      throw DamagedFile(path_, "the file seems truncated, as it ends within its header");
    }
    return layout;
  }

 private:
  [[nodiscard]] bool ByName() const { return csv_.header && !csv_.by_position; }

  [[nodiscard]] bool IsRenamed(const SampleRecord& header) const {
    if (!csv_.may_be_renamed) return false;
    const std::size_t known = KnownNames(header);
    return known == 0 ||
           (header.cells.size() == spec_.schema.size() && known < header.cells.size());
  }

  void Tell(const std::string& what, std::string_view quote = "") {
    remarks_.Add(Notice::Level::kInfo, path_, 0, what, quote);
  }

  [[noreturn]] void Refuse(Explanation explanation) const {
    throw Error(codes::kMalformedFile, Location::InFile(path_), std::move(explanation));
  }

  /// Excel's `sep=;` line.
  static std::optional<std::string> AnnouncedSeparator(std::string_view line) {
    constexpr std::string_view kPrefix = "sep=";
    line = line.substr(0, line.find_first_of("\r\n"));
    if (line.size() > 2 && line.starts_with('"') && line.ends_with('"'))
      line = line.substr(1, line.size() - 2);
    if (line.size() != kPrefix.size() + 1 || !ToLower(line).starts_with(kPrefix)) return {};
    return std::string(line.substr(kPrefix.size()));
  }

  [[nodiscard]] Sample Take(std::string_view text, std::string_view separator) const {
    Sample sample{.dialect = {.separator = std::string(separator),
                              .quote = csv_.quote,
                              .escape = csv_.escape,
                              .comment = csv_.comment,
                              .multi_line = spec_.multi_line.value_or(true),
                              .trim_leading = csv_.trim_leading.value_or(false),
                              .trim_trailing = csv_.trim_trailing}};
    sample.records = SplitSample(sample.dialect, text);
    if (spec_.format == Format::kExcel) WidenAlike(sample.records);
    if (csv_.header && !csv_.skip_rows) sample.titles = CountTitles(sample.records);
    return sample;
  }

  /// The separator that finds the most known names, or else splits the most records alike.
  [[nodiscard]] Sample TakeBest(std::string_view text) const {
    const auto score = [&](const Sample& sample) {
      const std::size_t names = ByName() && sample.Width() > 0 ? KnownNames(sample.First()) : 0;
      const bool expected = !ByName() && sample.Width() == spec_.schema.size();
      return std::tuple(names, expected, sample.Agreeing(), sample.Width());
    };
    Sample best = Take(text, kSeparators.front());
    const std::string_view seen =
        best.records.size() < kSampleRecords ? text : text.substr(0, best.records.back().end);
    for (const std::string_view separator : std::span(kSeparators).subspan(1)) {
      if (seen.find(separator) == std::string_view::npos) continue;
      Sample other = Take(text, separator);
      // Without a header to vouch for it, a separator must split every record alike.
      if (!csv_.header && other.Agreeing() < other.records.size()) continue;
      // Names hold commas more often than semicolons, and so do numbers.
      const bool wins_tie =
          best.dialect.separator == "," && (csv_.header || HasOnlyDecimalCommas(other));
      if (other.Width() > 1 &&
          (wins_tie ? score(other) >= score(best) : score(other) > score(best)))
        best = std::move(other);
    }
    return best;
  }

  [[nodiscard]] std::size_t KnownNames(const SampleRecord& record) const {
    std::map<std::string, int> uses;
    for (const std::string& cell : record.cells) ++uses[ToLower(cell)];
    return std::ranges::count_if(record.cells, [&](const std::string& cell) {
      const std::string name = ToLower(cell);
      return known_.Find(cell) || (uses[name] > 1 && numbered_.contains(name));
    });
  }

  [[nodiscard]] std::size_t CountTitles(const std::vector<SampleRecord>& records) const {
    const std::size_t candidates = std::min(records.size(), kMostTitleLines + 1);
    // A title may happen to hold a known name, but the header holds more.
    std::size_t best = 0;
    std::size_t most = 0;
    for (std::size_t i = 0; i < candidates; ++i) {
      const std::size_t names = KnownNames(records[i]);
      if (names > most && (names > 1 || i == 0)) std::tie(best, most) = std::pair(i, names);
    }
    if (most > 0) return best;
    std::map<std::size_t, std::size_t> records_by_width;
    std::size_t usual_width = 0;
    for (const SampleRecord& record : records) {
      const std::size_t count = ++records_by_width[record.cells.size()];
      if (count >= records_by_width[usual_width]) usual_width = record.cells.size();
    }
    for (std::size_t i = 0; i < candidates; ++i) {
      const SampleRecord& record = records[i];
      const bool narrow = record.cells.size() < usual_width || record.filled * 2 < usual_width;
      const bool set_apart = record.filled == 1 && usual_width > 1 && i + 1 < records.size() &&
                             !record.cells.front().empty() && records[i + 1].after_gap;
      if (narrow || set_apart || GroupsColumns(std::span(records).subspan(i))) continue;
      return i > 0 && IsHeaderBelowTitles(records, i) ? i : 0;
    }
    return 0;
  }

  /// The upper row of a two-row header, in which each label spans the empty cells after it.
  static bool GroupsColumns(std::span<const SampleRecord> records) {
    const SampleRecord& upper = records.front();
    return upper.filled + 1 < upper.cells.size() && records.size() > 1 &&
           HeadsNumbers(records.subspan(1));
  }

  /// A header is all words. Unless the numbers below show it to be one, its titles must be prose of
  /// one cell each, or set apart by a gap.
  static bool IsHeaderBelowTitles(std::span<const SampleRecord> records, std::size_t titles) {
    const SampleRecord& header = records[titles];
    if (header.faulty || std::ranges::any_of(header.cells, header.after_gap ? IsNoName : IsNumber))
      return false;
    const bool plain = header.after_gap || HeadsNumbers(records.subspan(titles));
    return std::ranges::all_of(records.first(titles), [&](const SampleRecord& title) {
      const bool prose = title.text.find_first_of(" :#") != std::string_view::npos;
      return title.filled < header.filled &&
             (plain || (title.filled == 1 && (prose || title.cells.size() > 1)));
    });
  }

  void CheckHeader(const Sample& sample, std::string_view text) const {
    const SampleRecord& header = sample.First();
    if (header.faulty) {
      Refuse({.cause = fmt::format("the header has an unclosed quote, or more than {} columns",
                                   kMaxColumns),
              .remedy = "repair the file, or set the options `quote` and `sep`"});
    }
    if (!IsValidUtf8(header.text) || header.text.find('\0') != std::string_view::npos) {
      Refuse({.cause = "the header is not UTF-8 text",
              .remedy = "set the option `encoding` to the file's encoding"});
    }
    if (!csv_.separator || sample.Width() > 1 || KnownNames(header) > 0) return;
    if (spec_.format == Format::kExcel) return;
    if (const Sample best = TakeBest(text); best.Agreeing() > 0) {
      Refuse({.cause = fmt::format("the file's separator is '{}', but the option `sep` is '{}'",
                                   Printable(best.dialect.separator), Printable(*csv_.separator)),
              .remedy = "correct the option, or leave it out to have it detected in each file"});
    }
  }

  [[nodiscard]] std::vector<CsvLayout::Column> NamedColumns(
      const std::vector<std::string>& names) const {
    std::map<std::string, int> uses;
    for (const std::string& name : names) ++uses[ToLower(name)];
    std::vector<bool> taken(spec_.schema.size());
    const auto take = [&](const std::string& name) -> std::optional<std::size_t> {
      const auto target = known_.Find(name);
      if (!target || taken[*target]) return std::nullopt;
      taken[*target] = true;
      return target;
    };

    std::vector<CsvLayout::Column> columns;
    for (const std::string& name : names) {
      CsvLayout::Column column{.name = name, .unnamed = name.empty(), .target = take(name)};
      // Repeated names keep their order, wherever the file has them.
      const bool repeats = !name.empty() && uses[ToLower(name)] > 1;
      for (std::size_t i = 0; repeats && !column.target && i < taken.size(); ++i) {
        const std::string known = ToLower(spec_.schema[i].name);
        if (taken[i] || !known.starts_with(ToLower(name)) || uses.contains(known) ||
            !ParseInteger(known.substr(name.size()))) {
          continue;
        }
        column.name = spec_.schema[i].name;
        column.target = take(column.name);
      }
      if (!column.target && (name.empty() || uses[ToLower(name)] > 1)) {
        column.name = name.empty() ? PositionalName(columns.size())
                                   : fmt::format("{}{}", name, columns.size());
        while (uses[ToLower(column.name)]++ > 0) column.name += '_';
        column.target = take(column.name);
      }
      columns.push_back(std::move(column));
    }
    if (!taken.empty() && std::ranges::count(taken, true) == 0) {
      const char* const options = spec_.format == Format::kExcel
                                      ? "`dataAddress`, which names the sheet, and `headerRows`"
                                      : "`header`, `sep` and `skipRows`";
      Refuse(
          {.cause = fmt::format("the header ({}) names none of the columns ({})",
                                Printable(ListNames(names)), ListNames(FieldNames(spec_.schema))),
           .remedy = fmt::format("check the options {}; with a `schema`, `enforceSchema` true "
                                 "reads columns by position",
                                 options)});
    }
    return columns;
  }

  /// Inferred columns are as many as the file has, and declared ones as many as the schema has.
  [[nodiscard]] std::vector<CsvLayout::Column> NumberedColumns(const Sample& sample) const {
    const bool inferred = spec_.schema.empty() || known_.Find(PositionalName(0)).has_value();
    std::vector<CsvLayout::Column> columns(inferred ? sample.Width() : spec_.schema.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].name = PositionalName(i);
      columns[i].target = inferred ? known_.Find(columns[i].name) : i;
    }
    return columns;
  }

  /// A file whose first records are ordinary is not searched further, since that would slow it.
  void DetectSpellings(std::string_view rows, CsvLayout& layout) const {
    const std::string& separator = layout.dialect.separator;
    // Spreadsheets write semicolons or tabs where the comma is the decimal point.
    SpellingClues::Context context{.csv = csv_,
                                   .expects_comma = separator == ";" || separator == "\t"};
    std::vector<SpellingClues> clues(layout.columns.size());
    CsvSplitter splitter(layout.dialect, rows, /*last=*/true);
    for (std::size_t count = 1; const CsvRecord* record = splitter.Next(); ++count) {
      if (record->fields.size() <= clues.size() && record->fault == CsvRecord::Fault::kNone) {
        for (std::size_t i = 0; i < record->fields.size(); ++i) {
          const CsvField& field = record->fields[i];
          if (field.quoted || spec_.format != Format::kExcel) clues[i].Note(Trim(field.text));
        }
      }
      if (count == kSampleRecords && !context.expects_comma &&
          std::ranges::none_of(clues, &SpellingClues::IsUnusual)) {
        break;
      }
    }
    for (const CsvLayout::Column& column : layout.columns)
      context.numeric.push_back(column.target && spec_.schema[*column.target].type.IsNumeric());
    const std::vector<Spelling> spellings = SpellingClues::Decide(clues, context);
    for (std::size_t i = 0; i < clues.size(); ++i) {
      layout.columns[i].spelling = spellings[i];
      layout.is_undecided |=
          clues[i].IsUndecided() && spellings[i].date_order == DateOrder::kUnknown;
    }
    layout.is_undecided &=
        spec_.values.date_format.empty() && spec_.values.timestamp_format.empty();
  }

  const ReadSpec& spec_;
  const CsvSpec& csv_;
  const std::string& path_;
  Remarks& remarks_;
  NameIndex known_;
  std::set<std::string> numbered_;
};

class CsvFramer final : public Framer {
 public:
  CsvFramer(const ReadSpec& spec, const std::string& path, Remarks& remarks)
      : spec_(spec), path_(path), remarks_(remarks) {}

  std::size_t Cut(Block& block, bool last) override {
    const std::string_view text = block.text;
    block.start = 0;
    if (!layout_) {
      if (!last && !HoldsSample(text)) return 0;
      CsvLayout layout = LayoutDetector(spec_, path_, remarks_)
                             .Detect(last ? text : text.substr(0, WholeLines(text)), block.start);
      if (layout.is_undecided && !last && text.size() < kMostSearchedBytes) return 0;
      layout_ = std::make_shared<CsvLayout>(std::move(layout));
    }
    block.layout = layout_;
    if (last) return text.size();
    return block.start + WholeCsvRecords(layout_->dialect, text.substr(block.start));
  }

 private:
  /// Whether there are enough lines to judge by, blank lines and comments aside.
  [[nodiscard]] bool HoldsSample(std::string_view text) const {
    const CsvDialect lines{.quote = std::nullopt, .comment = spec_.csv.comment};
    CsvSplitter splitter(lines, text.substr(0, WholeLines(text)), /*last=*/false);
    const std::size_t least = static_cast<std::size_t>(spec_.csv.skip_rows.value_or(0)) + 2;
    const std::size_t wanted = least + (text.size() < kMostSampleBytes ? kSampleRecords : 0);
    for (std::size_t count = 0; count < wanted; ++count) {
      if (splitter.Next() == nullptr) return false;
    }
    return true;
  }

  const ReadSpec& spec_;
  const std::string& path_;
  Remarks& remarks_;
  std::shared_ptr<const CsvLayout> layout_;
};

}  // namespace

std::string PositionalName(std::size_t index) { return fmt::format("_c{}", index); }

std::unique_ptr<Framer> MakeCsvFramer(const ReadSpec& spec, const std::string& path,
                                      Remarks& remarks) {
  return std::make_unique<CsvFramer>(spec, path, remarks);
}

}  // namespace weir::formats
