#include "formats/reading.h"

#include <algorithm>
#include <fstream>
#include <future>

#include "base/text.h"
#include "formats/options.h"
#include "formats/row_reader.h"
#include "storage/storage.h"
#include "support/temp_folder.h"

namespace weir::formats {
namespace {

/// Keeps a column as Values.
class ValueWriter final : public ColumnWriter {
 public:
  explicit ValueWriter(const DataType& type) : type_(type) {
    for (const Field& field : type.fields()) children_.emplace_back(field.type);
  }

  void SetNull(std::size_t row) override { values_[row] = {}; }
  void SetInteger(std::size_t row, std::int64_t value) override {
    values_[row] = type_.Is(TypeKind::kBoolean) ? Value{value != 0} : Value{value};
  }
  void SetFloating(std::size_t row, double value) override { values_[row] = {value}; }
  void SetDecimal(std::size_t row, Int128 unscaled) override { values_[row] = {unscaled}; }
  void SetBytes(std::size_t row, std::string_view bytes) override {
    values_[row] = {std::string(bytes)};
  }
  std::size_t SetList(std::size_t row, std::size_t length) override {
    lists_[row] = {entries_, entries_ + length};
    return std::exchange(entries_, entries_ + length);
  }
  ColumnWriter& Child(std::size_t index) override { return children_.at(index); }

  [[nodiscard]] Value Get(std::size_t row) const {
    if (values_.contains(row) || !type_.IsNested()) return values_.at(row);
    if (type_.Is(TypeKind::kStruct)) return Fields(row);
    Row entries;
    for (auto [entry, end] = lists_.at(row); entry < end; ++entry) {
      entries.push_back(type_.Is(TypeKind::kMap) ? Fields(entry) : children_[0].Get(entry));
    }
    return {entries};
  }

 private:
  [[nodiscard]] Value Fields(std::size_t row) const {
    Row fields;
    for (const ValueWriter& child : children_) fields.push_back(child.Get(row));
    return {fields};
  }

  DataType type_;
  std::map<std::size_t, Value> values_;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> lists_;
  std::size_t entries_ = 0;
  std::vector<ValueWriter> children_;
};

std::string Show(const Schema& schema) {
  const std::string text = DataType::Struct(schema).ToString();
  return text.substr(text.find('<') + 1, text.size() - text.find('<') - 2);
}

Outcome Drain(BlockQueue& queue) {
  constexpr std::size_t kCapacity = 3;
  const ReadSpec& spec = queue.spec();
  const auto reader = MakeRowReader(queue, /*reject_rescued=*/spec.rescued_column.empty());
  Outcome outcome;
  while (!reader->done()) {
    ValueWriter columns(DataType::Struct(spec.schema));
    ValueWriter corrupt(TypeKind::kString);
    ValueWriter rescued(TypeKind::kString);
    RowWriter out{.corrupt = &corrupt, .rescued = &rescued};
    for (std::size_t i = 0; i < spec.schema.size(); ++i) out.columns.push_back(&columns.Child(i));
    for (std::size_t row = 0, rows = reader->Read(out, kCapacity); row < rows; ++row) {
      std::vector<std::string> cells;
      const Row values = columns.Get(row).AsList();
      for (const Value& value : values) {
        cells.push_back(FormatValue(value, spec.schema[cells.size()].type));
      }
      if (!spec.corrupt_column.empty()) {
        cells.push_back(FormatValue(corrupt.Get(row), TypeKind::kString));
      }
      if (const Value json = rescued.Get(row); !json.IsNull() && !spec.rescued_column.empty()) {
        cells.push_back(json.AsString().substr(0, json.AsString().find(",\"_file_path")) + "}");
      }
      outcome.rows.push_back(Join(cells, "|"));
    }
  }
  outcome.tally = reader->TakeTally();
  return outcome;
}

/// Files on disk, and the spec to read them by.
struct Landing {
  Landing(const Reading& reading, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::string path = folder / std::to_string(files.size() + 1);
      std::ofstream(path, std::ios::binary) << text;
      files.push_back({path, std::ssize(text), storage->Stat(path)->modified});
    }
    spec = {.format = reading.format,
            .schema = reading.schema,
            .rescued_column = reading.rescue ? "_rescued_data" : "",
            .corrupt_column = reading.corrupt_column ? "_corrupt_record" : "",
            .csv = {.header = true}};
    OptionReader options(reading.options);
    TakeFormatOptions(options, spec, inference);
    options.RefuseUnknown();
  }

  [[nodiscard]] Schema Infer() const {
    return InferSchema(*storage, spec, files, inference).schema;
  }

  test::TempFolder folder;
  std::unique_ptr<storage::Storage> storage = storage::OpenLocalStorage();
  std::vector<InputFile> files;
  ReadSpec spec;
  InferenceOptions inference;
};

}  // namespace

Outcome Reading::Of(const std::vector<std::string>& files) const {
  Landing landing(*this, files);
  if (schema.empty()) {
    landing.spec.schema = landing.Infer();
    landing.spec.inferred_columns = FieldNames(landing.spec.schema);
  }
  BlockQueue queue(*landing.storage, landing.spec, landing.files, block_bytes);
  std::vector<std::future<Outcome>> others;
  for (int i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, Drain, std::ref(queue)));
  }
  Outcome outcome = Drain(queue);
  for (auto& other : others) std::ranges::move(other.get().rows, std::back_inserter(outcome.rows));
  if (threads > 1) std::ranges::sort(outcome.rows);
  outcome.schema = Show(landing.spec.schema);
  for (const Notice& notice : queue.remarks().Take()) outcome.notices += notice.message + "\n";
  return outcome;
}

std::string Reading::ErrorOf(const std::string& file) const {
  try {
    std::ignore = Of(std::vector{file});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string Reading::GrownBy(const std::string& file) const {
  return Show(Landing(*this, {file}).Infer());
}

}  // namespace weir::formats
