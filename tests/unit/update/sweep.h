#pragma once

// Meets a fault at one storage call of a command after another. By default it takes a seeded
// selection of the calls; WEIR_SWEEP=all takes every one, and WEIR_SWEEP=n another selection.

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "delta/log.h"
#include "update/attempt.h"
#include "update/test_pipeline.h"

namespace weir::update {

struct SweptCommand {
  /// Returns whether it succeeded, or throws.
  std::function<bool()> run;
  // What the sweep's query gives:
  std::string before;
  std::string after;
  std::string after_next_file;  ///< Once an ordinary update has followed.
};

class Sweep {
 public:
  /// `query` gives one row that sums up all tables. `next_file` is the text of a file to land.
  Sweep(TestPipeline& pipeline, std::string query, std::string next_file)
      : pipeline_(pipeline),
        warehouse_(pipeline.workspace().warehouse()),
        query_(std::move(query)),
        next_file_(std::move(next_file)) {}

  /// From the warehouse as it is now. A crash also loses what was not synced.
  void Run(const SweptCommand& command,
           const std::vector<test::Fault>& faults = {test::Fault::kCrash, test::Fault::kFailBefore,
                                                     test::Fault::kLoseReply}) {
    ASSERT_EQ(Seen(), command.before);
    pipeline_.SaveWarehouse();
    pipeline_.storage().Reset();
    ASSERT_TRUE(command.run());
    const int calls = pipeline_.storage().calls();

    for (const test::Fault fault : faults) {
      int fired = 0;
      for (const int call : Choose(calls, fault)) {
        SCOPED_TRACE(fmt::format("fault {} at storage call {} of {}, with WEIR_SWEEP={}",
                                 static_cast<int>(fault), call, calls, setting_));
        ASSERT_NO_THROW(fired += Meet(command, fault, call) ? 1 : 0);
        if (testing::Test::HasFailure()) return;
      }
      ASSERT_GT(fired, 0) << "the fault never fired";
    }
  }

 private:
  static std::string Setting() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment.
    const char* setting = std::getenv("WEIR_SWEEP");
    return setting == nullptr ? "1" : setting;
  }

  /// One call from each stretch. After the last, only the power can fail.
  [[nodiscard]] std::vector<int> Choose(int calls, test::Fault fault) {
    const bool crashes = fault == test::Fault::kCrash;
    const int usual = crashes ? 12 : 4;
    const int stretches = setting_ == "all" ? calls : std::min(calls, usual);
    std::vector<int> chosen;
    if (crashes) chosen.push_back(2 * calls);
    for (int i = 0; i < stretches; ++i) {
      const int first = i * calls / stretches;
      const int length = ((i + 1) * calls / stretches) - first;
      chosen.push_back(first + static_cast<int>(random_() % static_cast<unsigned>(length)));
    }
    return chosen;
  }

  /// Returns whether the fault fired.
  bool Meet(const SweptCommand& command, test::Fault fault, int call) {
    test::FaultyStorage& storage = pipeline_.storage();
    pipeline_.RestoreWarehouse();
    storage.unsynced().Watch(warehouse_.root());
    storage.Arm(call, fault);
    bool succeeded = false;
    Attempt([&] { succeeded = command.run(); });
    const bool fired = storage.fired();
    storage.Reset();
    if (fault == test::Fault::kCrash) storage.unsynced().LosePower(random_);

    const std::string seen = Seen();
    EXPECT_THAT(seen, testing::AnyOf(command.after, succeeded ? command.after : command.before));
    ExpectLogs(/*may_lag=*/true);
    if (seen == command.before) {
      EXPECT_TRUE(command.run());
      EXPECT_EQ(Seen(), command.after);
    }

    pipeline_.Write("landing/next.json", next_file_);
    pipeline_.RunOk();
    storage.Remove(pipeline_.workspace().project().folder + "/landing/next.json");
    EXPECT_EQ(Seen(), command.after_next_file);
    ExpectLogs(/*may_lag=*/false);
    return fired;
  }

  [[nodiscard]] std::string Seen() const { return pipeline_.Query(query_).at(0); }

  /// A reader by path never sees more than was released, and finds its files whole.
  void ExpectLogs(bool may_lag) const {
    for (const auto& [name, entry] : warehouse_.Latest().tables) {
      for (const auto& [part, released] : entry.parts) {
        const std::string root = warehouse_.PartFolder(name, part);
        const delta::Version logged = delta::LatestVersion(warehouse_.io(), root);
        EXPECT_LE(logged, released.version) << root;
        EXPECT_GE(logged, released.version - (may_lag ? 1 : 0)) << root;
        for (const delta::DataFile& file : LoadSnapshot(warehouse_.io(), root, logged).files) {
          const auto found = warehouse_.storage().Stat(AbsolutePath(root, file));
          EXPECT_EQ(found.value_or(storage::FileInfo()).size, file.size) << file.path;
        }
      }
    }
  }

  TestPipeline& pipeline_;
  const warehouse::Warehouse& warehouse_;
  std::string query_;
  std::string next_file_;
  std::string setting_ = Setting();
  std::mt19937 random_{static_cast<unsigned>(ParseInteger(setting_).value_or(0))};
};

}  // namespace weir::update
