#include "flows/ingest/spool.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/cancel.h"
#include "base/ids.h"

namespace weir::flows::ingest {
namespace {

constexpr std::array kSpooledNumbers = {"time", "change", "keeps"};

Schema SpooledSchema(const std::vector<connectors::SourceColumn>& columns) {
  Schema schema;
  for (const char* name : kSpooledNumbers) schema.push_back({name, TypeKind::kLong});
  for (const connectors::SourceColumn& column : columns)
    schema.push_back({"c" + Sha256Hex(column.id).substr(0, 16), column.type});
  schema.push_back({"rescued", TypeKind::kString});
  return schema;
}

}  // namespace

static_assert(kSpooledUpsert == static_cast<int>(connectors::Change::kUpsert) &&
              kSpooledMove == static_cast<int>(connectors::Change::kMove) &&
              kSpooledTruncate == static_cast<int>(connectors::Change::kTruncate));

std::string IsUpsert() { return fmt::format("change IN ({}, {})", kSpooledUpsert, kSpooledMoveIn); }

Spool::Spool(engine::Engine& engine, std::vector<connectors::SourceColumn> columns, Options options)
    : engine_(engine),
      columns_(std::move(columns)),
      options_(std::move(options)),
      spooled_{.clock = options_.clock.value_or(0)} {}

void Spool::Add(connectors::Change change, std::span<const connectors::Cell> cells, Micros time) {
  constexpr std::int64_t kRowsBetweenChecks = 1024;
  if (++spooled_.rows % kRowsBetweenChecks == 0) ThrowIfCancelled();
  if (options_.on_row) options_.on_row();
  if (!held_) {
    Schema schema;
    for (const auto& column : columns_) schema.push_back({column.name, column.type});
    held_ = std::make_shared<formats::PackedRows>(kSpooledNumbers.size(), std::move(schema));
  }
  const bool moves_in = std::exchange(follows_move_, change == connectors::Change::kMove);
  spooled_.has_moves = spooled_.has_moves || moves_in;
  Micros& clock = spooled_.clock;
  if (options_.clock)
    clock = moves_in ? clock + 1 : std::max(clock + 1, time == 0 ? options_.now : time);
  std::vector<connectors::Cell> nulls;
  if (change == connectors::Change::kTruncate) {
    spooled_.truncates.push_back(clock);
    nulls.resize(columns_.size());
    cells = nulls;
  }
  std::vector<std::size_t> left_out;
  for (std::size_t i = 0; change == connectors::Change::kUpsert && i < cells.size(); ++i) {
    if (cells[i].kind == connectors::Cell::Kind::kUnchanged) left_out.push_back(i);
  }
  auto& sets = spooled_.unchanged;
  const std::int64_t keeps =
      left_out.empty() ? 0 : sets.try_emplace(std::move(left_out), sets.size() + 1).first->second;
  const std::int64_t kind = moves_in ? kSpooledMoveIn : static_cast<int>(change);
  held_->Add(std::array{clock, kind, keeps}, cells);
  if (held_->bytes() >= options_.most_bytes) Flush();
}

void Spool::Flush(std::function<void(const Files&)> then) {
  if (writing_.valid()) writing_.get();
  if (!held_ && !then) return;
  auto write = [this, rows = std::move(held_), then = std::move(then)]() mutable {
    if (rows) {
      const Schema schema = SpooledSchema(columns_);
      const std::string folder =
          options_.folder.empty() ? engine_.ScratchFolder() : options_.folder;
      const engine::WriteResult result = engine_.Write(
          {.plan = plan::MakePlan(plan::Packed{std::move(rows)}, {}, plan::NewColumns(schema)),
           .layout = {.folder = folder, .name_prefix = NewUuid(), .schema = schema}});
      for (const engine::WrittenFile& file : result.files)
        spooled_.files.push_back({.path = file.path, .size = file.size, .rows = file.rows});
    }
    if (then) then(spooled_.files);
  };
  writing_ = std::async(std::launch::async, std::move(write));
}

const Spooled& Spool::Finish() {
  Flush();
  if (writing_.valid()) writing_.get();
  return spooled_;
}

plan::PlanPtr ScanSpooled(const Spool::Files& files,
                          const std::vector<connectors::SourceColumn>& columns) {
  plan::Plan scan = *engine::ScanWritten(files, SpooledSchema(columns));
  for (std::size_t i = 0; i < columns.size(); ++i)
    scan.output[kSpooledNumbers.size() + i].name = fmt::format("c{}", i);
  return std::make_shared<const plan::Plan>(std::move(scan));
}

}  // namespace weir::flows::ingest
