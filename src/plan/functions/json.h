#pragma once

#include "base/options.h"
#include "formats/read_spec.h"
#include "formats/text_values.h"

namespace weir::plan::functions {

/// The options of from_json, to_json and schema_of_json.
struct JsonOptions {
  formats::JsonSpec syntax;
  formats::TextOptions text;
  bool ignore_null_fields = true;
  bool primitives_as_string = false;
  bool prefers_decimal = false;
  bool infer_timestamp = false;
  bool drop_all_null = false;
};

/// Throws kInvalidOption for an unknown option or a bad value.
JsonOptions ReadJsonOptions(Options given);

}  // namespace weir::plan::functions
