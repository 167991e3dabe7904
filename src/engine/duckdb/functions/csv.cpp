#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/functions/text_options.h"
#include "formats/csv_text.h"

namespace weir::engine::duck::functions {
namespace {

std::string RenderFromCsv(Rendering& call) {
  const formats::CsvOptions options = formats::ReadCsvOptions(TextOptionsOf(call));
  Kernel kernel = RowWise([reader = formats::CsvTextReader(options), type = call.type()](
                              std::string_view record) { return reader.Read(record, type); });
  kernel.can_fail = options.text.fail_fast;
  return call.Native(std::move(kernel), {call.arg(0)}, call.type());
}

std::string RenderToCsv(Rendering& call) {
  const formats::CsvTextWriter writer(formats::ReadCsvOptions(TextOptionsOf(call)));
  const auto write = [writer, type = call.arg(0).type](const Value& fields) {
    return writer.Write(fields.AsList(), type);
  };
  return call.Native(NeverFails(RowWise(write)), {call.arg(0)}, kString);
}

}  // namespace

std::vector<Function> CsvFunctions() {
  return {{"from_csv", RenderFromCsv}, {"to_csv", RenderToCsv}};
}

}  // namespace weir::engine::duck::functions
