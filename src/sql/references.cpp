#include "sql/references.h"

#include <algorithm>
#include <string>

#include "base/overloaded.h"
#include "base/text.h"
#include "sql/parser.h"

namespace weir::sql {
namespace {

class ReferenceFinder {
 public:
  References found;

  void Visit(const RelationPtr& relation) {
    if (!relation) return;
    if (std::holds_alternative<TableRef>(relation->node) ||
        std::holds_alternative<TableFunction>(relation->node)) {
      found.sources.push_back(relation);
    }
    std::visit([&](const auto& node) { Node(node); }, relation->node);
  }

  void Visit(const ExprPtr& expr) {
    if (!expr) return;
    std::visit(Overloaded{[&](const Call& call) {
                            found.functions.push_back({call.name, expr->location});
                            found.calls.push_back(expr);
                            VisitAll(call.args);
                            Visit(call.filter);
                            VisitAll(call.within_group);
                            if (call.over) Visit(*call.over);
                          },
                          [&](const ColumnName&) { found.columns.push_back(expr); },
                          [&](const Star& star) {
                            if (!star.qualifier.empty()) found.columns.push_back(expr);
                            Visit(star.replacement);
                          },
                          [&](const Cast& cast) { Visit(cast.operand); },
                          [&](const FieldAccess& access) { Visit(access.base); },
                          [&](const Lambda& lambda) { Visit(lambda.body); },
                          [&](const Alias& alias) { Visit(alias.expr); },
                          [&](const NamedArgument& argument) { Visit(argument.value); },
                          [&](const TableArgument& table) { found.tables.push_back({table.name}); },
                          [&](const Subquery& subquery) {
                            VisitAll(subquery.operands);
                            Visit(subquery.query);
                          },
                          [](const auto&) {}},
               expr->node);
  }

 private:
  void Visit(const SortKey& key) { Visit(key.expr); }

  void Visit(const WindowSpec& window) {
    VisitAll(window.partition_by);
    VisitAll(window.order_by);
  }

  template <class Items>
  void VisitAll(const Items& items) {
    for (const auto& item : items) Visit(item);
  }

  void Visit(const std::optional<Watermark>& watermark) {
    if (watermark) Visit(watermark->time);
  }

  void Node(const TableRef& table) {
    Visit(table.watermark);
    const std::vector<std::string>& parts = table.name.parts;
    if (parts.size() == 1 && std::count(ctes_.begin(), ctes_.end(), ToLower(parts[0])) > 0) return;
    found.tables.push_back({table.name, table.stream});
  }

  void Node(const TableFunction& function) {
    const std::string name = ToLower(function.name.text);
    // The event log holds past updates, so reading it waits for no table.
    if (name == "event_log") return;
    found.functions.push_back({name, function.name.location});
    VisitAll(function.args);
    Visit(function.watermark);
    const bool names_table =
        name == "table_changes" || name == "read_stream" || name == "quarantine";
    if (!names_table || function.args.empty()) return;
    const auto* literal = std::get_if<Literal>(&function.args[0]->node);
    if (literal != nullptr && literal->type.Is(TypeKind::kString)) {
      found.tables.push_back({ParseName(literal->value.AsString(), function.args[0]->location),
                              function.stream || name == "read_stream"});
    }
  }

  void Node(const Values& values) {
    for (const auto& row : values.rows) VisitAll(row);
  }

  void Node(const Aliased& aliased) { Visit(aliased.input); }

  void Node(const Join& join) {
    Visit(join.left);
    Visit(join.right);
    Visit(join.condition);
  }

  void Node(const LateralView& view) {
    Visit(view.input);
    Visit(view.generator);
  }

  void Node(const Watermarked& watermarked) {
    Visit(watermarked.input);
    Visit(watermarked.watermark.time);
  }

  void Node(const Sample& sample) { Visit(sample.input); }
  void Node(const Unpivot& unpivot) { Visit(unpivot.input); }

  void Node(const Pivot& pivot) {
    Visit(pivot.input);
    VisitAll(pivot.aggregates);
    VisitAll(pivot.values);
  }

  void Node(const Select& select) {
    Visit(select.from);
    VisitAll(select.items);
    Visit(select.where);
    if (select.group_by) VisitAll(select.group_by->keys);
    Visit(select.having);
    for (const NamedWindow& window : select.windows) Visit(window.spec);
    Visit(select.qualify);
  }

  void Node(const SetOperation& operation) { VisitAll(operation.inputs); }

  void Node(const Ordered& ordered) {
    Visit(ordered.input);
    VisitAll(ordered.order_by);
    Visit(ordered.limit);
    Visit(ordered.offset);
  }

  void Node(const With& with) {
    const std::size_t outer = ctes_.size();
    for (const CommonTable& table : with.tables) {
      if (with.recursive) ctes_.push_back(ToLower(table.name.text));
      Visit(table.query);
      ctes_.push_back(ToLower(table.name.text));
    }
    Visit(with.body);
    ctes_.resize(outer);
  }

  void Node(const LocalRows& /*rows*/) {}
  void Node(const ShapedInput& /*input*/) {}
  void Node(const Deduplicate& deduplicate) { Visit(deduplicate.input); }

  void Node(const MapGroups& map) {
    for (const MapGroups::Side& side : map.sides) {
      Visit(side.input);
      VisitAll(side.keys);
    }
  }

  void Node(const Shaped& shaped) {
    VisitAll(shaped.inputs);
    VisitAll(shaped.exprs);
  }

  std::vector<std::string> ctes_;
};

}  // namespace

std::vector<TableReference> FindReferences(const RelationPtr& query) {
  return FindAllReferences(query).tables;
}

bool HasStreamSource(const RelationPtr& query) {
  return std::ranges::any_of(FindAllReferences(query).sources, [](const RelationPtr& source) {
    const auto* function = std::get_if<TableFunction>(&source->node);
    if (function == nullptr) return std::get<TableRef>(source->node).stream;
    const std::string name = ToLower(function->name.text);
    return function->stream || name == "cloud_files" || name == "read_stream";
  });
}

References FindAllReferences(const RelationPtr& query) {
  ReferenceFinder finder;
  finder.Visit(query);
  return finder.found;
}

References FindAllReferences(const ExprPtr& expr) {
  ReferenceFinder finder;
  finder.Visit(expr);
  return finder.found;
}

References FindAllReferences(const CreateFunction& function) {
  ReferenceFinder finder;
  for (const auto& parameter : function.parameters) finder.Visit(parameter.default_value);
  finder.Visit(function.value);
  finder.Visit(function.query);
  return finder.found;
}

}  // namespace weir::sql
