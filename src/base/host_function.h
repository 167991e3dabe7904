#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/value.h"

namespace weir {

/// Some rows, column by column.
struct ValueColumns {
  std::size_t rows = 0;
  std::vector<std::vector<Value>> columns;
};

/// One run of a function from rows to rows.
class GroupRun {
 public:
  virtual ~GroupRun() = default;

  /// `rows` has the number of each row's group, which never falls, then the keys, and then a struct
  /// for each of the function's inputs, NULL in all but one.
  virtual void Feed(const ValueColumns& rows) = 0;
  virtual void Finish() = 0;
};

/// A user's function that runs outside the engine. Calls may be made from several threads.
class HostFunction {
 public:
  enum class Kind : std::uint8_t {
    kScalar,
    kAggregate,  ///< Its one argument is an array of the rows of a group, each a struct.
    kGroups,     ///< Its result is a struct of the columns that it gives.
  };

  struct Traits {
    Kind kind = Kind::kScalar;
    std::string name;
    std::string identity;  ///< Differs whenever the code may.
    DataType result;
    bool is_deterministic = true;
  };

  virtual ~HostFunction() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }

  /// The function for one call, whose last arguments have the names in `keywords`.
  [[nodiscard]] virtual std::shared_ptr<const HostFunction> Bind(std::vector<std::string> keywords,
                                                                 std::string time_zone) const = 0;

  /// One value for each row.
  [[nodiscard]] virtual std::vector<Value> Apply(const std::vector<DataType>& types,
                                                 const ValueColumns& args) const = 0;

  /// For kGroups. `types` are those of the keys and the structs. `take` is given the number of the
  /// group that each row came of, and then the result's columns.
  [[nodiscard]] virtual std::unique_ptr<GroupRun> Start(
      const std::vector<DataType>& types, std::size_t keys,
      std::function<void(ValueColumns)> take) const = 0;

 protected:
  explicit HostFunction(Traits traits) : traits_(std::move(traits)) {}

 private:
  Traits traits_;
};

using HostFunctionPtr = std::shared_ptr<const HostFunction>;

}  // namespace weir
