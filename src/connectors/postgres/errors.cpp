#include "connectors/postgres/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/secrets.h"
#include "base/text.h"

namespace weir::connectors::postgres {
namespace {

constexpr std::size_t kStateLength = 5;

bool MayPass(std::string_view state) {
  if (state == "53400") return false;  // A configured limit, such as that of slots.
  const std::string_view group = state.substr(0, 2);
  return state.empty() || group == "08" || group == "40" || group == "53" || group == "57" ||
         group == "58" || state == states::kLocked || state == states::kInUse;
}

std::string FirstLineOf(std::string_view message) {
  std::string line(Trim(message.substr(0, message.find('\n'))));
  if (line.ends_with('.')) line.pop_back();
  return Printable(Redact(line), 300);
}

std::string TestAdvice(const Settings& settings) {
  return fmt::format("`weir connection test {}` checks what is needed",
                     Printable(settings.connection));
}

std::string ServerRemedy(const Settings& settings, std::string_view state) {
  if (state == states::kLocked)
    return "run again when the session that holds the lock has finished";
  return MayPass(state) ? "run again when the server is ready" : TestAdvice(settings);
}

}  // namespace

ServerError::ServerError(const Settings& settings, std::string_view state, std::string_view message)
    : Error(MayPass(state) ? codes::kSourceUnavailable : codes::kSourceRefused,
            {.cause = fmt::format("{} PostgreSQL at {}: {}",
                                  state.empty() ? "lost the connection to" : "an error from",
                                  settings.address, FirstLineOf(message)),
             .remedy = ServerRemedy(settings, state)}),
      state_(state) {}

Error ConnectError(const Settings& settings, std::string_view message) {
  constexpr std::string_view kFailed = "failed: ";
  constexpr std::string_view kSeverityEnd = ":  ";
  // Each address, with TLS and without, has its lines. The server's own word says most.
  std::string_view state;
  const std::size_t severity = message.find(kSeverityEnd);
  const std::size_t start = severity + kSeverityEnd.size();
  if (severity != std::string_view::npos && message.substr(start).find(": ") == kStateLength) {
    state = message.substr(start, kStateLength);
    message.remove_prefix(start + kStateLength + 2);
  } else if (const std::size_t failed = message.find(kFailed); failed < message.find('\n')) {
    message.remove_prefix(failed + kFailed.size());
  }
  const std::string line = FirstLineOf(message);
  const auto says = [&](const char* words) { return line.find(words) != std::string::npos; };

  ErrorCode code = codes::kSourceRefused;
  std::string remedy = "check the connection's `user` and `password`, and the server's pg_hba.conf";
  if (state == "3D000") {
    remedy = "check the connection's `database`";
  } else if (says("walsender") || says("WAL sender")) {
    remedy = "give the user the attribute REPLICATION";
  } else if (state == states::kNoPrivilege) {
    remedy = "grant the user CONNECT on the database";
  } else if (state.empty() && (says("certificate") || says("support SSL") || says("key file"))) {
    remedy = "check the connection's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`";
  } else if (MayPass(state) && !says("password")) {
    code = codes::kSourceUnavailable;
    remedy = state.empty() ? "check the connection's `host` and `port`, and that the server runs"
                           : "run again when the server is ready";
  }
  return {code,
          {.cause = fmt::format("cannot connect to PostgreSQL at {}: {}", settings.address, line),
           .remedy = remedy}};
}

Error Refusal(const Finding& finding, const Location& location) {
  const bool is_sql =
      std::ranges::all_of(finding.fixes, [](const std::string& fix) { return fix.ends_with(';'); });
  return {codes::kSourceRefused,
          location,
          {.cause = finding.text,
           .remedy = (is_sql ? "run at the source: " : "") + Join(finding.fixes, " ")}};
}

Finding Fault(std::string text, std::vector<std::string> fixes) {
  return {Finding::Level::kFault, std::move(text), std::move(fixes)};
}

}  // namespace weir::connectors::postgres
