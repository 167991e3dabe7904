// Functions on one CSV record.

#include <fmt/format.h>

#include "formats/csv_text.h"
#include "plan/functions/table.h"
#include "plan/functions/text_arguments.h"

namespace weir::plan::functions {
namespace {

ExprPtr ResolveFromCsv(Binding& call) {
  call.Expect({Exactly(kString), Exactly(kString), Optional(Any())});
  const formats::CsvOptions options = formats::ReadCsvOptions(ResolveOptions(call, 2));
  const DataType type = ResolveSchema(call, 1);
  if (!type.Is(kStruct)) call.Mismatch(1, "a list of fields, such as 'id INT, name STRING'");
  for (const Field& field : type.fields()) {
    const DataType& of = field.type;
    if (!of.IsNested() && !of.Is(kNull) && !of.Is(kVariant) && !of.Is(kCalendarInterval)) continue;
    call.Fail(codes::kUnsupported, fmt::format("from_csv cannot read a field as {}", TypeName(of)),
              "read it as a STRING, and convert that");
  }
  CheckCorruptRecordField(call, type, options.text);
  return call.Result(type);
}

ExprPtr ResolveToCsv(Binding& call) {
  call.Expect({Any(), Optional(Any())});
  if (!call.type(0).Is(kStruct) || call.type(0).Contains(kVariant)) {
    call.Mismatch(0, "a struct without a VARIANT");
  }
  formats::ReadCsvOptions(ResolveOptions(call, 1));
  return call.Result(kString);
}

/// Gives a literal, so that it can be the schema of from_csv.
ExprPtr ResolveSchemaOfCsv(Binding& call) {
  call.Expect({Exactly(kString), Optional(Any())});
  const formats::CsvTextReader reader(formats::ReadCsvOptions(ResolveOptions(call, 1)));
  const DataType type = reader.Infer(call.RequiredConstant(0).AsString());
  if (type.fields().empty()) {
    call.Fail(codes::kInvalidValue, "the example given to schema_of_csv is empty", "give a record");
  }
  return StringLiteral(formats::SchemaText(type));
}

}  // namespace

std::vector<Function> CsvFunctions() {
  return {
      {"from_csv", ResolveFromCsv},
      {"to_csv", ResolveToCsv},
      {"schema_of_csv", ResolveSchemaOfCsv},
  };
}

}  // namespace weir::plan::functions
