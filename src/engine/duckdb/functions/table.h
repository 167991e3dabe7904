#pragma once

// How the calls in a plan become DuckDB SQL. Each family lists its own, under the names that plans
// hold, and render_expr.cpp joins the lists:
//
//   {"isnull", Template("$0 IS NULL")},
//   {"upper", Native(NeverFails(RowWise(Upper)))},
//   {"round", RenderRound},
//
// A template is for what DuckDB does just as Spark does, and never fails at. All else is a kernel.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "engine/duckdb/functions/kernel.h"
#include "engine/duckdb/functions/values.h"
#include "engine/duckdb/render.h"
#include "plan/coercion.h"

namespace weir::engine::duck::functions {

using enum TypeKind;
using plan::TypeName;

/// What a piece of SQL holds, anywhere within it.
struct Traits {
  bool reads_row = false;  ///< Else it is a constant.
  bool can_fail = false;
  bool is_random = false;
  bool has_kernel = false;
  bool has_subquery = false;

  void Add(const Traits& other);
};

/// A rendered expression, of exactly RenderType(type) and safe as an operand.
struct Sql {
  std::string text;
  DataType type;
  Traits traits;
};

Sql Render(const plan::Expr& expr, RenderContext& context);

/// One expression, while it is being rendered. Its arguments are rendered already, but for
/// lambdas.
class Rendering {
 public:
  Rendering(const plan::Expr& expr, std::vector<plan::ExprPtr> args, RenderContext& context);

  [[nodiscard]] const plan::Expr& expr() const { return expr_; }
  [[nodiscard]] const DataType& type() const { return expr_.type; }
  [[nodiscard]] std::size_t size() const { return args_.size(); }
  [[nodiscard]] const Sql& arg(std::size_t index) const { return args_.at(index); }
  [[nodiscard]] const std::vector<Sql>& args() const { return args_; }
  [[nodiscard]] const plan::Expr& arg_expr(std::size_t index) const { return *exprs_.at(index); }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  /// Whether the call itself has been given one of DuckDB's lambdas.
  [[nodiscard]] bool HasLambda() const { return has_variable_; }
  /// The value of an argument, if it is a constant.
  [[nodiscard]] std::optional<Value> Constant(std::size_t index) const;

  /// A cache of `compile` for the text of an argument. A constant is compiled here and now, so
  /// that it is done once, and a bad one is refused before any row is read.
  template <class T>
  [[nodiscard]] Compiled<T> Compile(std::size_t index,
                                    std::function<T(std::string_view)> compile) const {
    Compiled<T> compiled(std::move(compile));
    const std::optional<Value> text = Constant(index);
    if (text && !text->IsNull()) compiled(text->AsString());
    return compiled;
  }

  /// `pattern` with $0 to $9 replaced by the arguments and $* by all of them, cast to the result's
  /// type. An argument that it repeats is still evaluated once.
  std::string Expand(std::string_view pattern);
  /// The same over other operands, and with no cast.
  std::string Expand(std::string_view pattern, std::vector<Sql> operands);
  /// `use` of an expression that equals `operand` and may be repeated freely.
  std::string Once(const Sql& operand, const std::function<std::string(const Sql&)>& use);
  /// The same, always through a variable.
  std::string Let(const Sql& operand, const std::function<std::string(const Sql&)>& use);

  /// Runs `kernel` on the arguments.
  std::string Native(Kernel kernel);
  /// Runs `kernel` on other operands.
  std::string Native(Kernel kernel, const std::vector<Sql>& operands, const DataType& type);
  /// An expression of the result's type that throws what `explain` makes of `operands`.
  std::string Raise(const std::vector<Sql>& operands, std::function<Error(const Row&)> explain);

  /// Renders another expression, to be a part of this one.
  Sql Part(const plan::Expr& expr);
  /// The body of the lambda at `index`, with its parameters standing for the first of `values`,
  /// which must be cheap to repeat.
  std::string Body(std::size_t index, const std::vector<Sql>& values);
  std::string Body(const plan::Lambda& lambda, const std::vector<Sql>& values);
  /// Text that was made from this expression's parts, as an operand.
  [[nodiscard]] Sql AsSql(std::string text, DataType type) const;
  /// The parameter of a lambda that is being written by hand.
  Sql NewVariable(const DataType& type);
  /// Says that the text draws random numbers or counts rows.
  void MarkRandom();

 private:
  const plan::Expr& expr_;
  std::vector<plan::ExprPtr> exprs_;
  RenderContext& context_;
  std::vector<Sql> args_;
  Traits traits_;
  bool has_variable_ = false;
};

/// Gives an expression of exactly the result's type, safe as an operand. Errors that it throws are
/// given the call's place.
using Renderer = std::function<std::string(Rendering&)>;

Renderer Template(std::string_view pattern);
Renderer Native(Kernel kernel);
/// For a call that has a host.
std::string RenderHostCall(Rendering& call);

struct Function {
  std::string_view name;
  Renderer render;
};

std::vector<std::string> Texts(const std::vector<Sql>& operands);
std::vector<DataType> Types(const std::vector<Sql>& operands);
/// The columns that `lambda` reads beside its parameters.
std::vector<plan::Column> Captures(const plan::Lambda& lambda);

/// "CAST(text AS type)".
std::string CastTo(std::string_view text, const DataType& type);
std::string FieldOf(const Sql& base, std::size_t index);
std::vector<Sql> Fields(const Sql& base);
/// A struct type whose names do not matter.
DataType StructOf(const std::vector<DataType>& types);
/// A struct of `type`, never NULL.
std::string MakeStruct(const std::vector<std::string>& fields, const DataType& type);
/// The array of {key, value} structs that DuckDB's map_entries gives for a map of `type`.
DataType EntriesType(const DataType& type);
/// The map of `type` with these entries. Fails on a key that is NULL or repeated.
std::string MapFromEntries(Rendering& call, const Sql& entries, const DataType& type);

/// An expression that DuckDB orders as Spark orders `operand`: with nested NULLs first.
std::string Orderable(Rendering& call, const Sql& operand);
/// arrays_zip, giving `type`.
std::string ZipArrays(Rendering& call, const std::vector<Sql>& arrays, const DataType& type);
/// array_contains.
std::string HasElement(Rendering& call, const Sql& array, const Sql& element);
/// If `call` is itself a cast, this obeys its time zone and its rules.
std::string RenderCast(Rendering& call, const Sql& operand, const DataType& to, bool is_try);
/// The zone of the cast that `call` is; else UTC.
TimeZone CastZone(const Rendering& call);
/// RenderCast, where one of the two types is VARIANT.
std::string RenderVariantCast(Rendering& call, const Sql& operand, const DataType& to, bool is_try);

// The families, each in the file of its name.
std::vector<Function> ArithmeticFunctions();
std::vector<Function> DatetimeFunctions();
std::vector<Function> EncodingFunctions();
std::vector<Function> HashFunctions();
std::vector<Function> JsonPathFunctions();
std::vector<Function> JsonValueFunctions();
std::vector<Function> LogicFunctions();
std::vector<Function> PatternFunctions();
std::vector<Function> StringFunctions();
std::vector<Function> MathFunctions();
std::vector<Function> CollectionFunctions();
std::vector<Function> HigherOrderFunctions();
std::vector<Function> IntervalFunctions();
std::vector<Function> VariantFunctions();
std::vector<Function> CsvFunctions();
std::vector<Function> XmlFunctions();
std::vector<Function> CipherFunctions();
std::vector<Function> EventTimeFunctions();
std::vector<Function> StatisticsFunctions();
std::vector<Function> LenientFunctions();
std::vector<Function> CollationFunctions();

}  // namespace weir::engine::duck::functions
