#pragma once

// What a user's code gives the pipeline and asks of it, while that code runs.

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sql/statement.h"

namespace weir::sql {

/// A DataFrame, with what it needs of its session.
struct FrameQuery {
  RelationPtr query;
  Options settings;
  std::vector<CreateFunction> functions;
};

struct FrameSnapshot {
  FrameQuery rows;
  Literal version;
};

struct Answer {
  Schema columns;
  bool streams = false;
  std::vector<Row> rows;
};

/// `df.write`, or a Delta sink.
struct WriteTarget {
  enum class Mode : std::uint8_t { kCreate, kCreateIfAbsent, kAppend, kOverwrite };
  Mode mode = Mode::kCreate;
  std::string format = "delta";  ///< In lower case.
  std::optional<Name> table;
  std::string path;
  bool by_position = false;  ///< Of insertInto.
  std::vector<std::string> partition_by;
  Options options;
  Location location;
};

class Oracle {
 public:
  virtual ~Oracle() = default;

  /// Gives the rows too if they are wanted.
  virtual Answer Ask(const FrameQuery& query, bool wants_rows) = 0;

  /// Only the function of a sink may write.
  virtual void Write(const FrameQuery& /*query*/, const WriteTarget& target) {
    throw Error(codes::kUnsupported, target.location,
                {.cause = "only the function of a foreach_batch_sink can write",
                 .remedy = "return the DataFrame from a @dp.table, or send it to a sink"});
  }
};

class OracleOf final : public Oracle {
 public:
  using Function = std::function<Answer(const FrameQuery&, bool)>;
  explicit OracleOf(Function ask) : ask_(std::move(ask)) {}

  Answer Ask(const FrameQuery& query, bool wants_rows) override { return ask_(query, wants_rows); }

 private:
  Function ask_;
};

}  // namespace weir::sql
