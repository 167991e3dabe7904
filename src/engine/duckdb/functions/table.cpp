#include "engine/duckdb/functions/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/duckdb/callback.h"
#include "plan/coercion.h"
#include "plan/inspect.h"

namespace weir::engine::duck::functions {
namespace {

/// Longer text is not repeated, so that nested calls cannot double it at each level.
constexpr std::size_t kLongestRepeatedText = 200;

struct KernelCall {
  Kernel kernel;
  std::vector<DataType> arg_types;
  DataType type;
  Location location;

  void operator()(duckdb_data_chunk input, duckdb_vector output) const {
    Batch batch = {.rows = duckdb_data_chunk_get_size(input), .result = {output, type}};
    batch.args.reserve(arg_types.size());
    for (const DataType& arg_type : arg_types) {
      batch.args.emplace_back(duckdb_data_chunk_get_vector(input, batch.args.size()), arg_type);
    }
    try {
      kernel.run(batch);
    } catch (const Error& error) {
      throw error.OrAt(location);
    }
  }
};

bool IsCheapToRepeat(const Sql& sql) {
  const bool runs_kernel = sql.traits.has_kernel && sql.traits.reads_row;
  return !runs_kernel && !sql.traits.is_random && sql.text.size() <= kLongestRepeatedText;
}

bool Repeats(std::string_view pattern, std::size_t index) {
  const std::string mark = fmt::format("${}", index);
  return pattern.find(mark) != pattern.rfind(mark);
}

std::string Substitute(std::string_view pattern, const std::vector<Sql>& operands) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char next = pattern[i] == '$' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    if (next == '*') {
      text += Join(Texts(operands), ", ");
      ++i;
    } else if (next >= '0' && next <= '9') {
      text += operands.at(static_cast<std::size_t>(next - '0')).text;
      ++i;
    } else {
      text += pattern[i];
    }
  }
  return text;
}

}  // namespace

void Traits::Add(const Traits& other) {
  reads_row = reads_row || other.reads_row;
  can_fail = can_fail || other.can_fail;
  is_random = is_random || other.is_random;
  has_kernel = has_kernel || other.has_kernel;
  has_subquery = has_subquery || other.has_subquery;
}

Rendering::Rendering(const plan::Expr& expr, std::vector<plan::ExprPtr> args,
                     RenderContext& context)
    : expr_(expr), exprs_(std::move(args)), context_(context) {
  args_.reserve(exprs_.size());
  for (const plan::ExprPtr& arg : exprs_) args_.push_back(Part(*arg));
}

std::optional<Value> Rendering::Constant(std::size_t index) const {
  return arg(index).traits.reads_row ? std::nullopt : plan::ConstantValue(arg_expr(index));
}

std::string Rendering::Expand(std::string_view pattern) {
  return CastTo(Expand(pattern, args_), type());
}

std::string Rendering::Expand(std::string_view pattern, std::vector<Sql> operands) {
  const std::function<std::string(std::size_t)> bind_from = [&](std::size_t index) {
    while (index < operands.size() && !Repeats(pattern, index)) ++index;
    if (index == operands.size()) return Substitute(pattern, operands);
    return Once(Sql(operands[index]), [&](const Sql& bound) {
      operands[index] = bound;
      return bind_from(index + 1);
    });
  };
  return fmt::format("({})", bind_from(0));
}

std::string Rendering::Once(const Sql& operand, const std::function<std::string(const Sql&)>& use) {
  if (IsCheapToRepeat(operand)) return use(operand);
  // DuckDB allows no subquery in a lambda.
  const auto is_other_subquery = [&](const Sql& arg) {
    return arg.traits.has_subquery && arg.text != operand.text;
  };
  if (std::ranges::any_of(args_, is_other_subquery)) {
    if (!operand.traits.is_random) return use(operand);
    throw Error(codes::kUnsupported,
                {.cause = "a random value and a subquery cannot be combined in this expression",
                 .remedy = "compute one of them as a column of an inner query"});
  }
  return Let(operand, use);
}

std::string Rendering::Let(const Sql& operand, const std::function<std::string(const Sql&)>& use) {
  const Sql variable = NewVariable(operand.type);
  return fmt::format("list_extract(list_transform([{}], lambda {}: {}), 1)", operand.text,
                     variable.text, use(variable));
}

std::string Rendering::Native(Kernel kernel) { return Native(std::move(kernel), args_, type()); }

std::string Rendering::Native(Kernel kernel, const std::vector<Sql>& operands,
                              const DataType& type) {
  if (kernel.is_random) MarkRandom();
  // A constant is left for DuckDB to fold, so that a comparison with it can reach the scan.
  const bool guarded = kernel.can_fail && traits_.reads_row;
  traits_.Add({.can_fail = guarded, .has_kernel = true});
  Callback callback = {.result = type};
  if (guarded || kernel.is_random) callback.purity = Callback::Purity::kVolatile;
  if (guarded && !context_.in_join_key) callback.purity = Callback::Purity::kGuarded;
  callback.run = KernelCall{std::move(kernel), Types(operands), type, expr_.location};
  return RenderCallback(context_.execution, std::move(callback), Texts(operands));
}

std::string Rendering::Raise(const std::vector<Sql>& operands,
                             std::function<Error(const Row&)> explain) {
  traits_.reads_row = true;
  const auto fail = [explain = std::move(explain)](const Row& values) -> Value {
    throw explain(values);
  };
  return Native(ValueWise(fail), operands, type());
}

Sql Rendering::Part(const plan::Expr& expr) {
  Sql part = Render(expr, context_);
  traits_.Add(part.traits);
  return part;
}

std::string Rendering::Body(std::size_t index, const std::vector<Sql>& values) {
  return Body(std::get<plan::Lambda>(arg_expr(index).node), values);
}

std::string Rendering::Body(const plan::Lambda& lambda, const std::vector<Sql>& values) {
  auto outer = context_.parameters;
  for (std::size_t i = 0; i < lambda.parameters.size(); ++i) {
    context_.parameters[lambda.parameters[i].id] = values.at(i).text;
  }
  std::string text = Part(*lambda.body).text;
  context_.parameters = std::move(outer);
  return text;
}

Sql Rendering::AsSql(std::string text, DataType type) const {
  return {.text = std::move(text), .type = std::move(type), .traits = traits_};
}

Sql Rendering::NewVariable(const DataType& type) {
  has_variable_ = true;
  return {.text = ColumnName(plan::NewColumn("", type).id),
          .type = type,
          .traits = {.reads_row = traits_.reads_row}};
}

void Rendering::MarkRandom() { traits_.Add({.reads_row = true, .is_random = true}); }

Renderer Template(std::string_view pattern) {
  return [pattern = std::string(pattern)](Rendering& call) { return call.Expand(pattern); };
}

Renderer Native(Kernel kernel) {
  return [kernel = std::move(kernel)](Rendering& call) { return call.Native(kernel); };
}

std::vector<std::string> Texts(const std::vector<Sql>& operands) {
  std::vector<std::string> texts;
  texts.reserve(operands.size());
  for (const Sql& operand : operands) texts.push_back(operand.text);
  return texts;
}

std::vector<DataType> Types(const std::vector<Sql>& operands) {
  std::vector<DataType> types;
  types.reserve(operands.size());
  for (const Sql& operand : operands) types.push_back(operand.type);
  return types;
}

std::string CastTo(std::string_view text, const DataType& type) {
  return fmt::format("CAST({} AS {})", text, RenderType(type));
}

std::string FieldOf(const Sql& base, std::size_t index) {
  return fmt::format("struct_extract({}, {})", base.text,
                     QuoteString(StructFieldName(base.type, index)));
}

std::string MakeStruct(const std::vector<std::string>& fields, const DataType& type) {
  if (fields.empty()) return RenderLiteral({Row()}, type);
  std::vector<std::string> named;
  named.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    named.push_back(fmt::format("{} := {}", QuoteIdentifier(StructFieldName(type, i)), fields[i]));
  }
  return fmt::format("struct_pack({})", Join(named, ", "));
}

DataType StructOf(const std::vector<DataType>& types) {
  Schema fields;
  for (const DataType& type : types) fields.push_back({fmt::format("f{}", fields.size()), type});
  return DataType::Struct(std::move(fields));
}

std::vector<Sql> Fields(const Sql& base) {
  std::vector<Sql> fields;
  for (const Field& field : base.type.fields()) {
    fields.push_back({FieldOf(base, fields.size()), field.type, base.traits});
  }
  return fields;
}

std::vector<plan::Column> Captures(const plan::Lambda& lambda) {
  const plan::ExprPtr whole = plan::MakeExpr(lambda, lambda.body->type);
  std::vector<plan::ColumnId> wanted = plan::FreeColumns(whole);
  std::vector<plan::Column> captures;
  plan::ForEachExpr(whole, [&](const plan::Expr& part) {
    const auto* column = part.As<plan::ColumnRef>();
    if (column != nullptr && std::erase(wanted, column->id) > 0) {
      captures.push_back({.id = column->id, .type = part.type});
    }
  });
  return captures;
}

DataType EntriesType(const DataType& type) {
  return DataType::Array(DataType::Struct(type.fields()));
}

std::string MapFromEntries(Rendering& call, const Sql& entries, const DataType& type) {
  const auto build = [key = type.key()](const Value& pairs) {
    return MakeMap(pairs.AsList(), key);
  };
  return call.Native(RowWise(build), {entries}, type);
}

std::string Orderable(Rendering& call, const Sql& operand) {
  const auto flagged = [&](const Sql& part) {
    return fmt::format("row({} IS NOT NULL, {})", part.text, Orderable(call, part));
  };
  if (operand.type.Is(kArray)) {
    const Sql element = call.NewVariable(operand.type.element());
    return fmt::format("list_transform({}, lambda {}: {})", operand.text, element.text,
                       flagged(element));
  }
  if (!operand.type.Is(kStruct) || operand.type.fields().empty()) return operand.text;
  return call.Once(operand, [&](const Sql& base) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < base.type.fields().size(); ++i) {
      parts.push_back(flagged({FieldOf(base, i), base.type.fields()[i].type, base.traits}));
    }
    return fmt::format("CASE WHEN {} IS NOT NULL THEN row({}) END", base.text, Join(parts, ", "));
  });
}

}  // namespace weir::engine::duck::functions
