// The calls of plan/event_time.h, and the arithmetic of windows, which no time zone affects.

#include "plan/event_time.h"

#include "base/time.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

std::string RenderWindowBounds(Rendering& call) {
  return MakeStruct({call.arg(1).text, call.arg(2).text}, call.type());
}

Micros AddToWindowTime(Micros time, Micros length) {
  Micros sum = 0;
  if (!__builtin_add_overflow(time, length, &sum)) return sum;
  throw Error(codes::kArithmeticOverflow,
              {.cause = "a time window is beyond the range of TIMESTAMP",
               .remedy = "leave such times out with WHERE"});
}

/// The start of the window that is `back` slides before the last one to hold `time`.
Micros StartOfWindow(Micros time, Micros slide, Micros offset, std::int64_t back) {
  return AddToWindowTime(time, -FloorMod(AddToWindowTime(time, -offset), slide) - (back * slide));
}

std::string RenderWindowTime(Rendering& call) {
  const Sql end = call.AsSql(CastTo(FieldOf(call.arg(0), 1), call.type()), call.type());
  return call.Native(RowWise([](Micros time) { return AddToWindowTime(time, -1); }), {end},
                     call.type());
}

}  // namespace

std::vector<Function> EventTimeFunctions() {
  return {
      {plan::kWatermarkCall, Template("$0")},
      {plan::kHasTimeCall, Template("$0 IS NOT NULL")},
      {plan::kTimeWindowCall, RenderWindowBounds},
      {plan::kSessionCall, RenderWindowBounds},
      {plan::kMergedSessionCall, RenderWindowBounds},
      {"window-start", Native(RowWise(StartOfWindow))},
      {"window-end", Native(RowWise(AddToWindowTime))},
      {"window_time", RenderWindowTime},
  };
}

}  // namespace weir::engine::duck::functions
