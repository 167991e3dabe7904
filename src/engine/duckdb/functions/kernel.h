#pragma once

// C++ that DuckDB calls on a vector of rows at a time. A kernel is made for one call in one query,
// so it may capture types, a compiled pattern or anything else that the plan fixes:
//
//   RowWise([](std::string_view text, std::int64_t times) { return Repeat(text, times); })
//
// It reports a bad value by throwing an Error, which is then given the call's place.

#include <duckdb.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/value.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {

/// One argument or the result, read and written in the C++ types that Value uses: bool,
/// std::int64_t, double, Int128, std::string_view, or Value itself for any type.
class KernelVector {
 public:
  KernelVector(duckdb_vector vector, const DataType& type);

  [[nodiscard]] duckdb_vector vector() const { return vector_; }
  [[nodiscard]] const DataType& type() const { return *type_; }
  /// For an argument.
  [[nodiscard]] bool IsNull(idx_t row) const { return !IsValid(validity_, row); }

  template <class T>
  [[nodiscard]] T Read(idx_t row) const {
    if constexpr (std::is_same_v<T, bool>) {
      return At<bool>(row);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      return ReadInteger(row);
    } else if constexpr (std::is_same_v<T, double>) {
      return width_ == sizeof(float) ? At<float>(row) : At<double>(row);
    } else if constexpr (std::is_same_v<T, Int128>) {
      return width_ == sizeof(Int128) ? ReadDecimal(vector_, row, type_->precision())
                                      : ReadInteger(row);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return ViewOf(At<duckdb_string_t>(row));
    } else if constexpr (std::is_same_v<T, Value>) {
      return ReadValue(vector_, row, *type_);
    } else {
      return IsNull(row) ? T() : T(Read<typename T::value_type>(row));
    }
  }

  void Write(idx_t row, bool value) const { At<bool>(row) = value; }
  /// The value must fit the vector's type.
  void Write(idx_t row, std::int64_t value) const;
  void Write(idx_t row, int value) const { Write(row, std::int64_t{value}); }
  void Write(idx_t row, double value) const;
  void Write(idx_t row, Int128 value) const;
  /// For a STRING, the bytes must be UTF-8.
  void Write(idx_t row, std::string_view value) const { WriteString(vector_, row, value); }
  void Write(idx_t row, const char* value) const { WriteString(vector_, row, value); }
  void Write(idx_t row, const Value& value) const { WriteValue(vector_, row, value, *type_); }
  void Write(idx_t row, std::nullopt_t /*null*/) const { WriteNull(vector_, row, *type_); }
  template <class T>
  void Write(idx_t row, const std::optional<T>& value) const {
    value ? Write(row, *value) : Write(row, std::nullopt);
  }

 private:
  template <class T>
  [[nodiscard]] T& At(idx_t row) const {
    return static_cast<T*>(data_)[row];
  }

  [[nodiscard]] std::int64_t ReadInteger(idx_t row) const {
    if (width_ == sizeof(std::int64_t)) return At<std::int64_t>(row);
    if (width_ == sizeof(std::int32_t)) return At<std::int32_t>(row);
    return width_ == sizeof(std::int16_t) ? At<std::int16_t>(row) : At<std::int8_t>(row);
  }

  duckdb_vector vector_;
  const DataType* type_;
  void* data_;
  const std::uint64_t* validity_;
  std::size_t width_;  ///< Of a number, in bytes.
};

struct Batch {
  idx_t rows = 0;
  std::vector<KernelVector> args;
  KernelVector result;
};

struct Kernel {
  /// Writes every row of the result. Runs on several threads at once.
  std::function<void(const Batch&)> run;
  /// If so, DuckDB is kept from running it on rows that a condition excludes.
  bool can_fail = true;
  /// If so, it runs once for each row even when its arguments are constants.
  bool is_random = false;
};

namespace kernel_internal {

template <class T>
inline constexpr bool kTakesNull = false;
template <class T>
inline constexpr bool kTakesNull<std::optional<T>> = true;

template <class Function>
struct RowLoop;

template <class Result, class... Args>
struct RowLoop<std::function<Result(Args...)>> {
  static constexpr std::size_t kArity = sizeof...(Args);

  template <class Function, std::size_t... kIndex>
  static void Run(Function& function, const Batch& batch, std::index_sequence<kIndex...> /*args*/) {
    for (idx_t row = 0; row < batch.rows; ++row) {
      if (((!kTakesNull<std::decay_t<Args>> && batch.args[kIndex].IsNull(row)) || ...)) {
        batch.result.Write(row, std::nullopt);
      } else {
        batch.result.Write(row,
                           function(batch.args[kIndex].template Read<std::decay_t<Args>>(row)...));
      }
    }
  }
};

void CheckArity(const Batch& batch, std::size_t arity);

}  // namespace kernel_internal

/// Calls `function` for each row, with KernelVector's types as its parameters and its result. A
/// NULL argument gives NULL, unless the parameter is a std::optional; the result may be one too.
/// Each batch gets its own copy of `function`, so a `mutable` lambda may keep a buffer or a cache.
template <class Function>
Kernel RowWise(Function function) {
  using Loop = kernel_internal::RowLoop<decltype(std::function(function))>;
  return {.run = [function = std::move(function)](const Batch& batch) {
    kernel_internal::CheckArity(batch, Loop::kArity);
    Function own_copy = function;
    Loop::Run(own_copy, batch, std::make_index_sequence<Loop::kArity>());
  }};
}

/// As RowWise, for any number of arguments, NULLs included. Slower.
Kernel ValueWise(std::function<Value(const Row&)> function);

/// Promises that `kernel` throws for no input, which lets DuckDB move it, and run it once for each
/// entry of a dictionary.
Kernel NeverFails(Kernel kernel);

/// Calls `fail`, which throws, with the arguments of a row for which `kernel` gave NULL although
/// none was NULL. One kernel thus serves a function and its `try_` form.
Kernel FailOnNull(Kernel kernel, std::function<void(const Row&)> fail);

/// What `compile` makes of a text such as a pattern, made again only when the text changes. Copies
/// share the result, which must therefore be safe to use from several threads.
template <class T>
class Compiled {
 public:
  explicit Compiled(std::function<T(std::string_view)> compile) : compile_(std::move(compile)) {}

  const T& operator()(std::string_view text) {
    if (!result_ || text != text_) {
      result_ = std::make_shared<const T>(compile_(text));
      text_ = text;
    }
    return *result_;
  }

 private:
  std::function<T(std::string_view)> compile_;
  std::string text_;
  std::shared_ptr<const T> result_;
};

}  // namespace weir::engine::duck
