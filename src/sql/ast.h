#pragma once

// Queries as they were written: nothing is resolved, and every node keeps its place.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/options.h"
#include "base/types.h"
#include "base/value.h"

namespace weir {
class HostFunction;
}  // namespace weir

namespace weir::sql {

/// Tells the steps of DataFrames apart, for `df["column"]`. 0 is none.
using FrameId = std::int64_t;

struct Identifier {
  std::string text;  ///< Without backticks, in the user's case.
  Location location;
};

/// `a`, `a.b` or `a.b.c`.
struct Name {
  std::vector<std::string> parts;
  Location location;
};

struct Expr;
struct Relation;
using ExprPtr = std::shared_ptr<const Expr>;
using RelationPtr = std::shared_ptr<const Relation>;

// Expressions.

struct Literal {
  Value value;
  DataType type;
  bool is_local = false;  ///< A TIMESTAMP that gave no zone: the value is what the clocks show.
};

/// A column, a lambda's variable, a path into a struct, or a bare `current_date`.
struct ColumnName {
  std::vector<std::string> parts;
  FrameId frame = 0;  ///< If given, it is the column that the name means in that step.
  std::optional<std::size_t> position;  ///< If given, it is that one of the input's columns.
};

/// `*`, `t.*` or `* EXCEPT (a, b.c)`.
struct Star {
  std::vector<std::string> qualifier;
  std::vector<Name> except;
  ExprPtr replacement;  ///< From `|> SET`: takes the place of the one column in `except`.
  FrameId frame = 0;    ///< If given, it stands for the columns of that step.
  std::string pattern;  ///< If given, only for those whose names match it.
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;  ///< Spark's default is filled in: first when ascending.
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

struct WindowSpec {
  std::optional<Identifier> name;  ///< `OVER w`.
  std::vector<ExprPtr> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};

/// A function, an operator or a special form, under these names:
///
///   + - * / % div & | ^ << >> >>> ~ negative positive     `a || b` is concat(a, b)
///   = <=> < <= > >= and or not        `<>`, NOT IN, NOT LIKE and the like are not(...)
///   isnull isnotnull between(x, low, high) in(x, a, b, ...)
///   like(x, pattern[, escape]) ilike rlike        LIKE ANY and ALL are spelt out with or, and
///   case(when, then, ...[, else])     `CASE x WHEN a` is case(x = a, ...)
///   [](base, index)                   `x IS TRUE` is x <=> true
///   :(json, path)                     the path is a string such as `$.a['b c'][0]`
///   with-field(struct, path, value) without-field(struct, path)     Column.withField, dropFields
///   struct(a, b)                      also for `(a, b)`
///   extract(field, x) timestampadd(unit, n, x) timestampdiff(unit, a, b)   the unit is a string
///   trim(x[, characters]) ltrim rtrim substring position overlay   as plain calls, except that
///                                     TRIM(BOTH c FROM x) is btrim(x, c) and LEADING and TRAILING
///                                     give ltrim(c, x) and rtrim(c, x), in Spark's order
struct Call {
  std::string name;  ///< In lower case.
  std::vector<ExprPtr> args;
  bool distinct = false;
  bool ignore_nulls = false;
  ExprPtr filter;
  std::vector<SortKey> within_group;
  std::optional<WindowSpec> over;
  /// What Spark calls it in a column's name, where a special form makes that another function.
  std::string shown_as;
  std::shared_ptr<const HostFunction> host;  ///< If given, this is called, whatever the name.
};

struct Cast {
  ExprPtr operand;
  DataType type;
  bool is_try = false;
};

/// `expr.name`, where expr is not itself a name.
struct FieldAccess {
  ExprPtr base;
  Identifier field;
};

struct Lambda {
  std::vector<Identifier> parameters;
  ExprPtr body;
};

/// `expr AS a`, or `generator AS (a, b)`: in a select list or in struct(...).
struct Alias {
  ExprPtr expr;
  std::vector<Identifier> names;
};

/// `name => value`.
struct NamedArgument {
  Identifier name;
  ExprPtr value;
};

/// `TABLE(t)` or `TABLE t`, as a table function's argument.
struct TableArgument {
  Name name;
};

struct Subquery {
  enum class Kind : std::uint8_t { kScalar, kExists, kIn };
  Kind kind = Kind::kScalar;
  RelationPtr query;
  std::vector<ExprPtr> operands;  ///< The left side of IN.
};

struct Expr {
  std::variant<Literal, ColumnName, Star, Call, Cast, FieldAccess, Lambda, Alias, NamedArgument,
               TableArgument, Subquery>
      node;
  Location location;
};

// Relations. A query is a relation too.

struct Watermark {
  ExprPtr time;
  ExprPtr delay;
};

/// A table, a view or a CTE by name; also delta.`path`, json.`path` and their kin.
struct TableRef {
  Name name;
  bool stream = false;
  /// From `WITH (...)`; VERSION AS OF and TIMESTAMP AS OF are versionAsOf and timestampAsOf.
  Options options;
  std::optional<Watermark> watermark;
};

struct TableFunction {
  Identifier name;
  std::vector<ExprPtr> args;
  bool stream = false;
  std::optional<Watermark> watermark;
  /// If given, it is a stream that the user's code reads, whatever the name. Given one row of the
  /// last offset, the function gives (row, NULL) for each new row, and then (NULL, offset).
  std::shared_ptr<const HostFunction> host;
};

struct Values {
  std::vector<std::vector<ExprPtr>> rows;
};

/// `input AS name(columns)`. A subquery in FROM that has no alias gets an empty name.
struct Aliased {
  RelationPtr input;
  Identifier name;
  std::vector<Identifier> columns;
};

enum class JoinKind : std::uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };

/// A comma and CROSS JOIN are inner joins with no condition.
struct Join {
  JoinKind kind = JoinKind::kInner;
  RelationPtr left;
  RelationPtr right;
  ExprPtr condition;
  std::vector<Identifier> using_columns;
  bool natural = false;
  bool lateral = false;
};

struct LateralView {
  RelationPtr input;  ///< Null without FROM.
  ExprPtr generator;
  bool outer = false;
  Identifier name;
  std::vector<Identifier> columns;
};

/// WATERMARK on a relation other than a bare table or table function.
struct Watermarked {
  RelationPtr input;
  Watermark watermark;
};

/// TABLESAMPLE.
struct Sample {
  RelationPtr input;
  ExprPtr rows;  ///< If null, each row is kept with the chance `fraction`.
  double fraction = 1;
};

struct Pivot {
  RelationPtr input;
  std::vector<ExprPtr> aggregates;  ///< Each may be an Alias, and so may each value.
  ExprPtr column;                   ///< A struct of them, if there are several.
  std::vector<ExprPtr> values;
};

struct Unpivot {
  /// The columns that make one row of the result.
  struct Group {
    std::vector<Name> columns;
    std::optional<Identifier> label;
  };
  RelationPtr input;
  bool include_nulls = false;
  std::vector<Identifier> value_columns;
  Identifier label_column;
  std::vector<Group> groups;
};

struct GroupBy {
  bool all = false;
  std::vector<ExprPtr> keys;
  /// ROLLUP, CUBE and GROUPING SETS, spelt out as positions in `keys`. Empty for plain grouping.
  std::vector<std::vector<std::size_t>> sets;
};

struct NamedWindow {
  Identifier name;
  WindowSpec spec;
};

struct Select {
  /// Most operators after `|>` are a Select of the query before them.
  enum class Pipe : std::uint8_t {
    kNone,
    kRows,       ///< No item may aggregate.
    kAggregate,  ///< The first items are the keys, where a number is a position in the input.
    /// A step of a DataFrame. It may use hidden columns that steps below have left out, and its
    /// WHERE and ORDER BY any such column.
    kFrame,
  };
  Pipe pipe = Pipe::kNone;
  bool distinct = false;
  std::vector<ExprPtr> items;
  RelationPtr from;  ///< Null without FROM.
  ExprPtr where;
  std::optional<GroupBy> group_by;
  ExprPtr having;
  std::vector<NamedWindow> windows;
  ExprPtr qualify;
};

enum class SetKind : std::uint8_t { kUnion, kIntersect, kExcept };

struct SetOperation {
  SetKind kind = SetKind::kUnion;
  bool all = false;
  std::vector<RelationPtr> inputs;  ///< Two; more for a chain of like unions.
};

/// ORDER BY, LIMIT and OFFSET. Keys may use what a Select `input` could, even if not selected.
struct Ordered {
  RelationPtr input;
  std::vector<SortKey> order_by;
  bool order_by_all = false;  ///< Then order_by holds one key, with no expr, for the direction.
  ExprPtr limit;
  bool limit_all = false;  ///< Lifts the limit on the rows of a recursive query.
  ExprPtr offset;
};

struct CommonTable {
  Identifier name;
  std::vector<Identifier> columns;
  std::optional<std::int64_t> max_level;  ///< MAX RECURSION LEVEL.
  RelationPtr query;
};

struct With {
  bool recursive = false;
  std::vector<CommonTable> tables;
  RelationPtr body;
};

// The steps of a DataFrame that SQL has no words for.

struct LocalRows {
  Schema schema;
  std::shared_ptr<const std::vector<Row>> rows;
};

/// One row for each value of the columns called `keys` or, if none are given, of all columns.
struct Deduplicate {
  RelationPtr input;
  std::optional<std::vector<Identifier>> keys;
  bool within_watermark = false;
};

/// What `function` makes of each group of its inputs' rows. With no keys, rows are grouped in any
/// way that suits the engine.
struct MapGroups {
  struct Side {
    RelationPtr input;
    std::vector<ExprPtr> keys;
  };
  std::vector<Side> sides;
  std::shared_ptr<const HostFunction> function;
  bool is_grouped = false;
};

/// What a Shaped step may ask about its inputs.
class InputShapes {
 public:
  virtual ~InputShapes() = default;

  /// Stands for that input. The query may use it once.
  [[nodiscard]] virtual RelationPtr Input(std::size_t input) const = 0;
  [[nodiscard]] virtual Schema Columns(std::size_t input) const = 0;
  /// The position among the first input's columns of the one that `name` is, if it is one.
  [[nodiscard]] virtual std::optional<std::size_t> Find(const Expr& name) const = 0;
  /// The columns of a query of the inputs. That does not count as a use.
  [[nodiscard]] virtual Schema Describe(const RelationPtr& query) const = 0;
};

/// A step that can be spelt once the columns of its inputs are known.
struct Shaped {
  std::vector<RelationPtr> inputs;
  std::vector<ExprPtr> exprs;  ///< The user's, which the spelling uses.
  std::function<RelationPtr(const InputShapes&)> spell;
  /// Its columns count as those of the first input, by position, though their values may differ.
  bool keeps_columns = false;
};

/// From InputShapes::Input.
struct ShapedInput {
  std::size_t number = 0;
};

struct Relation {
  std::variant<TableRef, TableFunction, Values, Aliased, Join, LateralView, Watermarked, Sample,
               Pivot, Unpivot, Select, SetOperation, Ordered, With, LocalRows, Deduplicate,
               MapGroups, Shaped, ShapedInput>
      node;
  Location location;
  FrameId frame = 0;
};

}  // namespace weir::sql
