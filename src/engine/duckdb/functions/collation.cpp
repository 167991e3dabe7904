#include "base/collation.h"

#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

std::vector<Function> CollationFunctions() {
  const auto render = [](Rendering& call) {
    const auto key = [collation = Collation::Find(call.Constant(1).value().AsString()).value()](
                         std::string_view text) { return Value{collation.Key(text)}; };
    return call.Native(NeverFails(RowWise(key)), {call.arg(0)}, call.type());
  };
  return {{"collation-key", render}};
}

}  // namespace weir::engine::duck::functions
