// The steps that choose, name or change a DataFrame's columns, and keep its rows.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/time_parse.h"
#include "plan/coercion.h"
#include "python/fields.h"
#include "python/lowering.h"
#include "sql/parser.h"

namespace weir::python {
namespace {

using sql::ExprPtr;
using sql::InputShapes;
using sql::RelationPtr;

/// Each of the input's columns as `change` makes it: itself, another value, or null to drop it.
template <class Change>
RelationPtr ChangeEach(const Speller& at, const InputShapes& shapes, const Change& change,
                       const Exprs& more = {}) {
  const Schema columns = shapes.Columns(0);
  Exprs items;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (ExprPtr item = change(i, columns[i], at.At(columns, i))) items.push_back(std::move(item));
  }
  items.insert(items.end(), more.begin(), more.end());
  return at.Select(shapes.Input(0), std::move(items));
}

const std::string& AliasOf(const ExprPtr& item) {
  return std::get<sql::Alias>(item->node).names.front().text;
}

RelationPtr Project(const Step& step) {
  return step.Select(step.body.contains("input") ? step.Input() : nullptr,
                     step.Items("expressions"));
}

RelationPtr WithColumns(const Step& step) {
  Exprs given;
  std::map<std::string, ExprPtr> by_name;
  for (const Json& alias : Part(step.body, "aliases")) {
    const std::string name = alias.at("name").at(0);
    given.push_back(step.As(step.lowering.Operand(alias.at("expr"), step), name));
    if (by_name.emplace(ToLower(name), given.back()).second) continue;
    step.Fail(codes::kDuplicateName, fmt::format("two columns are called '{}'", Printable(name)),
              "rename one");
  }
  return step.Shaped(given, [given, by_name](const Speller& at, const InputShapes& shapes) {
    Exprs added = given;
    std::erase_if(added, [columns = shapes.Columns(0)](const ExprPtr& item) {
      return FindField(columns, AliasOf(item)).has_value();
    });
    const auto change = [&](std::size_t /*i*/, const Field& column, const ExprPtr& itself) {
      const auto found = by_name.find(ToLower(column.name));
      return found == by_name.end() ? itself : found->second;
    };
    return ChangeEach(at, shapes, change, added);
  });
}

RelationPtr WithColumnsRenamed(const Step& step) {
  std::vector<std::pair<std::string, std::string>> renames;
  for (const Json& each : Part(step.body, "renames"))
    renames.emplace_back(each.value("col_name", ""), each.value("new_col_name", ""));
  return step.Shaped({}, [renames](const Speller& at, const InputShapes& shapes) {
    return ChangeEach(at, shapes,
                      [&](std::size_t /*i*/, const Field& column, const ExprPtr& itself) {
                        std::string name = column.name;
                        for (const auto& [before, after] : renames) {
                          if (EqualsIgnoreCase(name, before)) name = after;
                        }
                        return name == column.name ? itself : at.As(itself, name);
                      });
  });
}

RelationPtr Drop(const Step& step) {
  const Exprs columns = step.Items("columns");
  return step.Shaped(columns, [columns, names = step.Texts("column_names")](
                                  const Speller& at, const InputShapes& shapes) {
    std::set<std::optional<std::size_t>> positions;
    for (const ExprPtr& column : columns) positions.insert(shapes.Find(*column));
    return ChangeEach(at, shapes, [&](std::size_t i, const Field& column, const ExprPtr& itself) {
      const auto is_named = std::bind_front(EqualsIgnoreCase, column.name);
      return positions.contains(i) || std::ranges::any_of(names, is_named) ? nullptr : itself;
    });
  });
}

RelationPtr ToDf(const Step& step) {
  return step.Shaped(
      {}, [names = step.Texts("column_names")](const Speller& at, const InputShapes& shapes) {
        const Schema columns = shapes.Columns(0);
        if (names.size() == columns.size()) return at.Renamed(shapes.Input(0), names);
        at.Fail(codes::kInvalidQuery,
                fmt::format("{} cannot name {}", Count(std::ssize(names), "name"),
                            Count(std::ssize(columns), "column")),
                "give one name for each of: " + ListNames(FieldNames(columns)));
      });
}

RelationPtr ToSchema(const Step& step) {
  const Schema wanted = sql::ParseDataType(step.body.value("schema", ""), step.location).fields();
  return step.Shaped({}, [wanted](const Speller& at, const InputShapes& shapes) {
    Exprs items = ArrangeColumns(at, shapes.Columns(0), wanted);
    const Schema arranged = shapes.Describe(at.Select(shapes.Input(0), items));
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!plan::CanStoreAssign(arranged[i].type, wanted[i].type)) {
        at.Fail(codes::kTypeMismatch,
                fmt::format("to() cannot make {} of '{}', which is {}", wanted[i].type.ToString(),
                            Printable(wanted[i].name), arranged[i].type.ToString()),
                "cast the column first");
      }
      items[i] = at.As(at.Cast(items[i], wanted[i].type), wanted[i].name);
    }
    return at.Select(shapes.Input(0), std::move(items));
  });
}

/// The positions of the columns called `names` or, with none, of all.
std::vector<std::size_t> ChosenColumns(const Speller& at, const InputShapes& shapes,
                                       const std::vector<std::string>& names) {
  const Schema columns = shapes.Columns(0);
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; names.empty() && i < columns.size(); ++i) positions.push_back(i);
  for (const std::string& name : names) {
    const ExprPtr column = at.Named(name);
    const std::optional<std::size_t> position = shapes.Find(*column);
    // A field of a struct is passed over, as in Spark; any other name is a mistake.
    if (!position) (void)shapes.Describe(at.Select(shapes.Input(0), {column}));
    positions.push_back(position.value_or(columns.size()));
  }
  return positions;
}

bool IsOfSameFamily(const DataType& column, const ExprPtr& value) {
  const DataType& type = std::get<sql::Literal>(value->node).type;
  return column == type || (column.IsNumeric() && type.IsNumeric());
}

RelationPtr FillNa(const Step& step) {
  Exprs values;
  for (const Json& value : step.body.at("values")) values.push_back(LowerLiteral(value, step));
  return step.Shaped({}, [values, names = step.Texts("cols")](const Speller& at,
                                                              const InputShapes& shapes) {
    const std::vector<std::size_t> chosen = ChosenColumns(at, shapes, names);
    return ChangeEach(at, shapes, [&](std::size_t i, const Field& column, const ExprPtr& itself) {
      const auto found = std::ranges::find(chosen, i);
      if (found == chosen.end()) return itself;
      const ExprPtr& value = values.at(values.size() == 1 ? 0 : found - chosen.begin());
      if (values.size() == 1 && !IsOfSameFamily(column.type, value)) return itself;
      const ExprPtr present = column.type.IsFloating()
                                  ? at.Call("nanvl", {itself, at.Literal({}, column.type)})
                                  : itself;
      return at.As(at.Call("coalesce", {present, at.Cast(value, column.type)}), column.name);
    });
  });
}

RelationPtr Replace(const Step& step) {
  std::vector<std::pair<ExprPtr, ExprPtr>> pairs;
  for (const Json& each : Part(step.body, "replacements")) {
    pairs.emplace_back(LowerLiteral(each.at("old_value"), step),
                       LowerLiteral(each.at("new_value"), step));
  }
  return step.Shaped({}, [pairs, names = step.Texts("cols")](const Speller& at,
                                                             const InputShapes& shapes) {
    const std::vector<std::size_t> chosen = ChosenColumns(at, shapes, names);
    return ChangeEach(at, shapes, [&](std::size_t i, const Field& column, const ExprPtr& itself) {
      Exprs args;
      for (const auto& [before, after] : pairs) {
        if (!IsOfSameFamily(column.type, before)) continue;
        args.insert(args.end(), {at.Call("=", {itself, before}), at.Cast(after, column.type)});
      }
      if (args.empty() || std::ranges::count(chosen, i) == 0) return itself;
      args.push_back(itself);
      return at.As(at.Call("case", std::move(args)), column.name);
    });
  });
}

RelationPtr WithWatermark(const Step& step) {
  constexpr Micros kMonth = 31 * kMicrosPerDay;  // Spark's, in a delay.
  const std::string text = step.body.value("delay_threshold", "");
  const std::optional<UnitInterval> interval = ParseUnitInterval(text);
  if (!interval) {
    step.Fail(codes::kInvalidQuery, fmt::format("'{}' is not a delay", Printable(text)),
              "write it as \"10 minutes\"");
  }
  const ExprPtr delay =
      step.Integer((interval->months * kMonth) + interval->micros, TypeKind::kDayTimeInterval);
  const auto spell = [delay, name = step.body.value("event_time", "")](const Speller& at,
                                                                       const InputShapes& shapes) {
    const Schema columns = shapes.Columns(0);
    const std::optional<std::size_t> position = shapes.Find(*at.Named(name));
    if (!position) at.FailWithout(name, columns);
    return at.Relation(sql::Watermarked{shapes.Input(0), {at.At(columns, *position), delay}});
  };
  return step.Shaped({}, spell, /*keeps_columns=*/true);
}

RelationPtr SubqueryAlias(const Step& step) {
  return step.Relation(sql::Aliased{step.Input(), {step.body.value("alias", ""), step.location}});
}

}  // namespace

StepTable ColumnSteps() {
  return {{"project", Project},
          {"with_columns", WithColumns},
          {"with_columns_renamed", WithColumnsRenamed},
          {"drop", Drop},
          {"to_df", ToDf},
          {"to_schema", ToSchema},
          {"fill_na", FillNa},
          {"replace", Replace},
          {"with_watermark", WithWatermark},
          {"subquery_alias", SubqueryAlias}};
}

}  // namespace weir::python
