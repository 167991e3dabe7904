#include "plan/functions/zones.h"

#include <fmt/format.h>

namespace weir::plan::functions {

void ReadClocks(Binding& call, std::size_t index) {
  if (!call.session().settings.IsUtc() && call.type(index).Is(kTimestamp)) {
    call.CastArg(index, kTimestampNtz);
  }
}

void AddZone(Binding& call) {
  const Settings& settings = call.session().settings;
  if (!settings.IsUtc()) call.args().push_back(StringLiteral(settings.time_zone));
}

ExprPtr SameMicros(const ExprPtr& time, TypeKind kind, const Location& location) {
  return time->type.Is(kind) ? time : MakeExpr(Cast{.operand = time}, kind, location);
}

void CheckDistanceInZone(const DataType& key, const Expr& distance, const Location& location) {
  const Settings& settings = CurrentSession().settings;
  if (settings.IsUtc() || !key.Is(kTimestamp)) return;
  if (distance.type.Is(kDayTimeInterval)) {
    const bool has_days = std::get<Literal>(distance.node).value.AsInt() / kMicrosPerDay != 0;
    if (!has_days || SessionZone().IsFixed()) return;
  }
  throw Error(
      codes::kUnsupported, location,
      {.cause = fmt::format("a RANGE of days or months over a TIMESTAMP is not supported in "
                            "the time zone {}",
                            settings.time_zone),
       .remedy = "order by CAST(... AS TIMESTAMP_NTZ) to go by the clocks, or by "
                 "unix_seconds(...) to go by the time that passes"});
}

}  // namespace weir::plan::functions
