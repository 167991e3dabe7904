#include "connectors/odbc/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>

#include "base/cancel.h"
#include "base/secrets.h"
#include "base/text.h"
#include "connectors/odbc/link.h"

namespace weir::connectors::odbc {
namespace {

/// Work that runs on a thread of its own, and hands over one block at a time.
class Errand {
 public:
  using Work = std::function<void(const BlockTaker&)>;

  static std::shared_ptr<Errand> Start(Work work) {
    auto errand = std::make_shared<Errand>();
    std::thread([errand, work = std::move(work)]() mutable {
      std::exception_ptr error;
      try {
        work([&](Block block) { return errand->Give(std::move(block)); });
      } catch (...) {
        error = std::current_exception();
      }
      work = nullptr;  // What it holds is let go before the caller moves on.
      const std::scoped_lock lock(errand->mutex_);
      errand->error_ = std::move(error);
      errand->is_done_ = true;
      errand->changed_.notify_all();
    }).detach();
    return errand;
  }

  /// Nothing once the work is done. Throws what the work threw, kCancelled, or CallFailed.
  std::optional<Block> Next(Micros timeout) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(timeout);
    std::unique_lock lock(mutex_);
    do {
      ThrowIfCancelled();
      if (timeout > 0 && std::chrono::steady_clock::now() > deadline) {
        const std::string seconds = Count(timeout / kMicrosPerSecond, "second");
        throw CallFailed({{{"HYT00", 0, "there was no answer for " + seconds}}});
      }
    } while (!changed_.wait_for(lock, kGlance, [&] { return block_ || is_done_; }));
    changed_.notify_all();
    if (!block_ && error_) std::rethrow_exception(error_);
    return std::exchange(block_, std::nullopt);
  }

  /// Unless the work is done, interrupts it and gives it a moment to end. False if it was done.
  bool Abandon(std::shared_ptr<Link> link) {
    std::unique_lock lock(mutex_);
    if (is_done_) return false;
    is_abandoned_ = true;
    changed_.notify_all();
    std::thread([link = std::move(link)] { link->Interrupt(); }).detach();
    changed_.wait_for(lock, kGrace, [&] { return is_done_; });
    return true;
  }

 private:
  static constexpr std::chrono::milliseconds kGlance{50};
  static constexpr std::chrono::milliseconds kGrace{500};

  bool Give(Block block) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !block_ || is_abandoned_; });
    block_ = std::move(block);
    changed_.notify_all();
    return !is_abandoned_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Block> block_;
  std::exception_ptr error_;
  bool is_done_ = false;
  bool is_abandoned_ = false;
};

void GiveRows(const Block& block, const std::function<void(Row)>& take) {
  std::vector<formats::Cell> row(block.columns);
  const char* at = block.bytes.data();
  for (auto size = block.sizes.begin(); size != block.sizes.end();) {
    for (formats::Cell& cell : row) {
      cell = {};
      if (*size != Block::kNull) cell = formats::Cell::Text({std::exchange(at, at + *size), *size});
      ++size;
    }
    take(row);
  }
}

}  // namespace

std::string ConnectionString(const Attributes& attributes) {
  std::string text;
  for (const auto& [key, value] : attributes) {
    Require(value.find('\0') == std::string::npos, "a connection's setting has no NUL");
    // Some drivers take braces only where they are needed.
    const bool is_plain = value.find_first_of("[]{}(),;?*=!@ \t\r\n") == std::string::npos;
    text += key + (is_plain ? "=" : "={");
    for (const char letter : value) text.append(letter == '}' ? 2 : 1, letter);
    text += is_plain ? ";" : "};";
  }
  return text;
}

bool Failure::HasState(std::string_view prefix) const {
  return std::ranges::any_of(records, [&](const auto& it) { return it.state.starts_with(prefix); });
}

bool Failure::HasNative(std::initializer_list<int> numbers) const {
  return std::ranges::find_first_of(records, numbers, {}, &Diagnostic::native) != records.end();
}

bool Failure::MayPass() const {
  if (HasState("28") || HasState("08004")) return false;
  return std::ranges::any_of(std::array{"08", "40", "53", "57", "HYT", "HY001", "HY008"},
                             [&](const char* prefix) { return HasState(prefix); });
}

std::string Failure::ToString() const {
  std::vector<std::string> messages;
  for (const Diagnostic& record : records) {
    std::string_view text = Trim(record.message);
    // Each layer that passes a message on puts its name before it.
    while (text.starts_with('[') && text.find(']') != std::string_view::npos)
      text.remove_prefix(text.find(']') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
    std::string message = Printable(Redact(std::string(text)), 500);
    if (record.native != 0) message += fmt::format(" ({})", record.native);
    if (std::ranges::count(messages, message) == 0) messages.push_back(std::move(message));
  }
  return Join(messages, "; ");
}

Session::Session(SessionOptions options)
    : options_(std::move(options)), link_(std::make_shared<Link>()) {
  const auto errand = Errand::Start(
      [link = link_, text = std::move(options_.connection_string),
       held = std::move(options_.held_to_connect),
       timeout = options_.connect_timeout](const BlockTaker&) { link->Connect(text, timeout); });
  try {
    errand->Next(options_.connect_timeout);
  } catch (const CallFailed& failed) {
    Fail({.records = failed.failure.records, .is_connecting = true});
  }
}

void Session::Stream(const Query& query, const std::function<void(Row)>& take) {
  Require(is_usable(), "a session is not used after a query was abandoned");
  const auto errand =
      Errand::Start([link = link_, query](const BlockTaker& give) { link->Execute(query, give); });
  try {
    while (const std::optional<Block> block = errand->Next(options_.timeout))
      GiveRows(*block, take);
  } catch (const CallFailed& failed) {
    if (errand->Abandon(link_)) link_.reset();
    Fail(failed.failure);
  } catch (...) {
    if (errand->Abandon(link_)) link_.reset();
    throw;
  }
}

std::vector<Record> Session::All(const Query& query) {
  std::vector<Record> records;
  Stream(query, [&](Row row) {
    Record& record = records.emplace_back(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].kind == formats::Cell::Kind::kText) record[i] = row[i].text;
    }
  });
  return records;
}

void Session::Run(std::string statement) {
  Stream({std::move(statement)}, [](Row) {});
}

void Session::Fail(const Failure& failure) const {
  if (options_.explain) throw options_.explain(failure);
  throw Error(failure.MayPass() ? codes::kSourceUnavailable : codes::kSourceRefused,
              {.cause = "the database said: " + failure.ToString(),
               .remedy = "check the connection's settings, and the server's log"});
}

}  // namespace weir::connectors::odbc
