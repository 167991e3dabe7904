#include "pipeline/notebook.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.h"

namespace weir::pipeline {
namespace {

using nlohmann::json;

constexpr int kDeepestNotebook = 200;

/// Reads text for the parser, and counts the lines that it has passed.
struct LineCounter {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;    // NOLINT(readability-identifier-naming)
  using reference = const char&;  // NOLINT(readability-identifier-naming)

  std::string::const_iterator at;
  std::size_t* line = nullptr;

  reference operator*() const { return *at; }
  LineCounter& operator++() {
    if (*at++ == '\n') ++*line;
    return *this;
  }
  bool operator==(const LineCounter& other) const { return at == other.at; }
};

[[noreturn]] void FailAsNotebook(const SourceFile& file, std::size_t line, std::string_view why) {
  throw Error(codes::kInvalidProject, Location::InFile(file.path, static_cast<std::int64_t>(line)),
              {.cause = fmt::format("this is not a Jupyter notebook: {}", why),
               .remedy = "save it again from Jupyter or Databricks, or export it as source"});
}

/// The notebook without its outputs. Each string under a cell's `source` is [line, text].
json ParseNotebook(const SourceFile& file) {
  constexpr int kCellKeyDepth = 3;
  std::size_t line = 1;
  bool in_source = false;
  const auto watch = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > kDeepestNotebook) FailAsNotebook(file, line, "it is nested too deeply");
    if (event == json::parse_event_t::key && depth <= kCellKeyDepth) {
      in_source = depth == kCellKeyDepth && value == "source";
      return value != "outputs";
    }
    if (in_source && event == json::parse_event_t::value && value.is_string())
      value = json::array({line, value});
    return true;
  };
  json notebook = json::parse(LineCounter{file.text.begin(), &line}, LineCounter{file.text.end()},
                              watch, /*allow_exceptions=*/false);
  if (notebook.is_discarded()) FailAsNotebook(file, line, "it is not valid JSON in UTF-8");
  if (!notebook.is_object() || !notebook["cells"].is_array())
    FailAsNotebook(file, 0, "it has no list of cells, as those of version 4 do");
  return notebook;
}

std::string LanguageOf(const json& notebook) {
  for (const char* path : {"/metadata/application~1vnd.databricks.v1+notebook/language",
                           "/metadata/kernelspec/language", "/metadata/language_info/name"}) {
    const json::json_pointer pointer(path);
    if (!notebook.contains(pointer) || !notebook[pointer].is_string()) continue;
    if (const std::string name = notebook[pointer]; !name.empty()) return ToLower(name);
  }
  return "python";
}

struct Cell {
  std::size_t line = 0;
  std::string text;
};

Cell CellOf(const json& source) {
  Cell cell;
  const bool is_whole = source.is_array() && !source.empty() && source[0].is_number();
  for (const json& part : is_whole ? json::array({source}) : source) {
    if (cell.line == 0) cell.line = part.at(0);
    cell.text += part.at(1).get<std::string>();
  }
  return cell;
}

/// A cell that starts with `%language` is in that one, and is passed over if it is another.
std::vector<std::string> LinesOf(const Cell& cell, const std::string& language,
                                 const std::string& comment) {
  std::vector<std::string> lines = Split(cell.text, '\n');
  const auto first =
      std::ranges::find_if(lines, [](const auto& line) { return !Trim(line).empty(); });
  if (first == lines.end() || !first->starts_with('%') || first->starts_with("%pip")) return lines;
  const std::size_t end = std::min(first->find_first_of(" \t\r"), first->size());
  if (first->substr(1, end - 1) == language) {
    *first = Trim(first->substr(end));
    return lines;
  }
  for (std::string& line : lines) line = fmt::format("{} MAGIC {}", comment, line);
  return lines;
}

}  // namespace

Code ReadNotebook(const SourceFile& file) try {
  const json notebook = ParseNotebook(file);
  const std::string language = LanguageOf(notebook);
  if (language != "python" && language != "sql") {
    throw Error(codes::kUnsupported, Location::InFile(file.path),
                {.cause = fmt::format("the notebook is in {}", Printable(language)),
                 .remedy = "write it in SQL or Python, or leave it out of `libraries`"});
  }
  const std::string comment = language == "sql" ? "--" : "#";
  std::vector<std::string> lines;
  for (const json& each : notebook["cells"]) {
    const std::string type = each.at("cell_type");
    if (type == "markdown" || type == "raw") continue;
    if (type != "code")
      FailAsNotebook(file, 0, fmt::format("a cell has the unknown type '{}'", Printable(type)));
    const Cell cell = CellOf(each.at("source"));
    if (!lines.empty()) lines.push_back(comment + " COMMAND ----------");
    if (lines.size() + 1 < cell.line) lines.resize(cell.line - 1);
    std::ranges::move(LinesOf(cell, language, comment), std::back_inserter(lines));
  }
  const std::string text = Join(lines, "\n") + "\n";
  return language == "sql" ? Code{text} : Code{WithMagicsMarked(text), true};
} catch (const json::exception&) {
  FailAsNotebook(file, 0, "a cell lacks its type or its source");
}

std::string WithMagicsMarked(const std::string& text) {
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) {
    if (line.starts_with("%pip ") || line.starts_with("!pip ")) line = "# MAGIC %" + line.substr(1);
  }
  return Join(lines, "\n");
}

}  // namespace weir::pipeline
