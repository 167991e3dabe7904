// Parts of JSON text: the `:` operator, get_json_object, json_tuple and their kin.

#include <fmt/format.h>

#include <limits>
#include <optional>
#include <span>

#include "base/number_parse.h"
#include "base/scanner.h"
#include "base/text.h"
#include "engine/duckdb/functions/json.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using formats::JsonNode;
using formats::JsonTextParser;
using Kind = JsonNode::Kind;
using MaybeString = std::optional<std::string>;

/// The JSON that these functions accept, which no option can change.
JsonTextParser NewParser() {
  return JsonTextParser({.non_numeric_numbers = false, .control_characters = true});
}

/// Starts the next item of the array or object that `out` is in, if it is in one.
void Separate(std::string& out) {
  if (!out.empty() && std::string_view("[{:").find(out.back()) == std::string_view::npos)
    out += ',';
}

/// Spark writes what lies beyond U+FFFF as a pair of escapes.
void AppendSparkString(std::string& out, std::string_view text) {
  std::string quoted;
  AppendJsonString(quoted, text);
  for (std::size_t i = 0; i < quoted.size(); ++i) {
    if (static_cast<unsigned char>(quoted[i]) < 0xF0) {
      out += quoted[i];
      continue;
    }
    unsigned code_point = static_cast<unsigned char>(quoted[i]) & 0x07U;
    for (int more = 0; more < 3; ++more) {
      code_point = (code_point << 6) | (static_cast<unsigned char>(quoted[++i]) & 0x3FU);
    }
    code_point -= 0x10000;
    out +=
        fmt::format("\\u{:X}\\u{:X}", 0xD800 + (code_point >> 10), 0xDC00 + (code_point & 0x3FF));
  }
}

void AppendSparkJson(std::string& out, const JsonNode& node) {
  Separate(out);
  if (node.kind == Kind::kString) {
    AppendSparkString(out, node.text);
  } else if (node.kind == Kind::kArray || node.kind == Kind::kObject) {
    out += node.kind == Kind::kArray ? '[' : '{';
    for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
      if (node.kind == Kind::kObject) {
        Separate(out);
        AppendSparkString(out, child->key);
        out += ':';
      }
      AppendSparkJson(out, *child);
    }
    out += node.kind == Kind::kArray ? ']' : '}';
  } else if (node.kind != Kind::kNumber) {
    out += node.text;
  } else if (!IsJsonInteger(node)) {
    out += FormatJson({JsonNumberValue(node)}, kDouble);
  } else {
    const std::optional<std::int64_t> small = ParseInteger(node.text);
    out += small ? std::to_string(*small) : node.text;
  }
}

struct Step {
  enum class Form : std::uint8_t { kName, kExactName, kIndex, kEach };
  Form form = Form::kEach;
  std::string name;
  std::int64_t index = 0;
};
using Steps = std::span<const Step>;

std::optional<Step> TakeSubscript(Scanner& in) {
  Step step;
  if (in.Take('\'')) {
    step = {Step::Form::kExactName, std::string(in.TakeWhile([](char c) { return c != '\''; }))};
    if (!in.Take('\'')) return std::nullopt;
  } else if (const auto index = in.TakeNumber(1, std::numeric_limits<std::int64_t>::digits10)) {
    step = {.form = Step::Form::kIndex, .index = *index};
  } else if (!in.Take('*')) {
    return std::nullopt;
  }
  return in.Take(']') ? std::optional(step) : std::nullopt;
}

/// `$`, and then any of `.name`, `['name']`, `[3]` and `[*]`. For the `:` operator, `.['name']` is
/// a name that was written in backticks.
std::optional<std::vector<Step>> ParsePath(std::string_view path, bool for_operator) {
  Scanner in(path);
  if (!in.Take('$')) return std::nullopt;
  std::vector<Step> steps;
  while (!Trim(in.rest()).empty()) {
    const bool after_dot = in.Take('.');
    std::optional<Step> step;
    if ((!after_dot || for_operator) && in.Take('[')) {
      step = TakeSubscript(in);
      if (step && after_dot) step->form = Step::Form::kName;
    } else if (after_dot) {
      in.TakeWhile([](char c) { return c == ' '; });
      step = {Step::Form::kName,
              std::string(in.TakeWhile([](char c) { return c != '.' && c != '['; }))};
    }
    if (!step) return std::nullopt;
    const bool is_named = step->form == Step::Form::kName || step->form == Step::Form::kExactName;
    if (!for_operator && is_named && (step->name.empty() || step->name == "*")) return std::nullopt;
    steps.push_back(*std::move(step));
  }
  return steps;
}

bool StartsWithEach(Steps steps) { return !steps.empty() && steps[0].form == Step::Form::kEach; }

const JsonNode* ElementAt(const JsonNode& node, std::int64_t index) {
  if (node.kind != Kind::kArray || index >= node.children) return nullptr;
  const JsonNode* element = node.First();
  while (index-- > 0) element = element->After();
  return element;
}

// get_json_object. Its brackets and quotes around wildcards follow Hive's rules, as Spark's do.

enum class Style : std::uint8_t {
  kRaw,        ///< The whole result: a string has no quotes.
  kQuoted,     ///< Within an array.
  kFlattened,  ///< Within an array, into which other arrays are poured.
};

/// Appends what `steps` find, and returns whether they found anything.
bool Extract(std::string& out, const JsonNode& node, Steps steps, Style style);

/// Returns the number of elements in which something was found.
int ExtractFromElements(std::string& out, const JsonNode& array, Steps steps, Style style) {
  int found = 0;
  for (const JsonNode* child = array.First(); child != array.After(); child = child->After()) {
    found += Extract(out, *child, steps, style) ? 1 : 0;
  }
  return found;
}

/// `rest` is what follows a `[*]`.
bool ExtractEach(std::string& out, const JsonNode& array, Steps rest, Style style) {
  const bool flattens = StartsWithEach(rest);
  const Style inner = flattens || style == Style::kFlattened ? Style::kFlattened : Style::kQuoted;
  std::string items;
  const int found = ExtractFromElements(items, array, rest.subspan(flattens ? 1 : 0), inner);
  const bool in_brackets = flattens || style == Style::kQuoted || found > 1;
  if (in_brackets || found == 1) {
    Separate(out);
    out += in_brackets ? "[" + items + "]" : items;
  }
  return found > 0;
}

bool Extract(std::string& out, const JsonNode& node, Steps steps, Style style) {
  if (steps.empty()) {
    if (node.kind == Kind::kArray && style == Style::kFlattened) {
      return ExtractFromElements(out, node, steps, style) > 0;
    }
    if (style == Style::kRaw) {
      out += SparkJsonText(node);
    } else {
      AppendSparkJson(out, node);
    }
    return true;
  }
  const Step& step = steps.front();
  const Steps rest = steps.subspan(1);
  if (step.form == Step::Form::kEach) {
    return node.kind == Kind::kArray && ExtractEach(out, node, rest, style);
  }
  if (step.form == Step::Form::kIndex) {
    const JsonNode* element = ElementAt(node, step.index);
    return element != nullptr &&
           Extract(out, *element, rest, StartsWithEach(rest) ? Style::kQuoted : style);
  }
  if (node.kind != Kind::kObject) return false;
  for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
    const bool matches = child->key == step.name && child->kind != Kind::kNull;
    if (matches && Extract(out, *child, rest, style)) return true;
  }
  return false;
}

std::string RenderGetJsonObject(Rendering& call) {
  auto compile = call.Compile<std::optional<std::vector<Step>>>(
      1, [](std::string_view path) { return ParsePath(path, /*for_operator=*/false); });
  return call.Native(NeverFails(RowWise(
      [compile, parser = NewParser()](std::string_view json, std::string_view path) mutable {
        const std::optional<std::vector<Step>>& steps = compile(path);
        const JsonNode* root = steps ? parser.Parse(json) : nullptr;
        std::string out;
        const bool found = root != nullptr && Extract(out, *root, *steps, Style::kRaw);
        return found ? MaybeString(std::move(out)) : std::nullopt;
      })));
}

// The `:` operator, as Databricks defines it. Numbers stay as they were written.

const JsonNode* FindMember(const JsonNode& node, const Step& step) {
  if (node.kind != Kind::kObject) return nullptr;
  const JsonNode* found = nullptr;
  for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
    if (step.form == Step::Form::kExactName ? child->key != step.name
                                            : !EqualsIgnoreCase(child->key, step.name)) {
      continue;
    }
    if (found == nullptr) found = child;
    if (found->key != child->key) {
      throw Error(codes::kInvalidValue,
                  {fmt::format("'{}' could mean the JSON field '{}' or '{}'", step.name, found->key,
                               child->key),
                   fmt::format("name it in brackets, where case matters: ['{}']", found->key)});
    }
  }
  return found;
}

/// Takes steps up to the first `[*]`. Null if they lead nowhere, or to a JSON null.
const JsonNode* Follow(const JsonNode* node, Steps& steps) {
  for (; node != nullptr && !steps.empty() && !StartsWithEach(steps); steps = steps.subspan(1)) {
    node = steps[0].form == Step::Form::kIndex ? ElementAt(*node, steps[0].index)
                                               : FindMember(*node, steps[0]);
  }
  if (node == nullptr || node->kind == Kind::kNull) return nullptr;
  return steps.empty() || node->kind == Kind::kArray ? node : nullptr;
}

void AppendSelection(std::string& out, const JsonNode& node, Steps steps);

/// Appends an item for each element. A second `[*]` adds to the same array.
void AppendSelectedElements(std::string& out, const JsonNode& array, Steps rest) {
  for (const JsonNode* child = array.First(); child != array.After(); child = child->After()) {
    if (StartsWithEach(rest) && child->kind == Kind::kArray) {
      AppendSelectedElements(out, *child, rest.subspan(1));
    } else {
      Separate(out);
      AppendSelection(out, *child, rest);
    }
  }
}

void AppendSelection(std::string& out, const JsonNode& node, Steps steps) {
  const JsonNode* found = Follow(&node, steps);
  if (found == nullptr) {
    out += "null";
  } else if (steps.empty()) {
    formats::AppendJson(out, *found);
  } else {
    out += '[';
    AppendSelectedElements(out, *found, steps.subspan(1));
    out += ']';
  }
}

MaybeString Select(const JsonNode* root, Steps steps) {
  const JsonNode* found = Follow(root, steps);
  if (found == nullptr) return std::nullopt;
  if (found->kind == Kind::kString) return std::string(found->text);
  std::string out;
  AppendSelection(out, *found, steps);
  return out;
}

std::string RenderPathOperator(Rendering& call) {
  const auto steps =
      ParsePath(call.Constant(1).value_or(Value{}).AsString(), /*for_operator=*/true);
  Require(steps.has_value(), "the parser gives a valid JSON path");
  const auto select = [steps, parser = NewParser()](std::string_view json) mutable {
    return Select(parser.Parse(json), *steps);
  };
  return call.Native(RowWise(select), {call.arg(0)}, kString);
}

/// The last value of `key` that is not null.
Value TupleField(const JsonNode* root, std::string_view key) {
  if (root == nullptr || root->kind != Kind::kObject) return {};
  const JsonNode* found = nullptr;
  for (const JsonNode* child = root->First(); child != root->After(); child = child->After()) {
    if (child->key == key && child->kind != Kind::kNull) found = child;
  }
  return found == nullptr ? Value{} : Value{SparkJsonText(*found)};
}

/// Gives one row, whatever the text.
void JsonTuple(const Batch& batch) {
  JsonTextParser parser = NewParser();
  const KernelVector& json = batch.args[0];
  for (idx_t row = 0; row < batch.rows; ++row) {
    const JsonNode* root =
        json.IsNull(row) ? nullptr : parser.Parse(json.Read<std::string_view>(row));
    Row fields;
    for (const KernelVector& key : std::span(batch.args).subspan(1)) {
      fields.push_back(key.IsNull(row) ? Value{}
                                       : TupleField(root, key.Read<std::string_view>(row)));
    }
    batch.result.Write(row, Value{Row(1, Value{std::move(fields)})});
  }
}

Kernel JsonArrayLength() {
  return RowWise([parser = NewParser()](std::string_view json) mutable {
    const JsonNode* root = parser.Parse(json);
    const bool is_array = root != nullptr && root->kind == Kind::kArray;
    return is_array ? std::optional<std::int64_t>(root->children) : std::nullopt;
  });
}

Kernel JsonObjectKeys() {
  return RowWise([parser = NewParser()](std::string_view json) mutable {
    const JsonNode* root = parser.Parse(json);
    if (root == nullptr || root->kind != Kind::kObject) return Value{};
    Row keys;
    for (const JsonNode* child = root->First(); child != root->After(); child = child->After()) {
      keys.push_back({std::string(child->key)});
    }
    return Value{std::move(keys)};
  });
}

}  // namespace

bool IsJsonInteger(const JsonNode& node) {
  return node.kind == Kind::kNumber &&
         node.text.find_first_not_of("-0123456789") == std::string_view::npos;
}

double JsonNumberValue(const JsonNode& node, bool as_float) {
  if (node.text == "-0") return 0;  // An integer has no negative zero.
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  return as_float ? ParseSparkFloat(node.text).value_or(kNan)
                  : ParseSparkDouble(node.text).value_or(kNan);
}

std::string SparkJsonText(const JsonNode& node) {
  if (node.kind == Kind::kString) return std::string(node.text);
  std::string out;
  AppendSparkJson(out, node);
  return out;
}

std::vector<Function> JsonPathFunctions() {
  return {
      {":", RenderPathOperator},
      {"get_json_object", RenderGetJsonObject},
      {"json_array_length", Native(NeverFails(JsonArrayLength()))},
      {"json_object_keys", Native(NeverFails(JsonObjectKeys()))},
      {"json_tuple", Native(NeverFails({JsonTuple}))},
  };
}

}  // namespace weir::engine::duck::functions
