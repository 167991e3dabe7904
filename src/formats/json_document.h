#pragma once

// JSON records, checked in full and with their numbers as they were written.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "formats/blocks.h"

namespace weir::formats {

/// One value in an array of them, where each object or array is followed by its contents.
struct JsonNode {
  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  std::string_view key;   ///< Within an object.
  std::string_view text;  ///< A string's value, or another scalar as it was written.
  std::uint32_t children = 0;
  std::uint32_t descendants = 0;
  Kind kind = Kind::kNull;

  /// A loop over the children is `for (auto* c = First(); c != After(); c = c->After())`.
  [[nodiscard]] const JsonNode* First() const { return this + 1; }
  [[nodiscard]] const JsonNode* After() const { return this + 1 + descendants; }
};

/// Appends `node` as JSON without spaces.
void AppendJson(std::string& out, const JsonNode& node);

class JsonParser;

/// Reads one text at a time as Spark's JSON functions do: it may be any JSON value, and what
/// follows that value is ignored. For one thread; a copy has buffers of its own.
class JsonTextParser {
 public:
  explicit JsonTextParser(const JsonSpec& spec);
  JsonTextParser(const JsonTextParser& other) : JsonTextParser(other.spec_) {}
  JsonTextParser& operator=(const JsonTextParser&) = delete;
  ~JsonTextParser();

  /// Valid until the next call. Null if the text is blank, malformed or over 1,000 levels deep.
  const JsonNode* Parse(std::string_view text);
  /// Whether the last text held no value at all.
  [[nodiscard]] bool blank() const { return blank_; }

 private:
  const JsonNode* ParseAsArray(std::string_view text);

  JsonSpec spec_;
  std::unique_ptr<JsonParser> parser_;
  std::string wrapped_;
  bool blank_ = false;
};

struct JsonRecord {
  std::string_view text;             ///< Within the block.
  const JsonNode* object = nullptr;  ///< Null if the record is malformed.
  std::string_view fault;            ///< Then: why.
};

/// The records of blocks. A line that holds an array gives a record for each element.
class JsonRecords {
 public:
  explicit JsonRecords(const JsonSpec& spec);
  ~JsonRecords();
  JsonRecords(const JsonRecords&) = delete;
  JsonRecords& operator=(const JsonRecords&) = delete;

  /// Starts on `block`, which must not change until Next has returned null.
  void Reset(Block& block);
  /// The next record, valid until the next call; null at the end of the block.
  const JsonRecord* Next();

 private:
  bool NextText();

  std::unique_ptr<JsonParser> parser_;
  const Block* block_ = nullptr;
  std::size_t position_ = 0;  // In the block's text, or in its list of records.
  bool has_carriage_returns_ = false;
  const JsonNode* elements_end_ = nullptr;  // Set while an array's elements are handed out.
  JsonRecord record_;
};

bool IsValidUtf8(std::string_view text);

}  // namespace weir::formats
