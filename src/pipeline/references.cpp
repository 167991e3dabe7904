#include "pipeline/references.h"

#include <algorithm>
#include <string>

#include "base/overloaded.h"
#include "base/text.h"
#include "sql/parser.h"

namespace weir::pipeline {
namespace {

class ReferenceFinder {
 public:
  References found;

  void Visit(const sql::RelationPtr& relation) {
    if (!relation) return;
    if (std::holds_alternative<sql::TableRef>(relation->node) ||
        std::holds_alternative<sql::TableFunction>(relation->node)) {
      found.sources.push_back(relation);
    }
    std::visit([&](const auto& node) { Node(node); }, relation->node);
  }

  void Visit(const sql::ExprPtr& expr) {
    if (!expr) return;
    std::visit(
        Overloaded{[&](const sql::Call& call) {
                     found.functions.push_back({call.name, expr->location});
                     found.calls.push_back(expr);
                     VisitAll(call.args);
                     Visit(call.filter);
                     VisitAll(call.within_group);
                     if (call.over) Visit(*call.over);
                   },
                   [&](const sql::Star& star) { Visit(star.replacement); },
                   [&](const sql::Cast& cast) { Visit(cast.operand); },
                   [&](const sql::FieldAccess& access) { Visit(access.base); },
                   [&](const sql::Lambda& lambda) { Visit(lambda.body); },
                   [&](const sql::Alias& alias) { Visit(alias.expr); },
                   [&](const sql::NamedArgument& argument) { Visit(argument.value); },
                   [&](const sql::TableArgument& table) { found.tables.push_back({table.name}); },
                   [&](const sql::Subquery& subquery) {
                     VisitAll(subquery.operands);
                     Visit(subquery.query);
                   },
                   [](const auto&) {}},
        expr->node);
  }

 private:
  void Visit(const sql::SortKey& key) { Visit(key.expr); }

  void Visit(const sql::WindowSpec& window) {
    VisitAll(window.partition_by);
    VisitAll(window.order_by);
  }

  template <class Items>
  void VisitAll(const Items& items) {
    for (const auto& item : items) Visit(item);
  }

  void Visit(const std::optional<sql::Watermark>& watermark) {
    if (watermark) Visit(watermark->time);
  }

  void Node(const sql::TableRef& table) {
    Visit(table.watermark);
    const std::vector<std::string>& parts = table.name.parts;
    if (parts.size() == 1 && std::count(ctes_.begin(), ctes_.end(), ToLower(parts[0])) > 0) return;
    found.tables.push_back({table.name, table.stream});
  }

  void Node(const sql::TableFunction& function) {
    const std::string name = ToLower(function.name.text);
    // The event log holds past updates, so reading it waits for no table.
    if (name == "event_log") return;
    found.functions.push_back({name, function.name.location});
    VisitAll(function.args);
    Visit(function.watermark);
    const bool names_table =
        name == "table_changes" || name == "read_stream" || name == "quarantine";
    if (!names_table || function.args.empty()) return;
    const auto* literal = std::get_if<sql::Literal>(&function.args[0]->node);
    if (literal != nullptr && literal->type.Is(TypeKind::kString)) {
      found.tables.push_back({sql::ParseName(literal->value.AsString(), function.args[0]->location),
                              function.stream || name == "read_stream"});
    }
  }

  void Node(const sql::Values& values) {
    for (const auto& row : values.rows) VisitAll(row);
  }

  void Node(const sql::Aliased& aliased) { Visit(aliased.input); }

  void Node(const sql::Join& join) {
    Visit(join.left);
    Visit(join.right);
    Visit(join.condition);
  }

  void Node(const sql::LateralView& view) {
    Visit(view.input);
    Visit(view.generator);
  }

  void Node(const sql::Watermarked& watermarked) {
    Visit(watermarked.input);
    Visit(watermarked.watermark.time);
  }

  void Node(const sql::Sample& sample) { Visit(sample.input); }
  void Node(const sql::Unpivot& unpivot) { Visit(unpivot.input); }

  void Node(const sql::Pivot& pivot) {
    Visit(pivot.input);
    VisitAll(pivot.aggregates);
    VisitAll(pivot.values);
  }

  void Node(const sql::Select& select) {
    Visit(select.from);
    VisitAll(select.items);
    Visit(select.where);
    if (select.group_by) VisitAll(select.group_by->keys);
    Visit(select.having);
    for (const sql::NamedWindow& window : select.windows) Visit(window.spec);
    Visit(select.qualify);
  }

  void Node(const sql::SetOperation& operation) { VisitAll(operation.inputs); }

  void Node(const sql::Ordered& ordered) {
    Visit(ordered.input);
    VisitAll(ordered.order_by);
    Visit(ordered.limit);
    Visit(ordered.offset);
  }

  void Node(const sql::With& with) {
    const std::size_t outer = ctes_.size();
    for (const sql::CommonTable& table : with.tables) {
      if (with.recursive) ctes_.push_back(ToLower(table.name.text));
      Visit(table.query);
      ctes_.push_back(ToLower(table.name.text));
    }
    Visit(with.body);
    ctes_.resize(outer);
  }

  std::vector<std::string> ctes_;
};

}  // namespace

std::vector<TableReference> FindReferences(const sql::RelationPtr& query) {
  return FindAllReferences(query).tables;
}

References FindAllReferences(const sql::RelationPtr& query) {
  ReferenceFinder finder;
  finder.Visit(query);
  return finder.found;
}

References FindAllReferences(const sql::ExprPtr& expr) {
  ReferenceFinder finder;
  finder.Visit(expr);
  return finder.found;
}

References FindAllReferences(const sql::CreateFunction& function) {
  ReferenceFinder finder;
  for (const auto& parameter : function.parameters) finder.Visit(parameter.default_value);
  finder.Visit(function.value);
  finder.Visit(function.query);
  return finder.found;
}

}  // namespace weir::pipeline
