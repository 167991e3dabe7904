#pragma once

#include <string>

#include "base/error.h"
#include "base/value.h"
#include "formats/read_spec.h"

namespace weir::plan::functions {

/// The options of from_json, to_json and schema_of_json. An empty format is ISO 8601.
struct JsonOptions {
  formats::JsonSpec syntax;
  std::string date_format;
  std::string timestamp_format;
  std::string timestamp_ntz_format;
  std::string time_zone = "UTC";
  std::string corrupt_record_field = "_corrupt_record";
  bool fail_fast = false;
  bool ignore_null_fields = true;
  bool primitives_as_string = false;
};

/// Reads the MAP of strings that a plan holds as the last argument of from_json and to_json.
/// Throws kInvalidOption for an unknown option or a bad value.
JsonOptions ReadJsonOptions(const Value& map, const Location& location);

}  // namespace weir::plan::functions
