#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/connector.h"
#include "connectors/salesforce/objects.h"

namespace weir::connectors::salesforce {

/// The fields that are asked for to give a Reading its rows, and the one place where their text
/// becomes cells, so that REST and Bulk give the same values. A *record* has a cell for each field.
class Selection {
 public:
  explicit Selection(const Reading& reading);

  /// The Reading's columns, and then those of Id, IsDeleted and the stamps that it lacks.
  [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }
  [[nodiscard]] const ObjectFacts& object() const { return object_; }
  /// fields().size() if it is not among them.
  [[nodiscard]] std::size_t PositionOf(std::string_view field) const;
  /// Whether a CSV file tells all that JSON does of these fields' values.
  [[nodiscard]] bool SuitsBulk() const { return suits_bulk_; }

  /// The condition that leaves out the recycle bin. It may be empty.
  [[nodiscard]] std::string LiveCondition() const;
  /// `SELECT fields FROM` the object, with those of `conditions` that are not empty.
  [[nodiscard]] std::string Soql(const std::vector<std::string>& fields,
                                 std::vector<std::string> conditions) const;

  [[nodiscard]] bool IsDeleted(std::span<const Cell> record) const;
  [[nodiscard]] std::optional<Micros> CursorOf(std::span<const Cell> record) const;
  void Give(Change change, std::span<const Cell> record, RowSink& sink);

 private:
  enum class Form : std::uint8_t { kText, kNumber, kInstant };

  ObjectFacts object_;
  std::vector<std::string> fields_;
  std::vector<Form> forms_;  // For each column.
  std::size_t deleted_ = 0;
  std::size_t cursor_ = 0;
  bool suits_bulk_ = true;
  std::vector<Cell> cells_;
  std::vector<std::string> respelt_;
};

}  // namespace weir::connectors::salesforce
