#include "engine/duckdb/parquet/row_group.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/parquet/differences.h"
#include "engine/duckdb/parquet/runs.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck::parquet {
namespace {

constexpr int kCompressionLevel = 1;
constexpr std::size_t kLargestPage = std::numeric_limits<std::int32_t>::max();

/// Levels as a data page starts with them: after their length, and not at all if all are 0.
void AppendLevels(std::string& out, const std::vector<std::uint16_t>& levels, std::uint16_t most) {
  if (most == 0) return;
  const std::size_t start = out.size();
  std::uint32_t length = 0;
  out.resize(start + sizeof(length));
  AppendRuns(out, levels, std::bit_width(most));
  length = static_cast<std::uint32_t>(out.size() - start - sizeof(length));
  std::memcpy(&out[start], &length, sizeof(length));
}

/// Puts `plain` into `packed` in a better encoding, if there is one.
Encoding Pack(const Node& node, std::string_view plain, std::string& packed) {
  const Physical physical = PhysicalOf(node.type);
  if (physical == Physical::kInt64 && PackDifferences(plain, packed)) return kDifferences;
  return physical == Physical::kBytes && PackLengths(plain, packed) ? kLengthsFirst : kPlain;
}

/// Whether `count` rows from `first` on are all `valid`, or all not.
bool AllAre(bool valid, const std::uint64_t* validity, idx_t first, idx_t count) {
  const idx_t end = first + count;
  for (idx_t row = first; row < end;) {
    const bool is_whole_word = row % 64 == 0 && row + 64 <= end;
    if (is_whole_word ? validity[row / 64] != (valid ? ~std::uint64_t{0} : 0)
                      : IsValid(validity, row) != valid) {
      return false;
    }
    row += is_whole_word ? 64 : 1;
  }
  return true;
}

/// The vector of the child at `index`. A map is held as a list of structs.
duckdb_vector ChildVector(const Node& node, duckdb_vector vector, std::size_t index) {
  if (!node.type.Is(TypeKind::kStruct)) vector = duckdb_list_vector_get_child(vector);
  return node.type.Is(TypeKind::kArray) ? vector : duckdb_struct_vector_get_child(vector, index);
}

std::int64_t WeighNode(const Node& node, duckdb_vector vector, idx_t first, idx_t count) {
  constexpr std::int64_t kBytesPerValue = 10;
  std::int64_t bytes = static_cast<std::int64_t>(count) * kBytesPerValue;
  const std::uint64_t* validity = duckdb_vector_get_validity(vector);
  if (validity != nullptr && AllAre(false, validity, first, count)) return bytes;
  if (!node.type.IsNested()) {
    if (PhysicalOf(node.type) != Physical::kBytes) return bytes;
    const duckdb_string_t* texts = VectorData<duckdb_string_t>(vector);
    for (idx_t row = first; row < first + count; ++row) {
      if (IsValid(validity, row)) bytes += texts[row].value.inlined.length;
    }
    return bytes;
  }
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    duckdb_vector child = ChildVector(node, vector, i);
    if (node.type.Is(TypeKind::kStruct) && validity == nullptr) {
      bytes += WeighNode(node.children[i], child, first, count);
      continue;
    }
    for (idx_t row = first; row < first + count; ++row) {
      if (!IsValid(validity, row)) continue;
      const duckdb_list_entry inner = node.type.Is(TypeKind::kStruct)
                                          ? duckdb_list_entry{row, 1}
                                          : VectorData<duckdb_list_entry>(vector)[row];
      bytes += WeighNode(node.children[i], child, inner.offset, inner.length);
    }
  }
  return bytes;
}

}  // namespace

/// A place for a value of the node at hand. It is empty if something around it is NULL or empty,
/// which its definition level then shows.
struct RowGroup::Slot {
  idx_t row = 0;
  std::uint16_t definition = 0;
  std::uint16_t repetition = 0;
};

struct RowGroup::Leaf {
  std::unique_ptr<Values> values;
  std::vector<std::uint16_t> definitions;
  std::vector<std::uint16_t> repetitions;
};

/// Compressed pages, one after another.
class RowGroup::Pages {
 public:
  enum Kind : std::uint8_t { kData = 0, kDictionaryPage = 2 };

  Pages() {
    if (!context_) throw std::bad_alloc();
  }

  /// `details` is the header of the page's kind.
  void Add(const Node& node, Kind kind, const Thrift& details, std::string_view body,
           Chunk& chunk) {
    if (ZSTD_compressBound(body.size()) > kLargestPage) {
      throw Error(codes::kLimitExceeded,
                  {.cause = fmt::format("a value of column '{}' is too large for a Parquet file",
                                        Printable(node.path.front())),
                   .remedy = "keep each value under 1 GB"});
    }
    const std::string_view compressed = Compress(body);
    const std::string header = Thrift()
                                   .Int32(1, kind)
                                   .Int32(2, std::ssize(body))
                                   .Int32(3, std::ssize(compressed))
                                   .Struct(kind == kData ? 5 : 7, details)
                                   .Bytes();
    bytes.append(header).append(compressed);
    chunk.bytes += std::ssize(header) + std::ssize(compressed);
    chunk.uncompressed_bytes += std::ssize(header) + std::ssize(body);
  }

  std::string bytes;
  std::string data;  ///< Room in which to put a data page together.
  std::string packed;

 private:
  std::string_view Compress(std::string_view body) {
    const std::size_t bound = ZSTD_compressBound(body.size());
    if (compressed_.size() < bound) compressed_.resize(bound);
    const std::size_t size = ZSTD_compressCCtx(context_.get(), compressed_.data(), bound,
                                               body.data(), body.size(), kCompressionLevel);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // Nothing else can fail with such room.
    return {compressed_.data(), size};
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  std::string compressed_;
};

RowGroup::RowGroup(const Columns& columns) : columns_(columns), pages_(std::make_unique<Pages>()) {
  for (const Node& leaf : columns.leaves) leaves_.push_back({MakeValues(leaf.type)});
}

RowGroup::~RowGroup() = default;

void RowGroup::Add(duckdb_data_chunk chunk, idx_t first, idx_t count) {
  for (std::size_t i = 0; i < columns_.nodes.size(); ++i) {
    const Node& node = columns_.nodes[i];
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    if (node.children.empty()) {
      AddFlat(leaves_[node.leaf], vector, first, count);
      continue;
    }
    std::vector<Slot> slots(count);
    for (idx_t row = 0; row < count; ++row) slots[row].row = first + row;
    AddNested(node, vector, std::move(slots));
  }
  rows_ += static_cast<std::int64_t>(count);
}

void RowGroup::AddFlat(Leaf& leaf, duckdb_vector vector, idx_t first, idx_t count) {
  const std::uint64_t* validity = duckdb_vector_get_validity(vector);
  if (validity == nullptr || AllAre(true, validity, first, count)) {
    static const std::vector<std::uint16_t> kOnes(duckdb_vector_size(), 1);
    Require(count <= kOnes.size(), "a chunk is no longer than a vector");
    leaf.definitions.insert(leaf.definitions.end(), kOnes.data(), kOnes.data() + count);
    return leaf.values->AddRange(vector, first, count);
  }
  const std::size_t start = leaf.definitions.size();
  leaf.definitions.resize(start + count);
  if (AllAre(false, validity, first, count)) return;
  present_.resize(count);
  std::size_t present = 0;
  for (idx_t i = 0; i < count; ++i) {
    const std::uint16_t level = IsValid(validity, first + i) ? 1 : 0;
    leaf.definitions[start + i] = level;
    present_[present] = first + i;
    present += level;
  }
  leaf.values->AddRows(vector, std::span(present_).first(present));
}

void RowGroup::AddNested(const Node& node, duckdb_vector vector, std::vector<Slot> slots) {
  const std::uint64_t* validity = duckdb_vector_get_validity(vector);
  for (Slot& slot : slots) {
    if (node.required) {
      Require(slot.definition < node.definition || IsValid(validity, slot.row),
              "a map's key is not NULL");
    } else if (slot.definition + 1 == node.definition && IsValid(validity, slot.row)) {
      slot.definition = node.definition;
    }
  }
  if (node.children.empty()) {
    Leaf& leaf = leaves_[node.leaf];
    present_.clear();
    for (const Slot& slot : slots) {
      leaf.definitions.push_back(slot.definition);
      if (node.repetition > 0) leaf.repetitions.push_back(slot.repetition);
      if (slot.definition == node.definition) present_.push_back(slot.row);
    }
    return leaf.values->AddRows(vector, present_);
  }

  if (!node.type.Is(TypeKind::kStruct)) {
    const auto* lists = VectorData<duckdb_list_entry>(vector);
    const auto definition = static_cast<std::uint16_t>(node.definition + 1);
    const auto repetition = static_cast<std::uint16_t>(node.repetition + 1);
    std::vector<Slot> elements;
    elements.reserve(slots.size());
    for (const Slot& slot : slots) {
      const idx_t length = slot.definition == node.definition ? lists[slot.row].length : 0;
      if (length == 0) elements.push_back(slot);
      for (idx_t i = 0; i < length; ++i) {
        elements.push_back(
            {lists[slot.row].offset + i, definition, i == 0 ? slot.repetition : repetition});
      }
    }
    slots = std::move(elements);
  }
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    AddNested(node.children[i], ChildVector(node, vector, i), slots);
  }
}

EncodedRowGroup RowGroup::Encode() {
  EncodedRowGroup group{.rows = std::exchange(rows_, 0)};
  pages_->bytes.clear();
  for (const Node& node : columns_.leaves) {
    group.chunks.push_back(EncodeLeaf(node, leaves_[node.leaf]));
  }
  group.bytes = pages_->bytes;
  return group;
}

Chunk RowGroup::EncodeLeaf(const Node& node, Leaf& leaf) {
  EncodedValues values = leaf.values->Encode();
  Chunk chunk{.values = std::ssize(leaf.definitions),
              .nulls = std::ssize(leaf.definitions) - values.count,
              .bounds = std::move(values.bounds)};
  const bool has_dictionary = values.dictionary_entries > 0;
  if (has_dictionary) {
    pages_->Add(node, Pages::kDictionaryPage,
                Thrift().Int32(1, values.dictionary_entries).Int32(2, kPlain), values.dictionary,
                chunk);
    chunk.dictionary_bytes = chunk.bytes;
  }
  std::string& data = pages_->data;
  data.clear();
  AppendLevels(data, leaf.repetitions, node.repetition);
  AppendLevels(data, leaf.definitions, node.definition);
  chunk.encoding = has_dictionary ? kDictionary : Pack(node, values.data, pages_->packed);
  data += has_dictionary || chunk.encoding == kPlain ? values.data : pages_->packed;
  pages_->Add(
      node, Pages::kData,
      Thrift().Int32(1, chunk.values).Int32(2, chunk.encoding).Int32(3, kRuns).Int32(4, kRuns),
      data, chunk);
  leaf.values->Clear();
  leaf.definitions.clear();
  leaf.repetitions.clear();
  return chunk;
}

std::int64_t Weigh(const Columns& columns, duckdb_data_chunk chunk, idx_t first, idx_t count) {
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < columns.nodes.size(); ++i) {
    bytes += WeighNode(columns.nodes[i], duckdb_data_chunk_get_vector(chunk, i), first, count);
  }
  return bytes;
}

}  // namespace weir::engine::duck::parquet
