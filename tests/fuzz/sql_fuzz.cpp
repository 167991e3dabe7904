// The SQL parser, through each of its entry points.

#include <memory>
#include <string>

#include "sql/parser.h"
#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace sql = weir::sql;
  using weir::fuzz::MayRefuse;
  const std::string_view text = weir::fuzz::AsText(data, size);
  const auto file =
      std::make_shared<const weir::SourceFile>(weir::SourceFile{"fuzz.sql", std::string(text)});
  const sql::Parameters parameters{.text = {{"a", "x"}, {"quote", "'\n"}, {"self", "${self}"}},
                                   .named = {{"a", "it's"}}};
  MayRefuse([&] { sql::ParsePipelineFile(file, parameters); });
  MayRefuse([&] { sql::FindSkippedCells(*file); });
  MayRefuse([&] { sql::ParseCommand(file, parameters); });
  MayRefuse([&] { sql::ParseExpression(text, {}); });
  MayRefuse([&] { sql::ParseDataType(text, {}); });
  MayRefuse([&] { sql::ParseSchemaHints(text, {}); });
  return 0;
}
