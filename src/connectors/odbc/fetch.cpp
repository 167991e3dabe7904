// A result's values to text. Short columns are bound, and come many rows to a call. A result with a
// long column is read value by value, since drivers cannot mix the two ways freely.

#include <fmt/format.h>
#include <sql.h>
#include <sqlext.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <iterator>

#include "connectors/odbc/link.h"
#include "connectors/odbc/wide.h"

namespace weir::connectors::odbc {
namespace {

constexpr std::size_t kBlockBytes = 1 << 20;
constexpr std::size_t kMostBlockRows = 1024;
constexpr std::size_t kPieceBytes = 1 << 16;
constexpr SQLULEN kLongestBoundColumn = 8000;

struct ResultColumn {
  SQLSMALLINT type = SQL_C_WCHAR;
  std::size_t width = 0;  ///< Of its buffer, in bytes. 0: it is long.
  std::vector<char> values;
  std::vector<SQLLEN> sizes;

  /// The bytes with which the driver ends each value.
  [[nodiscard]] std::size_t Terminator() const {
    return type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : type == SQL_C_CHAR ? 1 : 0;
  }
};

ResultColumn DescribeResultColumn(SQLHSTMT statement, SQLUSMALLINT number) {
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  std::array<SQLWCHAR, 256> name{};  // Some drivers insist on giving it.
  Check(SQLDescribeColW(statement, number, name.data(), name.size(), nullptr, &type, &size, nullptr,
                        nullptr),
        SQL_HANDLE_STMT, statement);
  const bool is_short = size > 0 && size <= kLongestBoundColumn;
  switch (type) {
    case SQL_BIT:
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
      return {SQL_C_CHAR, 24};
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      return {SQL_C_CHAR, is_short ? size + 4 : 0};
    case SQL_REAL:
      return {SQL_C_FLOAT, sizeof(float)};
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return {SQL_C_DOUBLE, sizeof(double)};
    case SQL_BINARY:
    case SQL_VARBINARY:
      return {SQL_C_BINARY, is_short ? size : 0};
    case SQL_LONGVARBINARY:
      return {SQL_C_BINARY, 0};
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_WCHAR:
    case SQL_WVARCHAR:
      // Some databases count a surrogate pair as one character.
      return {SQL_C_WCHAR, is_short ? ((2 * size) + 1) * sizeof(SQLWCHAR) : 0};
    default:
      return {SQL_C_WCHAR, 0};
  }
}

template <class Floating>
void AppendFloating(std::string& out, std::string_view bytes) {
  Floating number = 0;
  std::memcpy(&number, bytes.data(), sizeof(number));
  if (std::isfinite(number)) {
    fmt::format_to(std::back_inserter(out), "{}", number);
  } else {
    out += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }
}

void AddValue(Block& block, SQLSMALLINT type, std::string_view bytes) {
  std::string& out = block.bytes;
  const std::size_t start = out.size();
  if (type == SQL_C_WCHAR) {
    AppendNarrow(out, bytes);
  } else if (type == SQL_C_FLOAT) {
    AppendFloating<float>(out, bytes);
  } else if (type == SQL_C_DOUBLE) {
    AppendFloating<double>(out, bytes);
  } else {
    out += bytes;
    // Microsoft's driver writes a half as .5.
    if (type == SQL_C_CHAR && (bytes.starts_with(".") || bytes.starts_with("-.")))
      out.insert(start + bytes.find('.'), 1, '0');
  }
  block.sizes.push_back(out.size() - start);
}

/// False at the end of the result.
bool FetchNext(SQLHSTMT statement) {
  const SQLRETURN result = SQLFetch(statement);
  if (result == SQL_NO_DATA) return false;
  Check(result, SQL_HANDLE_STMT, statement);
  return true;
}

void AddBoundValue(Block& block, const ResultColumn& column, std::size_t row) {
  const SQLLEN size = column.sizes[row];
  if (size == SQL_NULL_DATA) return block.sizes.push_back(Block::kNull);
  if (size < 0 || size + column.Terminator() > column.width)
    throw CallFailed({{{"22001", 0, "a value is longer than the driver said its column is"}}});
  AddValue(block, column.type,
           {column.values.data() + (row * column.width), static_cast<std::size_t>(size)});
}

bool FetchBound(SQLHSTMT statement, std::vector<ResultColumn>& columns, const BlockTaker& take) {
  const auto check = [&](SQLRETURN result) { Check(result, SQL_HANDLE_STMT, statement); };
  std::size_t row_bytes = 0;
  for (const ResultColumn& column : columns) row_bytes += column.width;
  const std::size_t rows = std::clamp<std::size_t>(kBlockBytes / row_bytes, 1, kMostBlockRows);
  SQLULEN fetched = 0;
  std::vector<SQLUSMALLINT> outcomes(rows);
  // The driver must not keep the addresses of these buffers.
  const auto unbind = [](SQLHSTMT handle) {
    SQLFreeStmt(handle, SQL_UNBIND);
    SQLSetStmtAttrW(handle, SQL_ATTR_ROWS_FETCHED_PTR, nullptr, 0);
    SQLSetStmtAttrW(handle, SQL_ATTR_ROW_STATUS_PTR, nullptr, 0);
  };
  const std::unique_ptr<void, decltype(unbind)> binding(statement, unbind);
  check(SQLSetStmtAttrW(statement, SQL_ATTR_ROW_ARRAY_SIZE, reinterpret_cast<SQLPOINTER>(rows), 0));
  check(SQLSetStmtAttrW(statement, SQL_ATTR_ROWS_FETCHED_PTR, &fetched, 0));
  check(SQLSetStmtAttrW(statement, SQL_ATTR_ROW_STATUS_PTR, outcomes.data(), 0));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ResultColumn& column = columns[i];
    column.values.resize(rows * column.width);
    column.sizes.resize(rows);
    check(SQLBindCol(statement, i + 1, column.type, column.values.data(),
                     static_cast<SQLLEN>(column.width), column.sizes.data()));
  }
  while (FetchNext(statement)) {
    // An error in one row of several is only a warning of the call.
    if (std::ranges::count(outcomes, SQL_ROW_ERROR) > 0) check(SQL_ERROR);
    Block block{.columns = columns.size()};
    for (std::size_t row = 0; row < fetched; ++row) {
      for (const ResultColumn& column : columns) AddBoundValue(block, column, row);
    }
    if (!take(std::move(block))) return false;
  }
  return true;
}

/// False for NULL.
bool ReadPieces(SQLHSTMT statement, SQLUSMALLINT number, const ResultColumn& column,
                std::vector<char>& piece, std::string& whole) {
  whole.clear();
  const std::size_t room = piece.size() - column.Terminator();
  while (true) {
    SQLLEN left = 0;
    const SQLRETURN result =
        SQLGetData(statement, number, column.type, piece.data(), std::ssize(piece), &left);
    if (result == SQL_NO_DATA) return true;
    Check(result, SQL_HANDLE_STMT, statement);
    if (left == SQL_NULL_DATA) return false;
    const bool is_last = left != SQL_NO_TOTAL && std::cmp_less_equal(left, room);
    whole.append(piece.data(), is_last ? left : room);
    if (is_last) return true;
  }
}

bool FetchSingly(SQLHSTMT statement, const std::vector<ResultColumn>& columns,
                 const BlockTaker& take) {
  const Block empty{.columns = columns.size()};
  Block block = empty;
  std::vector<char> piece(kPieceBytes);
  std::string whole;
  while (FetchNext(statement)) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (ReadPieces(statement, i + 1, columns[i], piece, whole)) {
        AddValue(block, columns[i].type, whole);
      } else {
        block.sizes.push_back(Block::kNull);
      }
    }
    const bool is_full =
        block.bytes.size() >= kBlockBytes || block.sizes.size() >= kMostBlockRows * columns.size();
    if (is_full && !take(std::exchange(block, empty))) return false;
  }
  return block.sizes.empty() || take(std::move(block));
}

}  // namespace

bool FetchBlocks(void* statement, const BlockTaker& take) {
  SQLSMALLINT count = 0;
  Check(SQLNumResultCols(statement, &count), SQL_HANDLE_STMT, statement);
  if (count == 0) return true;
  std::vector<ResultColumn> columns;
  for (SQLSMALLINT i = 1; i <= count; ++i) columns.push_back(DescribeResultColumn(statement, i));
  const bool has_long = std::ranges::count(columns, 0U, &ResultColumn::width) > 0;
  return has_long ? FetchSingly(statement, columns, take) : FetchBound(statement, columns, take);
}

}  // namespace weir::connectors::odbc
