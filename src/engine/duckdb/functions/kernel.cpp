#include "engine/duckdb/functions/kernel.h"

#include <algorithm>

#include "base/error.h"

namespace weir::engine::duck {
namespace {

std::size_t NumberWidth(const DataType& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean:
    case TypeKind::kByte:
      return sizeof(std::int8_t);
    case TypeKind::kShort:
      return sizeof(std::int16_t);
    case TypeKind::kNull:
    case TypeKind::kInt:
    case TypeKind::kFloat:
    case TypeKind::kDate:
    case TypeKind::kYearMonthInterval:
      return sizeof(std::int32_t);
    case TypeKind::kDecimal:
      if (type.precision() <= 4) return sizeof(std::int16_t);
      if (type.precision() <= 9) return sizeof(std::int32_t);
      return type.precision() <= 18 ? sizeof(std::int64_t) : sizeof(Int128);
    default:
      return sizeof(std::int64_t);
  }
}

void ReadArguments(const Batch& batch, idx_t row, Row& args) {
  args.clear();
  for (const KernelVector& arg : batch.args) args.push_back(arg.Read<Value>(row));
}

}  // namespace

KernelVector::KernelVector(duckdb_vector vector, const DataType& type)
    : vector_(vector),
      type_(&type),
      data_(duckdb_vector_get_data(vector)),
      validity_(duckdb_vector_get_validity(vector)),
      width_(NumberWidth(type)) {}

void KernelVector::Write(idx_t row, std::int64_t value) const {
  if (width_ == sizeof(std::int64_t)) {
    At<std::int64_t>(row) = value;
  } else if (width_ == sizeof(std::int32_t)) {
    At<std::int32_t>(row) = static_cast<std::int32_t>(value);
  } else if (width_ == sizeof(std::int16_t)) {
    At<std::int16_t>(row) = static_cast<std::int16_t>(value);
  } else {
    At<std::int8_t>(row) = static_cast<std::int8_t>(value);
  }
}

void KernelVector::Write(idx_t row, double value) const {
  if (width_ == sizeof(float)) {
    At<float>(row) = static_cast<float>(value);
  } else {
    At<double>(row) = value;
  }
}

void KernelVector::Write(idx_t row, Int128 value) const {
  if (width_ == sizeof(Int128)) {
    WriteDecimal(vector_, row, value, type_->precision());
  } else {
    Write(row, static_cast<std::int64_t>(value));
  }
}

void kernel_internal::CheckArity(const Batch& batch, std::size_t arity) {
  Require(batch.args.size() == arity, "a kernel has one parameter for each argument");
}

Kernel ValueWise(std::function<Value(const Row&)> function) {
  return {.run = [function = std::move(function)](const Batch& batch) {
    const std::function<Value(const Row&)> own_copy = function;
    Row args;
    for (idx_t row = 0; row < batch.rows; ++row) {
      ReadArguments(batch, row, args);
      batch.result.Write(row, own_copy(args));
    }
  }};
}

Kernel NeverFails(Kernel kernel) {
  kernel.can_fail = false;
  return kernel;
}

Kernel FailOnNull(Kernel kernel, std::function<void(const Row&)> fail) {
  kernel.can_fail = true;
  kernel.run = [run = std::move(kernel.run), fail = std::move(fail)](const Batch& batch) {
    run(batch);
    const std::uint64_t* validity = duckdb_vector_get_validity(batch.result.vector());
    if (validity == nullptr) return;
    Row args;
    for (idx_t row = 0; row < batch.rows; ++row) {
      const auto is_null = [row](const KernelVector& arg) { return arg.IsNull(row); };
      if (IsValid(validity, row) || std::ranges::any_of(batch.args, is_null)) continue;
      ReadArguments(batch, row, args);
      fail(args);
    }
  };
  return kernel;
}

}  // namespace weir::engine::duck
