#include "formats/workbook.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <functional>
#include <map>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "formats/compression.h"
#include "formats/xml_stream.h"
#include "storage/storage.h"

namespace weir::formats {
namespace {

using XmlAttributes = std::span<const XmlAttribute>;

/// Hears each element's start, with its parent's name.
class TagListener final : public XmlHandler {
 public:
  using Call = std::function<void(std::string_view parent, std::string_view name, XmlAttributes)>;
  explicit TagListener(Call call) : call_(std::move(call)) {}

  void OnStart(XmlName name, XmlAttributes attributes) override {
    call_(open_.back(), name.local, attributes);
    open_.emplace_back(name.local);
  }
  void OnText(std::string_view /*piece*/) override {}
  void OnEnd(XmlName /*name*/) override { open_.pop_back(); }

 private:
  Call call_;
  std::vector<std::string> open_{""};
};

class SharedTextReader final : public XmlHandler {
 public:
  SharedTextReader(std::string& texts, std::vector<std::uint32_t>& ends, const std::string& path)
      : texts_(texts), ends_(ends), path_(path) {}

  void OnStart(XmlName name, XmlAttributes /*attributes*/) override {
    in_phonetics_ |= name.local == "rPh";
    in_text_ = name.local == "t" && !in_phonetics_;
  }
  void OnText(std::string_view piece) override {
    if (in_text_) text_ += piece;
    if (text_.size() > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_));
  }
  void OnEnd(XmlName name) override {
    in_text_ = false;
    in_phonetics_ &= name.local != "rPh";
    if (name.local != "si") return;
    AppendCellText(texts_, std::exchange(text_, {}));
    ends_.push_back(static_cast<std::uint32_t>(texts_.size()));
    if (texts_.size() + (ends_.size() * sizeof(std::uint32_t)) <= kMaxSharedTextBytes) return;
    throw Error(codes::kLimitExceeded, Location::InFile(path_),
                {.cause = fmt::format("the workbook has over {} MiB of distinct text",
                                      kMaxSharedTextBytes >> 20),
                 .remedy = "save the sheet as CSV"});
  }

 private:
  std::string& texts_;
  std::vector<std::uint32_t>& ends_;
  const std::string& path_;
  std::string text_;
  bool in_text_ = false;
  bool in_phonetics_ = false;
};

/// ECMA-376 part 1, 18.8.30. Those from 27 to 36 and from 50 to 58 are East Asian.
CellStyle BuiltInStyle(std::int64_t id) {
  using enum CellStyle::Kind;
  const auto within = [&](int first, int last) { return id >= first && id <= last; };
  if (within(18, 21) || within(32, 33) || id == 45 || id == 47) return {kTime};
  if (within(14, 17) || within(27, 36) || within(50, 58)) return {kDate};
  if (id == 22) return {kDateTime};
  return {id == 46 ? kDuration : kNumber};
}

CellStyle CustomStyle(std::string_view code) {
  using enum CellStyle::Kind;
  constexpr std::size_t kLongestCode = 40;
  if (const auto first = code.substr(0, code.find(';'));
      first.find_first_not_of('0') == std::string_view::npos)
    return {.digits = std::min(first.size(), kLongestCode)};
  std::string letters;  // Of the first section, outside literals.
  for (std::size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (code[i] == '"' || code[i] == '[') {
      const std::size_t end = std::min(code.find(code[i] == '[' ? ']' : '"', i + 1), code.size());
      const std::string inner = ToLower(code.substr(i + 1, end - i - 1));
      if (code[i] == '[' && !inner.empty() && inner.find_first_not_of("hms") == std::string::npos)
        return {kDuration};
      i = end;
    } else {
      letters += code[i];
    }
  }
  letters = ToLower(letters);
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  // Beside a place for digits, letters are a unit that some program has left unquoted.
  const std::size_t fraction = std::min(letters.find("s.0"), letters.find("s,0"));
  if (letters.substr(0, fraction).find_first_of("#0?") != std::string::npos ||
      letters.starts_with("general") || letters.starts_with("standard")) {
    return {kNumber};
  }
  if (has("hs")) return {has("dy") ? kDateTime : kTime};
  return {has("dym") ? kDate : kNumber};
}

/// "08:30:00", with a fraction if there is one. The hours may exceed 24.
std::string ClockText(Micros time) {
  const std::string stamp = FormatTimestamp(time % kMicrosPerHour);
  return fmt::format("{:02}{}", time / kMicrosPerHour, stamp.substr(stamp.find(':')));
}

}  // namespace

/// Lets libzip read through a Storage.
class Workbook::Archive {
 public:
  Archive(storage::Storage& storage, const InputFile& file)
      : file_(file), reader_(storage.Open(file.path)) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* source = zip_source_function_create(Serve, this, &error);
    Require(source != nullptr, "libzip starts");
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (zip_) return;
    zip_source_free(source);
    Fail(&error);
  }

  class Part final : public ByteStream {
   public:
    Part(Archive& archive, const std::string& name)
        : archive_(archive),
          entry_(zip_fopen(archive.zip_.get(), archive.Find(name).c_str(), ZIP_FL_NOCASE),
                 zip_fclose) {
      if (entry_) return;
      if (zip_error_code_zip(zip_get_error(archive.zip_.get())) != ZIP_ER_NOENT)
        archive.Fail(zip_get_error(archive.zip_.get()));
      throw DamagedFile(
          archive.file_.path,
          fmt::format("the file is no Excel workbook, as it lacks the part '{}'", Printable(name)));
    }

    bool Append(std::string& out, std::size_t bytes) override {
      ThrowIfCancelled();
      const std::size_t start = out.size();
      out.resize(start + bytes);
      const zip_int64_t read = zip_fread(entry_.get(), &out[start], bytes);
      if (read < 0 || archive_.failure_) archive_.Fail(zip_file_get_error(entry_.get()));
      out.resize(start + read);
      return read > 0;  // The checksum is compared by the call that finds the end.
    }

   private:
    Archive& archive_;
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry_;
  };

 private:
  /// Some Windows programs write a part's name with backslashes.
  [[nodiscard]] std::string Find(std::string name) const {
    zip_stat_t part;
    if (zip_stat(zip_.get(), name.c_str(), ZIP_FL_NOCASE, &part) == 0) {
      CheckExpansion(file_.path, part.size, part.comp_size);
    } else {
      std::ranges::replace(name, '/', '\\');
    }
    return name;
  }

  [[noreturn]] void Fail(zip_error_t* error) const {
    const std::string reason = zip_error_strerror(error);
    zip_error_fini(error);
    zip_error_init(error);
    if (failure_) std::rethrow_exception(failure_);
    throw DamagedFile(file_.path, fmt::format("the workbook is damaged or cut short ({})", reason));
  }

  static zip_int64_t Serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    Archive& archive = *static_cast<Archive*>(self);
    try {
      return archive.Answer(data, length, command);
    } catch (...) {
      archive.failure_ = std::current_exception();
      zip_error_set(&archive.error_, ZIP_ER_READ, 0);
      return -1;
    }
  }

  zip_int64_t Answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ: {
        const auto read =
            static_cast<std::int64_t>(reader_->ReadAt(offset_, {static_cast<char*>(data), length}));
        RequireUnchanged(file_, *reader_);
        offset_ += read;
        return read;
      }
      case ZIP_SOURCE_SEEK: {
        const auto to = zip_source_seek_compute_offset(offset_, file_.size, data, length, &error_);
        offset_ = std::max<std::int64_t>(to, 0);
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_TELL:
        return offset_;
      case ZIP_SOURCE_STAT:
        zip_stat_init(static_cast<zip_stat_t*>(data));
        static_cast<zip_stat_t*>(data)->size = file_.size;
        static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error_, data, length);
      case ZIP_SOURCE_OPEN:
        offset_ = 0;
        return 0;
      default:
        return 0;
    }
  }

  const InputFile& file_;
  std::unique_ptr<storage::FileReader> reader_;
  std::int64_t offset_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
};

Workbook::Workbook(storage::Storage& storage, const InputFile& file) : file_(file) {
  std::string head;
  OpenBytes(storage, file)->Append(head, kHeadBytes);
  if (!head.starts_with("PK")) {
    const bool is_old = head.starts_with("\xd0\xcf\x11\xe0");
    throw Error(codes::kUnsupported, Location::InFile(file.path),
                {.cause = is_old ? "the file is an .xls workbook, or has a password"
                                 : "the file is no .xlsx workbook",
                 .remedy = "save it as .xlsx with no password, or leave it out with the option "
                           "`pathGlobFilter`"});
  }
  archive_ = std::make_unique<Archive>(storage, file_);

  // A part's targets: by id for worksheets, and else by the last word of their type.
  const auto targets_of = [&](const std::string& part) {
    const std::string folder = part.substr(0, part.rfind('/') + 1);
    std::map<std::string, std::string, std::less<>> targets;
    TagListener listener([&](std::string_view, std::string_view, XmlAttributes attributes) {
      const std::string_view target = AttributeOf(attributes, "Target");
      const std::string_view type = AttributeOf(attributes, "Type");
      const std::string_view kind = type.substr(std::min(type.rfind('/'), type.size()));
      if (targets.size() > kMaxColumns) return;
      targets.emplace(
          kind == "/worksheet" ? AttributeOf(attributes, "Id") : kind,
          target.starts_with('/') ? std::string(target.substr(1)) : folder + std::string(target));
    });
    Parse(fmt::format("{}_rels/{}.rels", folder, part.substr(folder.size())), listener);
    return targets;
  };
  const std::string main = targets_of("")["/officeDocument"];
  if (main.ends_with(".bin")) {
    throw Error(codes::kUnsupported, Location::InFile(file.path),
                {.cause = "the file is a binary .xlsb workbook", .remedy = "save it as .xlsx"});
  }
  auto targets = targets_of(main);
  TagListener listener([&](std::string_view, std::string_view name, XmlAttributes attributes) {
    const std::string_view old_epoch = AttributeOf(attributes, "date1904");
    counts_from_1904_ |= name == "workbookPr" && (old_epoch == "1" || old_epoch == "true");
    const auto target = targets.find(AttributeOf(attributes, "id"));
    if (name != "sheet" || target == targets.end() || target->first.empty()) return;
    sheets_.push_back({std::string(AttributeOf(attributes, "name")), std::move(target->second),
                       AttributeOf(attributes, "state").ends_with("idden")});
    targets.erase(target);
  });
  Parse(main, listener);
  if (targets.contains("/styles")) ReadStyles(targets["/styles"]);
  if (targets.contains("/sharedStrings")) {
    SharedTextReader reader(texts_, text_ends_, file_.path);
    Parse(targets["/sharedStrings"], reader);
  }
}

Workbook::~Workbook() = default;

std::unique_ptr<ByteStream> Workbook::Open(const std::string& part) const {
  return LimitExpansion(std::make_unique<Archive::Part>(*archive_, part), file_);
}

void Workbook::Parse(const std::string& part, XmlHandler& handler) const {
  const std::unique_ptr<ByteStream> bytes = Open(part);
  XmlStream parser(handler, file_.path, part, /*is_utf8=*/false);
  for (bool more = true; more;) {
    std::string piece;
    more = bytes->Append(piece, kStepBytes);
    parser.Feed(piece, !more);
  }
}

void Workbook::ReadStyles(const std::string& part) {
  constexpr std::size_t kMostStyles = 1 << 20;  // Excel has room for 65,490.
  std::map<std::int64_t, CellStyle> custom;
  TagListener listener([&](std::string_view parent, std::string_view, XmlAttributes attributes) {
    const std::int64_t id = ParseInteger(AttributeOf(attributes, "numFmtId")).value_or(0);
    if (custom.size() + styles_.size() > kMostStyles)
      throw DamagedFile(file_.path, "the workbook has over a million styles");
    if (parent == "numFmts") custom[id] = CustomStyle(AttributeOf(attributes, "formatCode"));
    if (parent == "cellXfs") styles_.push_back(custom.contains(id) ? custom[id] : BuiltInStyle(id));
  });
  Parse(part, listener);
}

std::string_view Workbook::SharedText(std::string_view index) const {
  const std::int64_t at = ParseInteger(index).value_or(-1);
  if (at < 0 || at >= std::ssize(text_ends_))
    throw DamagedFile(file_.path, "a cell names a text that the workbook lacks");
  const std::size_t start = at == 0 ? 0 : text_ends_[at - 1];
  return std::string_view(texts_).substr(start, text_ends_[at] - start);
}

std::string Workbook::NumberText(std::string_view number, std::string_view style) const {
  using enum CellStyle::Kind;
  constexpr double kYear10000 = 2'958'466;
  constexpr double kLargestWhole = 1e21;
  double value = 0;
  const auto [end, fault] = std::from_chars(number.begin(), number.end(), value);
  if (fault != std::errc() || end != number.end()) return std::string(number);
  const auto index = static_cast<std::size_t>(ParseInteger(style).value_or(0));
  const CellStyle shown = index < styles_.size() ? styles_[index] : CellStyle();

  // Day 60 is 29 February 1900, which never was.
  const bool is_day = value >= 0 && value < kYear10000 &&
                      (counts_from_1904_ || shown.kind == kDuration || std::floor(value) != 60);
  if (shown.kind == kNumber || !is_day) {
    // A program may have written more digits of an id than a double holds.
    if (number.find_first_not_of("0123456789") == std::string_view::npos)
      return fmt::format("{:0>{}}", number, shown.digits);
    if (value != std::trunc(value) || std::abs(value) >= kLargestWhole)
      return fmt::format("{}", value);
    return fmt::format("{:0{}.0f}", value + 0.0, shown.digits);
  }
  // A double counts days to a microsecond at best, and Excel itself keeps milliseconds.
  const Micros time = std::llround(value * (kMicrosPerDay / 1000.0)) * 1000;
  if (shown.kind == kDuration || (shown.kind != kDate && value < 1)) return ClockText(time);
  std::int64_t epoch = DaysFromCivil({1899, 12, value < 60 ? 31 : 30});
  if (counts_from_1904_) epoch = DaysFromCivil({1904, 1, 1});
  if (shown.kind == kDate && time % kMicrosPerDay == 0)
    return FormatDate(epoch + (time / kMicrosPerDay));
  return FormatTimestamp((epoch * kMicrosPerDay) + time);
}

void AppendCellText(std::string& out, std::string_view text) {
  constexpr std::size_t kLength = 7;
  for (std::size_t at = 0; (at = text.find("_x")) != std::string_view::npos;) {
    const std::string_view escape = text.substr(at, kLength);
    unsigned code = 0;
    const bool is_escape =
        escape.size() == kLength && escape.back() == '_' &&
        std::from_chars(&escape[2], &escape.back(), code, 16).ptr == &escape.back() &&
        (code < 0xD800 || code > 0xDFFF);
    out += text.substr(0, is_escape ? at : at + 2);
    if (is_escape) AppendUtf8(out, code);
    text.remove_prefix(at + (is_escape ? kLength : 2));
  }
  out += text;
}

}  // namespace weir::formats
