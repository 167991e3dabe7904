#pragma once

#include <string_view>

namespace weir {

/// The stable name of a kind of failure. Tests and scripts match it; the wording may change.
struct ErrorCode {
  std::string_view name;
};

namespace codes {

// Any module.
inline constexpr ErrorCode kCancelled{"CANCELLED"};
inline constexpr ErrorCode kInternal{"INTERNAL"};
inline constexpr ErrorCode kLimitExceeded{"LIMIT_EXCEEDED"};
inline constexpr ErrorCode kUnsupported{"UNSUPPORTED"};

// Storage.
inline constexpr ErrorCode kCommitOutcomeUnknown{"COMMIT_OUTCOME_UNKNOWN"};
inline constexpr ErrorCode kIo{"IO"};
inline constexpr ErrorCode kPathNotFound{"PATH_NOT_FOUND"};

// Landed files.
inline constexpr ErrorCode kInvalidOption{"INVALID_OPTION"};
inline constexpr ErrorCode kMalformedFile{"MALFORMED_FILE"};

// SQL text.
inline constexpr ErrorCode kInvalidDatePattern{"INVALID_DATE_PATTERN"};
inline constexpr ErrorCode kSyntax{"SYNTAX"};
inline constexpr ErrorCode kUnknownParameter{"UNKNOWN_PARAMETER"};

// Names and query structure.
inline constexpr ErrorCode kAmbiguousName{"AMBIGUOUS_NAME"};
inline constexpr ErrorCode kInvalidQuery{"INVALID_QUERY"};
inline constexpr ErrorCode kUngroupedColumn{"UNGROUPED_COLUMN"};
inline constexpr ErrorCode kUnknownColumn{"UNKNOWN_COLUMN"};
inline constexpr ErrorCode kUnknownTable{"UNKNOWN_TABLE"};

// Functions and types.
inline constexpr ErrorCode kTypeMismatch{"TYPE_MISMATCH"};
inline constexpr ErrorCode kUnknownFunction{"UNKNOWN_FUNCTION"};

// Execution.
inline constexpr ErrorCode kArithmeticOverflow{"ARITHMETIC_OVERFLOW"};
inline constexpr ErrorCode kDiskFull{"DISK_FULL"};
inline constexpr ErrorCode kInvalidValue{"INVALID_VALUE"};
inline constexpr ErrorCode kOutOfMemory{"OUT_OF_MEMORY"};
inline constexpr ErrorCode kSubqueryTooManyRows{"SUBQUERY_TOO_MANY_ROWS"};

// Delta tables.
inline constexpr ErrorCode kAppendOnly{"APPEND_ONLY"};
inline constexpr ErrorCode kChangeFeedOff{"CHANGE_FEED_OFF"};
inline constexpr ErrorCode kCorruptTable{"CORRUPT_TABLE"};
inline constexpr ErrorCode kHistoryUnavailable{"HISTORY_UNAVAILABLE"};
inline constexpr ErrorCode kInvalidTable{"INVALID_TABLE"};
inline constexpr ErrorCode kSourceReplaced{"SOURCE_REPLACED"};
inline constexpr ErrorCode kSourceRowsChanged{"SOURCE_ROWS_CHANGED"};
inline constexpr ErrorCode kSourceSchemaChanged{"SOURCE_SCHEMA_CHANGED"};

// Warehouses, projects and updates.
inline constexpr ErrorCode kExpectationFailed{"EXPECTATION_FAILED"};

}  // namespace codes
}  // namespace weir
