#include "connectors/postgres/table_feed.h"

#include <algorithm>
#include <map>

#include "connectors/postgres/description.h"

namespace weir::connectors::postgres {
namespace {

std::vector<Candidate> CandidatesSince(const SourceTable& earlier, const Relation& relation) {
  using Life = Candidate::Life;
  std::map<int, const SourceColumn*> known;
  for (const SourceColumn& column : earlier.columns) known[NumberOf(column)] = &column;
  const int known_count = AttributeCount(earlier);
  std::vector<Candidate> candidates;
  for (const Attribute& attribute : relation.attributes) {
    const SourceColumn* was = known[attribute.number];
    if (attribute.number <= known_count && was == nullptr) continue;
    if (attribute.is_generated && !attribute.is_dropped) continue;
    Candidate candidate{.number = attribute.number};
    if (was != nullptr) candidate.names.push_back(was->name);
    if (!attribute.is_dropped) candidate.names.push_back(attribute.name);
    if (was != nullptr && !was->unreadable.empty()) {
      candidate.life = Life::kUnknown;  // The log has it from a DROP EXPRESSION on.
    } else if (attribute.is_dropped) {
      candidate.life = Life::kDropped;
      candidate.dropped_by = attribute.changed_by;
    } else if (was == nullptr) {
      candidate.life = Life::kAdded;
    }
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

}  // namespace

TableFeed::TableFeed(const Reading& reading, Relation relation, RowSink& sink)
    : reading_(reading),
      relation_(std::move(relation)),
      sink_(sink),
      candidates_(CandidatesSince(reading.earlier, relation_)),
      decoder_(reading.columns),
      cells_(reading.columns.size()) {
  for (std::size_t i = 0; i < reading.columns.size(); ++i) {
    if (reading.table.Find(reading.columns[i].id) == nullptr) continue;
    const Attribute& attribute = relation_.At(NumberOf(reading.columns[i]));
    const SourceColumn* was = reading.earlier.Find(reading.columns[i].id);
    if (!attribute.is_enum || (was != nullptr && SpellingsOf(*was) == attribute.spellings) ||
        (was != nullptr && reading.columns[i].needs_backfill)) {
      continue;
    }
    auto& [column, labels] = labels_.emplace_back();
    column = i;
    for (const std::string& each : attribute.spellings)
      labels.insert(each.substr(each.find('=') + 1));
  }
}

void TableFeed::Redefine(const std::vector<LoggedColumn>& columns) {
  logged_ = columns;
  is_mapped_ = false;
}

void TableFeed::Apply(const LogMessage& message, Oid partition) {
  using Kind = LogMessage::Kind;
  const bool has_keys = !reading_.table.keys.empty();
  if (message.kind != Kind::kInsert && !has_keys) return;
  if (message.kind == Kind::kTruncate) return sink_.Add(Change::kTruncate, {}, message.time);
  if (!is_mapped_) Map(message.transaction);
  if (partition != 0 && relation_.IsPartitioned() && !reading_.request.is_append_only &&
      std::ranges::count(relation_.parts, partition, &Part::oid) == 0) {
    throw SchemaChanged(reading_, "has lost a partition that had rows");
  }
  if (message.kind != Kind::kInsert && !logs_keys_)
    throw SchemaChanged(reading_, "was changed while its replica identity lacked its keys");
  const bool is_delete = message.kind == Kind::kDelete;
  const bool moves = !is_delete && !message.old_row.empty() && MovesKey(message);
  if (is_delete || moves) {
    Give(is_delete ? Change::kDelete : Change::kMove, message.old_row, {}, message.time);
    Track(/*arrives=*/false, message.transaction);
  }
  if (is_delete) return;
  Give(Change::kUpsert, message.row, message.old_row, message.time);
  if (moves || message.kind == Kind::kInsert) Track(/*arrives=*/true, message.transaction);
}

void TableFeed::Track(bool arrives, std::uint32_t transaction) {
  if (reading_.table.keys_are_unique || reading_.request.is_append_only) return;
  if (std::exchange(transaction_, transaction) != transaction) arrived_.clear();
  std::vector<std::string> key;
  bool has_null = false;
  for (const std::string& id : reading_.table.keys) {
    const auto column = std::ranges::find(reading_.columns, id, &SourceColumn::id);
    const Cell& cell = cells_[column - reading_.columns.begin()];
    key.emplace_back(cell.text);
    has_null = has_null || cell.kind != Cell::Kind::kText;
  }
  if (arrives) {
    arrived_.insert(std::move(key));
  } else if (arrived_.contains(key)) {
    if (has_null) throw SchemaChanged(reading_, "may have had two rows with a NULL key");
    doubtful_.insert(std::move(key));
  }
}

void TableFeed::Map(std::uint32_t transaction) {
  const std::optional<std::vector<int>> numbers = MapColumns(candidates_, logged_, transaction);
  if (!numbers)
    throw SchemaChanged(reading_, "was altered so that the log's columns cannot be told apart");
  const auto place_of = [&](int number) {
    const auto found = std::ranges::find(*numbers, number);
    return found == numbers->end() ? -1 : static_cast<int>(found - numbers->begin());
  };
  places_.clear();
  for (const SourceColumn& column : reading_.columns) places_.push_back(place_of(NumberOf(column)));
  key_places_.clear();
  required_places_.clear();
  logs_keys_ = true;
  for (const int number : KeyNumbers(reading_.table)) {
    const int place = key_places_.emplace_back(place_of(number));
    if (place < 0) throw SchemaChanged(reading_, "was changed before it had its keys");
    // What is logged of a partition's row follows from its own identity, and not from these flags.
    logs_keys_ &= logged_[place].is_identity || relation_.IsPartitioned();
    if (relation_.IsPartitioned() && relation_.At(number).is_required)
      required_places_.push_back(place);
  }
  is_mapped_ = true;
}

void TableFeed::Give(Change change, const std::vector<Cell>& row, const std::vector<Cell>& fallback,
                     Micros time) {
  Require(row.size() == logged_.size(), "a change has the columns that the log last named");
  const auto value_at = [&](int place) {
    // A value that is left out is too large to be NULL, so a NULL in the old row says nothing.
    const bool falls_back = row[place].kind == Cell::Kind::kUnchanged && !fallback.empty() &&
                            fallback.at(place).kind == Cell::Kind::kText;
    return falls_back ? fallback[place] : row[place];
  };
  for (std::size_t i = 0; i < cells_.size(); ++i)
    cells_[i] = places_[i] < 0 ? Cell() : value_at(places_[i]);
  for (const int place : key_places_) {
    if (value_at(place).kind == Cell::Kind::kUnchanged)
      throw SchemaChanged(reading_, "has a key so large that the log left it out");
  }
  for (const int place : required_places_) {
    if (row[place].kind == Cell::Kind::kNull)
      throw SchemaChanged(reading_, "has a partition whose replica identity lacked its keys");
  }
  for (const auto& [column, labels] : labels_) {
    if (cells_[column].kind == Cell::Kind::kText && !labels.contains(cells_[column].text))
      throw SchemaChanged(reading_, "has a value of an enum that was renamed since");
  }
  decoder_.Decode(cells_);
  sink_.Add(change, cells_, time);
}

bool TableFeed::MovesKey(const LogMessage& update) const {
  return std::ranges::any_of(key_places_, [&](int place) {
    const Cell& before = update.old_row.at(place);
    const Cell& after = update.row.at(place);
    return after.kind != Cell::Kind::kUnchanged &&
           (before.kind != after.kind || before.text != after.text);
  });
}

}  // namespace weir::connectors::postgres
