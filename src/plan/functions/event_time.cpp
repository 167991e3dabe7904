// The functions of event time. resolve/event_time.cpp expands window() and session_window().

#include <fmt/format.h>

#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

bool IsTimeWindow(const DataType& type) {
  if (!type.Is(kStruct) || type.fields().size() != 2) return false;
  const Schema& fields = type.fields();
  return fields[0].name == "start" && fields[1].name == "end" && fields[0].type.IsTimestamp() &&
         fields[0].type == fields[1].type;
}

ExprPtr RefuseMisplacedWindow(Binding& call) {
  call.Fail(codes::kInvalidQuery, fmt::format("{}() cannot be used here", call.name()),
            "put it in a select list or in GROUP BY, outside any lambda");
}

ExprPtr ResolveWindowTime(Binding& call) {
  call.ExpectCount(1, 1);
  if (!IsTimeWindow(call.type(0))) call.Mismatch(0, "the result of window() or session_window()");
  return call.Result(call.type(0).fields()[1].type);
}

/// The time by which a row is put in a window.
ExprPtr ResolveTimeToWindow(Binding& call) {
  const DataType type = call.type(0);
  if (IsTimeWindow(type)) return call.Rewrite("window_time", call.args());
  if (type.Is(kString) || type.Is(kDate) || type.Is(kNull)) call.CastArg(0, kTimestamp);
  if (call.type(0).IsTimestamp()) return call.arg(0);
  call.Fail(codes::kTypeMismatch,
            fmt::format("a time window needs a TIMESTAMP, not {}", TypeName(type)),
            "convert it, as with timestamp_seconds() or CAST");
}

}  // namespace

std::vector<Function> EventTimeFunctions() {
  return {
      {"window", RefuseMisplacedWindow},
      {"session_window", RefuseMisplacedWindow},
      {"window_time", ResolveWindowTime},
      {"time-to-window", ResolveTimeToWindow},
  };
}

}  // namespace weir::plan::functions
