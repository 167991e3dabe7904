#pragma once

// What AUTO CDC flows say about their target, and the columns of the events that it keeps.

#include <optional>
#include <string>
#include <vector>

#include "flows/table_plan.h"

namespace weir::flows::cdc {

inline constexpr const char* kStartColumn = "__START_AT";
inline constexpr const char* kEndColumn = "__END_AT";

// Beside the target's columns, an event has these.
inline constexpr const char* kSequenceColumn = "_weir_sequence";
inline constexpr const char* kActionColumn = "_weir_action";
/// When the target took the event, in microseconds.
inline constexpr const char* kTakenColumn = "_weir_taken";
/// The columns, in lower case, in which this event's NULL keeps the earlier value. With
/// kAllOtherColumns among them, those in which it does not.
inline constexpr const char* kKeepsColumn = "_weir_keeps";
/// Stands for columns that other flows give too, and for those that are yet to come.
inline constexpr const char* kAllOtherColumns = "";

/// The values of kActionColumn. Of two events that tie, the higher wins.
inline constexpr int kUpsert = 0;
inline constexpr int kDelete = 1;
inline constexpr int kTruncate = 2;

/// Null for a flow that is not AUTO CDC.
const sql::CdcTarget* TargetOf(const pipeline::Flow& flow);

/// The target's state once `flows` have run; nothing if they are not AUTO CDC. Throws if they
/// disagree with each other or with `schema`, and kNeedsFullRefresh if with the state `before`.
std::optional<CdcState> Define(const pipeline::Dataset& dataset, const std::vector<FlowPlan>& flows,
                               const Schema& schema, const TableState& before);

/// The names in `selection`, or those of `schema` that it does not except, in the schema's order.
/// Throws kUnknownColumn, saying that `owner` lacks the column.
std::vector<std::string> Select(const sql::ColumnSelection& selection, const Schema& schema,
                                const std::string& owner);

/// The columns of a target, by their part in its events.
struct Columns {
  Schema keys;
  Schema values;              ///< All else that events give.
  std::vector<bool> tracked;  ///< For each value: whether a change in it opens a version.
  int scd_type = 1;
  DataType sequence;

  /// The keys, the values, and the event's own columns.
  [[nodiscard]] Schema EventSchema() const;
};

Columns ColumnsOf(const pipeline::Dataset& dataset, const Schema& schema, const CdcState& state);

/// `rows` with their keys as `dataset` gives them back: Delta stores an empty partition value as
/// NULL.
plan::PlanPtr WithKeysAsStored(const plan::PlanPtr& rows, const pipeline::Dataset& dataset,
                               const Columns& columns);

/// The columns `selected` of `source`, then kStartColumn and kEndColumn for type 2; and then,
/// hidden, the origin, the event's own columns and the source's other columns. Requires that
/// `source` has an origin. This is the form of FlowQuery::rows for both kinds of flow.
plan::PlanPtr AsEvents(const plan::PlanPtr& source, const std::vector<std::string>& selected,
                       const sql::CdcTarget& target, const plan::ExprPtr& sequence,
                       const plan::ExprPtr& action, const std::vector<std::string>& keeps);

}  // namespace weir::flows::cdc
