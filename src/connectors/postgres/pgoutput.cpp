#include "connectors/postgres/pgoutput.h"

namespace weir::connectors::postgres {
namespace {

/// 2000-01-01, from which the server counts.
constexpr Micros kServerEpoch = 946'684'800 * kMicrosPerSecond;

[[noreturn]] void FailAsGarbled() {
  throw Refusal(Fault("the replication stream has a message that is not of pgoutput's protocol",
                      {"connect to PostgreSQL itself, with no proxy between"}));
}

class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(std::size_t count) {
    if (count > rest_.size()) FailAsGarbled();
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }

  char Tag() { return Bytes(1).front(); }

  template <class Unsigned>
  Unsigned Number() {
    Unsigned value = 0;
    for (const char byte : Bytes(sizeof(Unsigned)))
      value = static_cast<Unsigned>(value << 8) | static_cast<unsigned char>(byte);
    return value;
  }

  std::string_view Name() {
    const std::string_view name = Bytes(rest_.find('\0'));
    Tag();
    return name;
  }

  void Tuple(std::vector<Cell>& cells) {
    cells.resize(Number<std::uint16_t>());
    for (Cell& cell : cells) {
      const char tag = Tag();
      if (tag == 't') {
        cell = Cell::Text(Bytes(Number<std::uint32_t>()));
      } else if (tag == 'n' || tag == 'u') {
        cell = {tag == 'n' ? Cell::Kind::kNull : Cell::Kind::kUnchanged};
      } else {
        FailAsGarbled();
      }
    }
  }

 private:
  std::string_view rest_;
};

void ParseRelation(WireReader& in, LogMessage& message) {
  message.table = in.Number<Oid>();
  in.Name();
  in.Name();
  in.Tag();
  message.columns.resize(in.Number<std::uint16_t>());
  for (LoggedColumn& column : message.columns) {
    column.is_identity = (in.Tag() & 1) != 0;
    column.name = in.Name();
    in.Bytes(8);  // Its type and modifier.
  }
}

void ParseRowChange(WireReader& in, LogMessage& message) {
  message.table = in.Number<Oid>();
  message.old_row.clear();
  char tag = in.Tag();
  if (message.kind != LogMessage::Kind::kInsert && (tag == 'K' || tag == 'O')) {
    in.Tuple(message.old_row);
    if (message.kind == LogMessage::Kind::kDelete) return;
    tag = in.Tag();
  }
  if (tag != 'N' || message.kind == LogMessage::Kind::kDelete) FailAsGarbled();
  in.Tuple(message.row);
}

void ParseChange(WireReader& in, LogMessage& message) {
  using Kind = LogMessage::Kind;
  switch (const char tag = in.Tag()) {
    case 'B':
      message.kind = Kind::kBegin;
      message.lsn = in.Number<Lsn>();
      message.time = static_cast<Micros>(in.Number<std::uint64_t>() + kServerEpoch);
      message.transaction = in.Number<std::uint32_t>();
      return;
    case 'C':
      message.kind = Kind::kCommit;
      in.Bytes(1 + sizeof(Lsn));
      message.lsn = in.Number<Lsn>();
      return;
    case 'R':
      message.kind = Kind::kRelation;
      return ParseRelation(in, message);
    case 'I':
    case 'U':
    case 'D':
      message.kind = tag == 'I' ? Kind::kInsert : tag == 'U' ? Kind::kUpdate : Kind::kDelete;
      return ParseRowChange(in, message);
    case 'T': {
      message.kind = Kind::kTruncate;
      message.tables.clear();
      const auto count = in.Number<std::uint32_t>();
      in.Tag();
      while (message.tables.size() < count) message.tables.push_back(in.Number<Oid>());
      return;
    }
    case 'Y':
    case 'O':
    case 'M':
      message.kind = Kind::kOther;
      return;
    default:
      FailAsGarbled();
  }
}

}  // namespace

void ParseLogMessage(std::string_view bytes, LogMessage& message) {
  WireReader in(bytes);
  const char tag = in.Tag();
  if (tag == 'k') {
    message.kind = LogMessage::Kind::kKeepalive;
    message.lsn = in.Number<Lsn>();
    return;
  }
  if (tag != 'w') FailAsGarbled();
  in.Bytes(24);  // Two places in the log, and the time of sending.
  ParseChange(in, message);
}

std::string StatusMessage(Micros now, bool wants_keepalive) {
  std::string message = 'r' + std::string(3 * sizeof(Lsn), '\0');
  for (int shift = 56; shift >= 0; shift -= 8)
    message += static_cast<char>((now - kServerEpoch) >> shift);
  return message + static_cast<char>(wants_keepalive);
}

}  // namespace weir::connectors::postgres
