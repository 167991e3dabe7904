#pragma once

// How functions are defined. Each family lists its own, and functions.cpp joins the lists:
//
//   {"upper ucase", Signature({kString}, kString)},
//   {"round", ResolveRound},

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/coercion.h"
#include "plan/functions.h"

namespace weir::plan::functions {

using enum TypeKind;

/// What one parameter accepts. An argument of none of the kinds is cast to the first that Spark's
/// implicit casts reach; kDecimal, intervals and nested kinds stand for all their types.
struct Parameter {
  Parameter(TypeKind kind)
      : kinds{kind} {}  // NOLINT(google-explicit-constructor): reads as a type.
  explicit Parameter(std::vector<TypeKind> accepted) : kinds(std::move(accepted)) {}

  std::vector<TypeKind> kinds;  ///< None means any type.
  bool casts = true;            ///< Else only NULL is cast.
  bool optional = false;
  bool repeated = false;
};

Parameter Any();
Parameter OneOf(std::initializer_list<TypeKind> kinds);
/// Any number as it is; text becomes DOUBLE.
Parameter Numeric();
Parameter Integral();
Parameter Exactly(Parameter parameter);
Parameter Optional(Parameter parameter);
/// The last parameter, any number of times, none included.
Parameter Repeated(Parameter parameter);

/// One call, while it is being resolved.
class Binding {
 public:
  Binding(std::string name, CallSite site, const Session& session);

  /// The function's first name in the table, whichever the user wrote.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const CallSite& site() const { return site_; }
  [[nodiscard]] const Location& location() const { return site_.location; }
  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] std::size_t size() const { return site_.args.size(); }
  [[nodiscard]] ExprPtr arg(std::size_t index) const { return site_.args.at(index); }
  [[nodiscard]] DataType type(std::size_t index) const { return site_.args.at(index)->type; }
  /// May be changed, for instance to fill in a default.
  std::vector<ExprPtr>& args() { return site_.args; }

  /// Checks the number of arguments, and casts each as its parameter says.
  void Expect(const std::vector<Parameter>& parameters);
  void ExpectCount(std::size_t least, std::size_t most) const;
  void ExpectOrderable(const DataType& type) const;
  /// Casts one argument as CAST would.
  void CastArg(std::size_t index, const DataType& type);
  /// Casts the arguments at `indexes`, or all of them, to their common type, and returns it.
  DataType Unify(const std::vector<std::size_t>& indexes);
  DataType UnifyAll();

  /// The value of an argument that has to be a constant. It may be NULL.
  [[nodiscard]] Value Constant(std::size_t index) const;
  /// The same, for one that may not be NULL.
  [[nodiscard]] Value RequiredConstant(std::size_t index) const;

  /// The call itself, with its arguments as they now are.
  [[nodiscard]] ExprPtr Result(DataType type) const;
  /// The same under another name, which each engine must know.
  [[nodiscard]] ExprPtr ResultAs(std::string name, DataType type) const;
  /// The call as an AggregateCall, with its DISTINCT, FILTER and other clauses.
  [[nodiscard]] AggregateCall AsAggregate() const;
  [[nodiscard]] ExprPtr AggregateResult(DataType type) const;
  /// Resolves a call of another scalar function, at the same place.
  [[nodiscard]] ExprPtr Rewrite(std::string name, std::vector<ExprPtr> args) const;

  /// Throws kTypeMismatch: "argument 2 of f must be `wanted`, not STRING".
  [[noreturn]] void Mismatch(std::size_t index, std::string_view wanted) const;
  [[noreturn]] void Fail(ErrorCode code, std::string cause, std::string remedy) const;

 private:
  std::string name_;
  CallSite site_;
  const Session& session_;
};

using Resolver = std::function<ExprPtr(Binding&)>;

/// Resolves a scalar function with a fixed result type.
Resolver Signature(std::vector<Parameter> parameters, DataType result);
/// Resolves a scalar function whose result has the type of its first argument.
Resolver SameType(std::vector<Parameter> parameters);

/// Throws unless a map can have such keys.
DataType MapType(const Binding& call, DataType key, DataType value);

enum class Stability : std::uint8_t { kStable, kReadsClock, kRandom };

struct Function {
  /// Separated by spaces. Plans hold the first.
  std::string_view names;
  Resolver resolve;
  FunctionKind kind = FunctionKind::kScalar;
  Stability stability = Stability::kStable;
  /// For a function that takes lambdas: the types of all the parameters that the next may have.
  std::vector<DataType> (*lambda_parameters)(Binding&) = nullptr;
  bool takes_ignore_nulls = false;
  bool takes_within_group = false;
};

// The families, each in the file of its name.

/// Hands arithmetic on a date, a timestamp or an interval to the functions called "temporal+",
/// "temporal-", "temporal*", "temporal/" and "temporal-div", with the operands as they are. They
/// are among IntervalFunctions.
std::vector<Function> OperatorFunctions();
std::vector<Function> ConditionalFunctions();
std::vector<Function> StringFunctions();
std::vector<Function> AggregateFunctions();
std::vector<Function> DatetimeFunctions();
std::vector<Function> MathFunctions();
std::vector<Function> CollectionFunctions();
std::vector<Function> HigherOrderFunctions();
std::vector<Function> JsonFunctions();
std::vector<Function> IntervalFunctions();
std::vector<Function> VariantFunctions();
std::vector<Function> CsvFunctions();
std::vector<Function> XmlFunctions();
std::vector<Function> CipherFunctions();
std::vector<Function> EventTimeFunctions();
std::vector<Function> StatisticsFunctions();

}  // namespace weir::plan::functions
