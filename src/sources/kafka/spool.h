#pragma once

// Kafka's records as rows. They go through temporary files, so that memory is bounded, and so that
// a query which reads them twice sees the same ones whatever the broker deletes meanwhile.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/consumer.h"
#include "engine/engine.h"
#include "formats/packed_rows.h"

namespace weir::sources {

/// Spark's columns and no rows. A stream also has plan::kOriginColumn.
plan::PlanPtr EmptyKafkaScan(const std::string& label, bool stream, bool has_headers);

class Spool {
 public:
  /// `empty` is an EmptyKafkaScan.
  Spool(engine::Engine& engine, plan::PlanPtr empty, std::int64_t origin);

  void Add(const connectors::kafka::Record& record);
  /// The records since the last call, with the column ids of `empty`.
  plan::PlanPtr EndStep();
  /// Those of all steps that have ended.
  [[nodiscard]] plan::PlanPtr All() const { return ScanFrom(0); }

  /// How many records had a time that no TIMESTAMP holds, and so got NULL.
  [[nodiscard]] std::int64_t untimed() const { return untimed_; }

 private:
  void Write();
  [[nodiscard]] plan::PlanPtr ScanFrom(std::size_t first_file) const;

  engine::Engine& engine_;
  plan::PlanPtr empty_;
  std::int64_t origin_;
  std::shared_ptr<formats::PackedRows> rows_;
  std::vector<plan::TableFile> files_;
  std::size_t step_start_ = 0;
  std::int64_t untimed_ = 0;
  std::string headers_;
};

}  // namespace weir::sources
