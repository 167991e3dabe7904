#include "sql/trees.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/overloaded.h"
#include "base/text.h"

namespace weir::sql::test {
namespace {

std::string Show(const SortKey& key);
std::string Show(const Name& name) { return weir::Join(name.parts, "."); }
std::string Show(const std::vector<ExprPtr>& row);
std::string Show(const CommonTable& table);
std::string Show(const NamedWindow& window);
using test::Show;

template <class Item>
std::string List(const std::vector<Item>& items) {
  std::vector<std::string> shown;
  shown.reserve(items.size());
  for (const Item& item : items) shown.push_back(Show(item));
  return weir::Join(shown, ", ");
}

/// " label text", or nothing if there is no text.
std::string Part(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt::format(" {} {}", label, text);
}

std::string Flag(bool set, std::string_view label) { return set ? fmt::format(" {}", label) : ""; }

std::string Show(const SortKey& key) {
  return Show(key.expr) + Flag(key.descending, "desc") + Flag(!key.nulls_first, "nulls-last");
}

std::string Show(const std::vector<ExprPtr>& row) { return fmt::format("({})", List(row)); }

std::string Show(const FrameBound& bound) {
  constexpr std::array kKinds = {"start", "-", "here", "+", "end"};
  return kKinds.at(static_cast<std::size_t>(bound.kind)) + Show(bound.offset);
}

std::string Show(const WindowSpec& spec) {
  const std::string frame = spec.frame
                                ? fmt::format(" {} {}..{}", spec.frame->rows ? "rows" : "range",
                                              Show(spec.frame->start), Show(spec.frame->end))
                                : "";
  return fmt::format("[{}{}{}{}]", spec.name ? spec.name->text : "",
                     Part("by", List(spec.partition_by)), Part("order", List(spec.order_by)),
                     frame);
}

std::string Show(const NamedWindow& window) { return window.name.text + Show(window.spec); }

std::string Show(const CommonTable& table) {
  return fmt::format("{}({}) {}", table.name.text, Show(table.columns), Show(table.query));
}

std::string Show(const std::optional<Watermark>& mark) {
  return mark ? fmt::format(" watermark {} {}", Show(mark->time), Show(mark->delay)) : "";
}

std::string Show(const std::optional<GroupBy>& group) {
  if (!group) return "";
  const std::string sets = group->sets.empty() ? "" : fmt::format(" {}", group->sets);
  return fmt::format(" group {}{}", group->all ? "all" : Show(group->keys), sets);
}

std::string Show(const Literal& literal) {
  std::string text = FormatValue(literal.value, literal.type);
  if (literal.type.Is(TypeKind::kString)) return fmt::format("'{}'", text);
  if (literal.type.Is(TypeKind::kInt) || literal.type.IsInterval()) return text;
  return fmt::format("{}:{}", text, literal.type.ToString());
}

std::string Show(const Call& call) {
  return call.name + Show(call.args) + Flag(call.distinct, "distinct") +
         Flag(call.ignore_nulls, "ignore-nulls") + Part("filter", Show(call.filter)) +
         Part("within", List(call.within_group)) + (call.over ? " over" + Show(*call.over) : "");
}

std::string Show(const Select& select) {
  return "select" + Flag(select.distinct, "distinct") + " " + List(select.items) +
         Part("from", Show(select.from)) + Part("where", Show(select.where)) +
         Show(select.group_by) + Part("having", Show(select.having)) +
         Part("window", List(select.windows)) + Part("qualify", Show(select.qualify));
}

std::string Show(const Join& join) {
  constexpr std::array kKinds = {"inner", "left", "right", "full", "semi", "anti"};
  return fmt::format("{} {} {}", Show(join.left), kKinds.at(static_cast<std::size_t>(join.kind)),
                     Show(join.right)) +
         Flag(join.natural, "natural") + Flag(join.lateral, "lateral") +
         Part("on", Show(join.condition)) + Part("using", Show(join.using_columns));
}

}  // namespace

std::string Show(const Identifier& identifier) { return identifier.text; }
std::string Show(const std::vector<Identifier>& identifiers) { return List(identifiers); }

std::string Show(const Options& options) {
  std::string text;
  for (const Option& option : options) text += fmt::format("[{}={}]", option.name, option.value);
  return text;
}

std::string Show(const ExprPtr& expr) {
  if (!expr) return "";
  constexpr std::array kSubqueries = {"scalar", "exists", "in"};
  return std::visit(
      Overloaded{
          [](const Literal& node) { return Show(node); },
          [](const Call& node) { return Show(node); },
          [](const ColumnName& node) { return weir::Join(node.parts, "."); },
          [](const Star& node) {
            return weir::Join(node.qualifier, ".") + "*" + Part("except", List(node.except));
          },
          [](const Cast& node) {
            return fmt::format("{}<{}>({})", node.is_try ? "try" : "cast", node.type.ToString(),
                               Show(node.operand));
          },
          [](const FieldAccess& node) { return Show(node.base) + "->" + node.field.text; },
          [](const Lambda& node) {
            return fmt::format("|{}| {}", Show(node.parameters), Show(node.body));
          },
          [](const Alias& node) { return Show(node.expr) + Part("as", Show(node.names)); },
          [](const NamedArgument& node) { return node.name.text + " => " + Show(node.value); },
          [](const TableArgument& node) { return "table " + Show(node.name); },
          [&](const Subquery& node) {
            return kSubqueries.at(static_cast<std::size_t>(node.kind)) + Show(node.operands) +
                   Show(node.query);
          },
      },
      expr->node);
}

std::string Show(const RelationPtr& relation) {
  if (!relation) return "";
  constexpr std::array kSets = {"union", "intersect", "except"};
  const std::string text = std::visit(
      Overloaded{
          [](const Select& node) { return Show(node); },
          [](const Join& node) { return Show(node); },
          [](const TableRef& node) {
            return Show(node.name) + Flag(node.stream, "stream") + Show(node.options) +
                   Show(node.watermark);
          },
          [](const TableFunction& node) {
            return node.name.text + Show(node.args) + Flag(node.stream, "stream") +
                   Show(node.watermark);
          },
          [](const Values& node) { return "values " + List(node.rows); },
          [](const Aliased& node) {
            return fmt::format("{} as {}({})", Show(node.input), node.name.text,
                               Show(node.columns));
          },
          [](const LateralView& node) {
            return fmt::format("{} view{} {} {}({})", Show(node.input), Flag(node.outer, "outer"),
                               Show(node.generator), node.name.text, Show(node.columns));
          },
          [](const Watermarked& node) {
            return Show(node.input) + Show(std::optional(node.watermark));
          },
          [](const Sample& node) {
            return fmt::format("{} sample {}", Show(node.input),
                               node.rows ? Show(node.rows) : fmt::to_string(node.fraction));
          },
          [](const Pivot& node) {
            return fmt::format("{} pivot {} for {} in {}", Show(node.input), List(node.aggregates),
                               Show(node.column), List(node.values));
          },
          [](const Unpivot& node) {
            return fmt::format("{} unpivot {} for {}", Show(node.input), Show(node.value_columns),
                               node.label_column.text);
          },
          [&](const SetOperation& node) {
            return kSets.at(static_cast<std::size_t>(node.kind)) + Flag(node.all, "all") + " " +
                   List(node.inputs);
          },
          [](const Ordered& node) {
            return Show(node.input) + Flag(node.order_by_all, "all") +
                   Part("order", List(node.order_by)) + Part("limit", Show(node.limit)) +
                   Part("offset", Show(node.offset));
          },
          [](const With& node) {
            return fmt::format("with{} {} {}", Flag(node.recursive, "recursive"), List(node.tables),
                               Show(node.body));
          },
          [](const auto&) { return std::string("a step that only DataFrames have"); },
      },
      relation->node);
  return std::holds_alternative<TableRef>(relation->node) ? text : "{" + text + "}";
}

std::vector<Statement> ParseFile(std::string text, const Parameters& parameters) {
  return ParsePipelineFile(std::make_shared<SourceFile>("a.sql", std::move(text)), parameters);
}

Command ParseAsCommand(std::string text) {
  return ParseCommand(std::make_shared<SourceFile>("query", std::move(text)), {});
}

std::string Failure(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const Location& place = error.location();
    const std::string blamed = place.line == 0 ? ""
                                               : Split(place.file->text, '\n')
                                                     .at(place.line - 1)
                                                     .substr(place.column - 1, place.length);
    return fmt::format("{} {} [{}] {}; {}", error.code(), place.line, blamed, error.cause(),
                       error.remedy());
  }
  return "no error";
}

}  // namespace weir::sql::test
