#pragma once

// What the families of JSON functions share.

#include <string>
#include <string_view>

#include "formats/json_document.h"

namespace weir::engine::duck::functions {

/// Whether `node` is a number written with digits alone.
bool IsJsonInteger(const formats::JsonNode& node);

/// Any JSON number as the nearest double, or for `as_float` the nearest float.
double JsonNumberValue(const formats::JsonNode& node, bool as_float = false);

/// A string's own text, or any other value as Spark copies JSON: without spaces, and with numbers
/// that are not integers passed through a double, so that 1.50 becomes 1.5.
std::string SparkJsonText(const formats::JsonNode& node);

}  // namespace weir::engine::duck::functions
