#include "formats/sheet_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/scanner.h"
#include "base/text.h"
#include "formats/workbook.h"
#include "formats/xml_stream.h"

namespace weir::formats {
namespace {

/// `B7` or `$B$7`. The row is 0 if there is only a column.
std::optional<CellAddress> ParseCell(std::string_view text) {
  Scanner in(text);
  in.Take('$');
  const std::string letters = ToUpper(in.TakeWhile(IsAsciiLetter));
  in.Take('$');
  CellAddress cell{.row = in.TakeNumber(1, 7).value_or(0)};
  if (letters.empty() || letters.size() > 3 || !in.AtEnd()) return std::nullopt;
  for (const char letter : letters) cell.column = (cell.column * 26) + (letter - 'A' + 1);
  if (cell.column > SheetSpec().last.column || cell.row > SheetSpec().last.row) return std::nullopt;
  return cell;
}

class SheetRows final : public ByteStream, XmlHandler {
 public:
  SheetRows(storage::Storage& storage, const InputFile& file, const SheetSpec& spec,
            Remarks& remarks)
      : spec_(spec),
        path_(file.path),
        remarks_(remarks),
        book_(storage, file),
        sheet_(ChooseSheet()),
        bytes_(book_.Open(sheet_.part)),
        parser_(*this, file.path, sheet_.part, /*is_utf8=*/false) {}

  bool Append(std::string& out, std::size_t bytes) override {
    // In small steps, since a few bytes may name a long text.
    constexpr std::size_t kSheetStep = 4096;
    while (more_ && rows_.size() < bytes) {
      std::string piece;
      more_ = bytes_->Append(piece, kSheetStep);
      parser_.Feed(piece, !more_);
    }
    out += std::exchange(rows_, {});
    return more_;
  }

 private:
  [[nodiscard]] const Workbook::Sheet& ChooseSheet() const {
    const Workbook::Sheet* chosen = nullptr;
    std::vector<std::string> others;
    for (const Workbook::Sheet& sheet : book_.sheets()) {
      const bool suits =
          spec_.name.empty() ? !sheet.hidden : EqualsIgnoreCase(Trim(sheet.name), spec_.name);
      if (suits && chosen == nullptr) {
        chosen = &sheet;
      } else if (!sheet.hidden) {
        others.push_back(Printable(sheet.name));
      }
    }
    if (chosen == nullptr) {
      throw Error(codes::kMalformedFile, Location::InFile(path_),
                  {.cause = fmt::format("the workbook has no sheet '{}'", Printable(spec_.name)),
                   .remedy = "set the option `dataAddress` to one of: " + ListNames(others)});
    }
    if (spec_.name.empty() && !others.empty()) {
      remarks_.Add(Notice::Level::kWarning, path_, 0,
                   "only the first sheet was read; the option `dataAddress` names it or another",
                   ListNames(others));
    }
    return *chosen;
  }

  void OnStart(XmlName name, std::span<const XmlAttribute> attributes) override {
    in_phonetics_ |= name.local == "rPh";
    sink_ = nullptr;
    if (name.local == "c") {
      const auto cell = ParseCell(AttributeOf(attributes, "r"));
      Advance(at_.column, cell ? cell->column : at_.column + 1, SheetSpec().last.column);
      type_ = AttributeOf(attributes, "t");
      style_ = AttributeOf(attributes, "s");
      value_.clear();
      has_formula_ = has_inline_text_ = false;
    } else if (name.local == "is") {
      value_.clear();
      type_ = "inlineStr";
      has_inline_text_ = true;
    } else if ((name.local == "v" && !has_inline_text_) || (name.local == "t" && !in_phonetics_)) {
      sink_ = &value_;
    } else if (name.local == "f") {
      has_formula_ = true;
    } else if (name.local == "row") {
      const std::int64_t row = ParseInteger(AttributeOf(attributes, "r")).value_or(at_.row + 1);
      Advance(at_.row, row, SheetSpec().last.row);
      at_.column = 0;
      cells_.clear();
      fields_ = 1;
    }
  }

  void Advance(std::int64_t& position, std::int64_t to, std::int64_t most) const {
    if (to <= position || to > most)
      throw DamagedFile(path_, "the sheet's cells are out of order, or beyond its edge", at_.row);
    position = to;
  }

  void OnText(std::string_view piece) override {
    if (sink_ != nullptr) *sink_ += piece;
    if (value_.size() > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_, at_.row));
  }

  void OnEnd(XmlName name) override {
    sink_ = nullptr;
    in_phonetics_ &= name.local != "rPh";
    if (name.local == "c" && at_.row >= spec_.first.row && at_.row <= spec_.last.row &&
        at_.column >= spec_.first.column && at_.column <= spec_.last.column) {
      AddCell(CellText(), !type_.empty() && type_ != "n");
    } else if (name.local == "row" && !cells_.empty()) {
      for (; line_ < at_.row; ++line_) rows_ += '\n';
      line_ += CountLineEnds(cells_) + 1;
      rows_ += std::exchange(cells_, {}) + '\n';
      if (rows_.size() > 2 * kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_, at_.row));
    }
  }

  [[nodiscard]] std::string CellText() const {
    if (value_.empty() && has_formula_ && type_ != "str") {
      remarks_.Add(Notice::Level::kWarning, path_, at_.row,
                   "a formula has never been computed, and was read as #N/A; open the workbook in "
                   "a spreadsheet program and save it");
      return "#N/A";
    }
    if (value_.empty()) return "";
    if (type_ == "s") return std::string(book_.SharedText(Trim(value_)));
    if (type_ == "b") return value_ == "1" || value_ == "true" ? "true" : "false";
    if (type_.empty() || type_ == "n") return book_.NumberText(Trim(value_), style_);
    std::string text;
    AppendCellText(text, value_);
    return text;
  }

  /// Text that may spell a number is quoted, which tells it from the sheet's own numbers.
  void AddCell(std::string_view text, bool is_text) {
    if (text.empty()) return;
    for (; fields_ <= at_.column - spec_.first.column; ++fields_) cells_ += ',';
    const bool is_plain = text.find_first_of(",\"\r\n") == std::string_view::npos &&
                          !(is_text && (IsAsciiDigit(text.front()) || text.front() == '-'));
    if (is_plain) {
      cells_ += text;
    } else {
      cells_ += '"';
      for (const char c : text) cells_.append(c == '"' ? 2 : 1, c);
      cells_ += '"';
    }
    if (cells_.size() > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_, at_.row));
  }

  const SheetSpec& spec_;
  const std::string& path_;
  Remarks& remarks_;
  Workbook book_;
  const Workbook::Sheet& sheet_;
  std::unique_ptr<ByteStream> bytes_;
  XmlStream parser_;
  bool more_ = true;

  CellAddress at_;
  std::string type_;
  std::string style_;
  std::string value_;
  std::string* sink_ = nullptr;
  bool has_formula_ = false;
  bool has_inline_text_ = false;
  bool in_phonetics_ = false;

  std::string cells_;  // Of the present row.
  std::int64_t fields_ = 1;
  std::string rows_;
  std::int64_t line_ = 1;
};

}  // namespace

std::optional<SheetSpec> ParseDataAddress(std::string_view text) {
  SheetSpec spec;
  const std::size_t mark = text.ends_with('\'') ? std::string_view::npos : text.rfind('!');
  const bool has_both = mark != std::string_view::npos;
  const std::vector<std::string> ends = Split(has_both ? text.substr(mark + 1) : text, ':');
  const auto first = ends.empty() ? std::nullopt : ParseCell(ends.front());
  const auto last = ends.size() == 2 ? ParseCell(ends.back()) : spec.last;
  // `Tax` is a sheet, although there is such a column.
  const bool is_range = first && last && ends.size() <= 2 && (first->row > 0 || ends.size() == 2);
  if (is_range) {
    spec.first = {std::max<std::int64_t>(first->row, 1), first->column};
    spec.last = {last->row == 0 ? spec.last.row : last->row, last->column};
    if (spec.first.row > spec.last.row || spec.first.column > spec.last.column) return std::nullopt;
    if (!has_both) return spec;
  } else if (has_both) {
    return std::nullopt;
  }
  std::string_view name = Trim(text.substr(0, mark));
  const bool is_quoted = name.size() > 1 && name.starts_with('\'') && name.ends_with('\'');
  if (is_quoted) name = Trim(name.substr(1, name.size() - 2));
  for (std::size_t i = 0; i < name.size(); ++i) {
    spec.name += name[i];
    if (is_quoted && name.substr(i).starts_with("''")) ++i;
  }
  return spec;
}

std::unique_ptr<ByteStream> OpenSheetRows(storage::Storage& storage, const InputFile& file,
                                          const SheetSpec& spec, Remarks& remarks) {
  return std::make_unique<SheetRows>(storage, file, spec, remarks);
}

}  // namespace weir::formats
