#include "plan/resolve/event_time.h"

namespace weir::plan::resolve {

Relation WithWatermark(Resolver& /*resolver*/, const Environment& /*environment*/,
                       Relation relation, const std::optional<sql::Watermark>& watermark) {
  if (!watermark) return relation;
  throw Error(codes::kUnsupported, watermark->time->location,
              {.cause = "WATERMARK is not supported",
               .remedy = "read the stream without it, and aggregate in a materialized view"});
}

std::unique_ptr<WindowedSelect> ExpandTimeWindows(Resolver& /*resolver*/,
                                                  const Environment& /*environment*/,
                                                  const Relation& /*input*/,
                                                  const sql::Select& /*select*/,
                                                  const sql::Ordered& /*ordered*/) {
  return nullptr;
}

}  // namespace weir::plan::resolve
