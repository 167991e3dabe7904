#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/blocks.h"
#include "formats/column_writer.h"
#include "formats/rescue.h"

namespace weir::formats {

/// Where rows go. A column that is absent or not wanted has Discard(); it is checked all the same,
/// so what is counted and what fails never depends on the columns that are wanted.
struct RowWriter {
  std::vector<ColumnWriter*> columns;  ///< One for each column of the spec's schema.
  ColumnWriter* corrupt = &Discard();
  ColumnWriter* rescued = &Discard();
};

/// Turns one thread's share of a queue's blocks into rows.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Writes up to `capacity` rows, all of one file, and returns how many. That may be none before
  /// the end. Throws what BlockQueue::Next does, and kMalformedRecord in Mode::kFailFast.
  std::size_t Read(const RowWriter& out, std::size_t capacity);

  [[nodiscard]] bool done() const { return done_; }
  /// The position in the queue's list of the file that the last rows came from.
  [[nodiscard]] std::size_t file() const { return block_.file; }
  /// What was met since the last call.
  Tally TakeTally();

 protected:
  RowReader(BlockQueue& queue, bool reject_rescued);

  virtual void StartBlock(Block& block) = 0;
  /// Moves to the block's next record and gives its text; null `data()` at the end of the block.
  virtual std::string_view NextRecord() = 0;
  /// Why the record has no values; empty if it has.
  [[nodiscard]] virtual std::string_view Fault() = 0;
  /// Sets `row` in every column, and calls Rescue for what does not fit. Gives a flaw that a
  /// permissive reader overlooks, or nothing.
  virtual std::string_view WriteValues(const std::vector<ColumnWriter*>& columns,
                                       std::size_t row) = 0;

  /// Whether a record that is malformed or has a flaw looks like only the start of one.
  [[nodiscard]] virtual bool IsUnfinished() const { return false; }

  /// Tells, once for a column, which option would let its type hold `text`.
  void Suggest(const Field& column, std::string_view text, std::string_view record);
  /// Keeps `json` for the row's rescued column.
  void Rescue(std::string_view column, std::string_view json);
  /// Whether fields that the schema lacks are rescued, and not ignored.
  [[nodiscard]] bool RescuesUnknown() const { return !spec().rescued_column.empty(); }
  void Remark(Notice::Level level, const std::string& what, std::string_view record);

  [[nodiscard]] const ReadSpec& spec() const { return queue_.spec(); }
  /// For each column: whether it is among the spec's inferred columns.
  [[nodiscard]] const std::vector<char>& inferred() const { return inferred_; }

 private:
  bool WriteRecord(std::string_view record, const RowWriter& out, std::size_t row);
  bool WriteMalformed(std::string_view record, std::string_view fault, const RowWriter& out,
                      std::size_t row);
  void WriteRescued(std::string_view record, ColumnWriter& out, std::size_t row);
  void RequireWhole(std::string_view record);
  std::string Misfit() const;
  std::int64_t LineOf(std::string_view record);

  BlockQueue& queue_;
  bool reject_rescued_;
  std::vector<char> inferred_;
  std::vector<ColumnWriter*> discarded_;

  BlockQueue::Cursor cursor_;
  Block block_;
  bool in_block_ = false;
  bool done_ = false;
  std::size_t counted_ = 0;  // How far into the block lines have been counted.
  std::int64_t line_ = 0;

  RescuedValues rescued_;  // Of the current record.
  Tally tally_;
  std::set<std::string> suggested_;
};

/// A reader for the queue's format. With `reject_rescued`, rescued values are among the rejects.
std::unique_ptr<RowReader> MakeRowReader(BlockQueue& queue, bool reject_rescued);
std::unique_ptr<RowReader> MakeCsvReader(BlockQueue& queue, bool reject_rescued);
std::unique_ptr<RowReader> MakeJsonReader(BlockQueue& queue, bool reject_rescued);
std::unique_ptr<RowReader> MakeWholeReader(BlockQueue& queue, bool reject_rescued);

/// Reads the files on this thread, keeps no row, and calls `take` for each record that gives none.
void ForEachReject(storage::Storage& storage, const ReadSpec& spec, std::vector<InputFile> files,
                   const std::function<void(const Reject&)>& take);

}  // namespace weir::formats
