#pragma once

// Typed expressions. Every implicit cast is explicit, and every column is known by its id.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/types.h"
#include "base/value.h"

namespace weir {
class HostFunction;
}  // namespace weir

namespace weir::plan {

struct Expr;
struct Plan;
using ExprPtr = std::shared_ptr<const Expr>;
using PlanPtr = std::shared_ptr<const Plan>;

/// Unique in the process, so plans can be combined without renaming.
using ColumnId = std::int64_t;

struct Column {
  ColumnId id = 0;
  std::string name;
  DataType type;
  bool hidden = false;  ///< Left out of `*`, as `_metadata` is.
};

Column NewColumn(std::string name, DataType type);

/// A column of the node's input or of an enclosing query, or a lambda's parameter.
struct ColumnRef {
  ColumnId id = 0;
};

struct Literal {
  Value value;
};

/// A scalar function, an operator or a generator, by its name in the function table.
struct Call {
  std::string name;
  std::vector<ExprPtr> args;
  std::shared_ptr<const HostFunction> host;  ///< If given, the name is its HostCallName.
};

/// To the expression's type, by Spark's rules. Struct fields are matched by position.
struct Cast {
  ExprPtr operand;
  bool is_try = false;
  bool is_legacy = false;  ///< By the rules for ANSI mode off.
  /// Its failure makes the `try_` function above it NULL. That changes no value that it gives.
  bool is_caught = false;
  std::string time_zone;  ///< Empty for UTC, and where no zone matters.
};

struct GetField {
  ExprPtr base;  ///< A struct.
  std::size_t index = 0;
};

/// Only as an argument of a Call. The expression's type is the body's.
struct Lambda {
  std::vector<Column> parameters;
  ExprPtr body;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;
};

/// Only as a whole entry of Aggregate::aggregates, or as a WindowCall's function, where it may
/// also be a window function such as `lag`.
struct AggregateCall {
  std::string name;
  std::vector<ExprPtr> args;  ///< None for count(*).
  bool distinct = false;
  bool ignore_nulls = false;
  ExprPtr filter;
  std::vector<SortKey> order_by;
};

struct FrameBound {
  enum class Kind : std::uint8_t {
    kUnboundedPreceding,
    kPreceding,
    kCurrentRow,
    kFollowing,
    kUnboundedFollowing,
  };
  Kind kind = Kind::kCurrentRow;
  ExprPtr offset;
};

struct Frame {
  bool rows = true;  ///< Else RANGE.
  FrameBound start;
  FrameBound end;
};

/// Only as a whole entry of Window::functions.
struct WindowCall {
  AggregateCall function;
  std::vector<ExprPtr> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};

struct Subquery {
  enum class Kind : std::uint8_t { kScalar, kExists, kIn };
  Kind kind = Kind::kScalar;
  PlanPtr plan;
  std::vector<ExprPtr> operands;  ///< The left side of IN, of the same types as the plan's output.
};

struct Expr {
  std::variant<ColumnRef, Literal, Call, Cast, GetField, Lambda, AggregateCall, WindowCall,
               Subquery>
      node;
  DataType type;
  Location location;  ///< Where a failure at run time is reported.

  template <class Node>
  [[nodiscard]] const Node* As() const {
    return std::get_if<Node>(&node);
  }
};

ExprPtr MakeExpr(decltype(Expr::node) node, DataType type, Location location = {});
ExprPtr Ref(const Column& column);
ExprPtr MakeLiteral(Value value, DataType type);
ExprPtr NullOf(DataType type);
ExprPtr BoolLiteral(bool value);
ExprPtr IntLiteral(int value);
ExprPtr LongLiteral(std::int64_t value);
ExprPtr StringLiteral(std::string value);

/// The direct operands. A subquery's plan is not among them.
std::vector<ExprPtr> Operands(const Expr& expr);
/// A copy with each direct operand replaced by `map` of it.
ExprPtr MapOperands(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& map);

}  // namespace weir::plan
