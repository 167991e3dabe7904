#include <optional>

#include "base/text.h"
#include "formats/csv_records.h"
#include "formats/json_document.h"
#include "formats/row_reader.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

class CsvReader final : public RowReader {
 public:
  CsvReader(BlockQueue& queue, bool reject_rescued)
      : RowReader(queue, reject_rescued), values_(queue.spec().values) {}

 private:
  void StartBlock(Block& block) override {
    layout_ = block.layout.get();
    const std::string_view text = std::string_view(block.text).substr(block.start);
    splitter_.emplace(layout_->dialect, text, /*last=*/true);
    is_valid_utf8_ = IsValidUtf8(text);
    std::vector<bool> in_file(spec().schema.size());
    for (const CsvLayout::Column& column : layout_->columns) {
      if (column.target) in_file[*column.target] = true;
    }
    missing_.clear();
    for (std::size_t i = 0; i < in_file.size(); ++i) {
      if (!in_file[i]) missing_.push_back(i);
    }
    told_line_break_ = spec().multi_line.has_value();
  }

  std::string_view NextRecord() override {
    while (splitter_ && (record_ = splitter_->Next()) != nullptr) {
      if (IsEmptyRow(*record_)) {
        Remark(Notice::Level::kInfo, "rows with no values were skipped", record_->text);
      } else if (IsRepeatedHeader(*record_, *layout_)) {
        Remark(Notice::Level::kInfo, "a repetition of the header was skipped", record_->text);
      } else {
        TellLineBreak();
        return record_->text;
      }
    }
    return {};
  }

  /// Two stray quotes can look like one field over many lines, so the user is told.
  void TellLineBreak() {
    if (!record_->has_line_break || told_line_break_) return;
    told_line_break_ = true;
    Remark(Notice::Level::kInfo,
           "line breaks inside quotes were kept; the option `multiLine` overrides this",
           record_->text);
  }

  std::string_view Fault() override {
    static_assert(kMaxColumns == 20480, "the message gives the limit");
    if (record_->fault == CsvRecord::Fault::kUnclosedQuote) return "a quote is not closed";
    if (record_->fault == CsvRecord::Fault::kTooManyFields) return "it has over 20,480 fields";
    if (!is_valid_utf8_ && !IsValidUtf8(record_->text)) {
      return "it is not UTF-8 text (see the option `encoding`)";
    }
    return {};
  }

  std::string_view WriteValues(const std::vector<ColumnWriter*>& columns,
                               std::size_t row) override {
    const std::vector<CsvField>& fields = record_->fields;
    const std::size_t width = layout_->columns.size();
    std::string_view flaw;
    for (std::size_t i = 0; i < width; ++i) {
      const CsvLayout::Column& column = layout_->columns[i];
      if (i >= fields.size()) {
        if (!column.unnamed) flaw = "it has too few fields";
        if (column.target) columns[*column.target]->SetNull(row);
      } else if (column.target) {
        WriteField(fields[i], *column.target, *columns[*column.target], row);
      } else if (RescuesUnknown()) {
        RescueField(column.name, fields[i]);
      }
    }
    for (std::size_t i = width; i < fields.size(); ++i) {
      if (RescueField(PositionalName(i), fields[i])) flaw = "it has too many fields";
    }
    for (const std::size_t target : missing_) columns[target]->SetNull(row);
    return flaw;
  }

  void WriteField(const CsvField& field, std::size_t target, ColumnWriter& out, std::size_t row) {
    const Field& column = spec().schema[target];
    const bool as_string = column.type.Is(TypeKind::kString) || column.type.Is(TypeKind::kBinary);
    const auto text = ValueOf(field, spec().csv, as_string);
    if (!text) return out.SetNull(row);
    if (as_string) return out.SetBytes(row, *text);
    const ValueStyle style{.inferred = inferred()[target] != 0,
                           .decimal_point = layout_->decimal_point};
    if (values_.Parse(*text, column.type, style, out, row)) return;
    out.SetNull(row);
    RescueField(column.name, field);
  }

  /// False if the field holds nothing.
  bool RescueField(std::string_view column, const CsvField& field) {
    if (!ValueOf(field, spec().csv, /*as_string=*/false)) return false;
    std::string json;
    AppendJsonString(json, field.text);
    Rescue(column, json);
    return true;
  }

  ValueParser values_;
  const CsvLayout* layout_ = nullptr;
  std::optional<CsvSplitter> splitter_;
  const CsvRecord* record_ = nullptr;
  std::vector<std::size_t> missing_;  // The columns that the file lacks.
  bool is_valid_utf8_ = true;
  bool told_line_break_ = false;
};

}  // namespace

std::unique_ptr<RowReader> MakeCsvReader(BlockQueue& queue, bool reject_rescued) {
  return std::make_unique<CsvReader>(queue, reject_rescued);
}

}  // namespace weir::formats
