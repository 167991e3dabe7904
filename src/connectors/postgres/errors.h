#pragma once

// What libpq and the server report, as weir's errors.

#include <string>
#include <string_view>

#include "connectors/postgres/settings.h"

namespace weir::connectors::postgres {

/// The values of SQLSTATE that callers act on.
namespace states {
inline constexpr std::string_view kNoPrivilege = "42501";
inline constexpr std::string_view kUndefinedObject = "42704";
inline constexpr std::string_view kUndefinedTable = "42P01";
inline constexpr std::string_view kInUse = "55006";
inline constexpr std::string_view kLocked = "55P03";
}  // namespace states

/// kSourceUnavailable if it may pass, and else kSourceRefused.
class ServerError : public Error {
 public:
  /// `state` is empty if the connection broke.
  ServerError(const Settings& settings, std::string_view state, std::string_view message);

  [[nodiscard]] bool Has(std::string_view state) const { return state_ == state; }

 private:
  std::string state_;
};

/// From libpq's verbose `message`, which alone has the SQLSTATE of a failed sign-in.
Error ConnectError(const Settings& settings, std::string_view message);

/// A fault of `weir connection test` as the error of an update.
Error Refusal(const Finding& finding, const Location& location = {});

Finding Fault(std::string text, std::vector<std::string> fixes);

}  // namespace weir::connectors::postgres
