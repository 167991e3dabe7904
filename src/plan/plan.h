#pragma once

// The typed plan: an immutable tree that any engine can run.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.h"
#include "plan/expr.h"

namespace weir::formats {
class PackedRows;
struct ReadSpec;
}  // namespace weir::formats

namespace weir::plan {

/// The Parquet column, absent from the Delta schema, that says which landed file a row came from.
/// A BIGINT that rises in order of arrival.
inline constexpr const char* kOriginColumn = "_weir_origin";

struct TableFile {
  std::string path;  ///< Absolute.
  std::int64_t size = 0;
  Row constants;  ///< Such as partition values.
  /// Positions of rows to leave out, rising. May be null.
  std::shared_ptr<const std::vector<std::int64_t>> deleted_rows;
  std::optional<std::int64_t> rows;  ///< Only to choose an order of joins; it may be wrong.
};

/// Where one output column of a TableScan comes from.
struct TableColumn {
  enum class Kind : std::uint8_t {
    kStored,
    kConstant,   ///< TableFile::constants[constant].
    kFileIndex,  ///< The file's position in the scan's list, as a BIGINT.
    kRowIndex,   ///< The row's position in its file, as a BIGINT.
  };
  Kind kind = Kind::kStored;
  /// The name in the files. Its type is the output's, but for the names of struct fields. What a
  /// file lacks reads as NULL, and a narrower type is widened.
  Field stored;
  std::size_t constant = 0;
};

/// Parquet files that are known to fit the schema: those of a Delta table, or our own scratch.
struct TableScan {
  std::string label;  ///< What is read, for fingerprints, lineage and messages.
  bool streaming = false;
  std::vector<TableFile> files;
  std::vector<TableColumn> columns;  ///< One for each output column.
};

struct LandedFile {
  std::string path;  ///< Absolute.
  std::int64_t size = 0;
  Micros modified = 0;
  std::int64_t origin = 0;
  Row partition_values;
};

/// Files from outside, read strictly. The output is the spec's schema, its corrupt-record column,
/// the partition columns, its rescued-data column, and then `_metadata` and kOriginColumn, hidden.
/// Fails if a file no longer has its listed size and time.
struct FileScan {
  std::string label;
  bool streaming = false;
  std::shared_ptr<const formats::ReadSpec> spec;
  Schema partition_columns;
  std::vector<LandedFile> files;
};

/// Rows held in memory; there may be many.
struct Rows {
  std::shared_ptr<const std::vector<Row>> rows;
};

/// Rows as a source gave them, for the engine in this process alone. The output is what
/// PackedRows::Unpack writes, and has no order.
struct Packed {
  std::shared_ptr<const formats::PackedRows> rows;
};

/// An inline table. One row of no columns is the input of a SELECT without FROM.
struct Values {
  std::vector<std::vector<ExprPtr>> rows;
};

struct Range {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;
};

/// One expression for each output column. A column that is passed on may keep its id.
struct Project {
  std::vector<ExprPtr> exprs;
};

struct Filter {
  ExprPtr condition;
};

/// The aggregate that tells grouping sets apart. Its arguments are positions among the keys, as INT
/// literals. Its value has a bit for each, the first one highest, set if the row's set lacks it.
inline constexpr const char* kGroupingFunction = "grouping_id";

/// The output is the keys and then the aggregates. A key that is a column may keep its id. With
/// grouping sets, no input gives no rows.
struct Aggregate {
  std::vector<ExprPtr> keys;
  std::vector<std::vector<std::size_t>> sets;  ///< Grouping sets; empty for plain grouping.
  std::vector<ExprPtr> aggregates;
};

/// The output is the input and then the functions.
struct Window {
  std::vector<ExprPtr> functions;
};

enum class JoinKind : std::uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };

/// The output is the left input and then, except for semi and anti joins, the right one.
struct Join {
  JoinKind kind = JoinKind::kInner;
  ExprPtr condition;     ///< May be null.
  bool lateral = false;  ///< The right input may use the left one's columns.
};

enum class SetKind : std::uint8_t { kUnion, kIntersect, kExcept };

/// Inputs are matched by position, and have the output's types.
struct SetOperation {
  SetKind kind = SetKind::kUnion;
  bool all = false;
};

/// One row for each value of the keys. The output is the input.
struct Distinct {
  /// Positions in the input. Without, it is SQL's DISTINCT, which on a stream is an aggregate.
  std::optional<std::vector<std::size_t>> keys;
  bool within_watermark = false;  ///< On a stream, a key is forgotten after the watermark's delay.
};

/// What a user's function makes of each group of rows. The input is the keys, a struct for each of
/// the function's inputs, and then any columns to carry: these tell groups apart as keys do. The
/// output is the function's columns, and then the carried ones.
struct MapGroups {
  std::shared_ptr<const HostFunction> function;
  std::size_t keys = 0;
  std::size_t sides = 1;
  bool is_grouped = false;  ///< Else the function must not care how the rows are divided.
};

struct Sort {
  std::vector<SortKey> keys;
};

struct Limit {
  std::optional<std::int64_t> count;
  std::int64_t offset = 0;
};

/// One row for each element of `rows`, an array of structs. The output is the input and then the
/// struct's fields. With `outer`, an empty or NULL array gives one row of NULLs.
struct Generate {
  ExprPtr rows;
  bool outer = false;
};

/// One use of a plan that may be used several times, as a CTE is, under new column ids. The input
/// gives the same rows to all its uses.
struct Reference {};

/// The rows of the first input, which are level 1, and then those that the second gives for each
/// level, until it gives none. Inputs are matched by position, and have the output's types. It
/// reads no column of an enclosing query, and no other Recursion's PreviousRows.
struct Recursion {
  std::int64_t id = 0;
  std::int64_t max_level = 0;  ///< A row of a deeper level is an error.
  /// Having this many rows is an error or, with `stops`, the end.
  std::optional<std::int64_t> max_rows;
  bool stops = false;
};

/// The rows of the level before, within the second input of the Recursion that has this id.
struct PreviousRows {
  std::int64_t recursion = 0;
};

struct Plan {
  std::variant<TableScan, FileScan, Rows, Values, Range, Project, Filter, Aggregate, Window, Join,
               SetOperation, Distinct, Sort, Limit, Generate, Reference, Recursion, PreviousRows,
               MapGroups, Packed>
      node;
  std::vector<PlanPtr> inputs;
  std::vector<Column> output;
  Location location;

  template <class Node>
  [[nodiscard]] const Node* As() const {
    return std::get_if<Node>(&node);
  }
};

PlanPtr MakePlan(decltype(Plan::node) node, std::vector<PlanPtr> inputs, std::vector<Column> output,
                 Location location = {});
PlanPtr MakeRows(const Schema& schema, std::vector<Row> rows);
PlanPtr MakeFilter(PlanPtr input, ExprPtr condition);
/// UNION ALL by position, named as the first input is. A single input is returned as it is.
PlanPtr MakeUnion(std::vector<PlanPtr> inputs);

/// The rows of `distinct`, a Distinct, as an Aggregate and whatever puts its columns in order.
PlanPtr AsGrouping(const Plan& distinct);

struct NamedExpr {
  std::string name;
  ExprPtr expr;
  bool hidden = false;
};
/// Gives every output column a new id.
PlanPtr MakeProject(PlanPtr input, const std::vector<NamedExpr>& columns);

std::vector<Column> NewColumns(const Schema& schema);
/// The names and types of the output columns that are not hidden.
Schema VisibleSchema(const Plan& plan);

/// The expressions that the node itself holds.
std::vector<ExprPtr> Expressions(const Plan& plan);
/// Calls `visit` once for each node, those of subqueries too, inputs first.
void ForEachNode(const PlanPtr& plan, const std::function<void(const Plan&)>& visit);

}  // namespace weir::plan
