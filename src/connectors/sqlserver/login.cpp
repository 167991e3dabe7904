#include "connectors/sqlserver/login.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"
#include "connectors/odbc/drivers.h"
#include "connectors/sqlserver/freetds.h"

namespace weir::connectors::sqlserver {
namespace {

using formats::OptionReader;

/// The protocol allows 128 characters in each, and FreeTDS reads lines of 255 bytes.
constexpr std::size_t kLongestSetting = 512;
constexpr std::size_t kLongestHost = 240;

bool IsHostName(std::string_view text, std::string_view also) {
  return text.size() <= kLongestHost && std::ranges::all_of(text, [&](unsigned char letter) {
           return std::isalnum(letter) != 0 || also.find(letter) != std::string_view::npos;
         });
}

void RefuseUnsendable(OptionReader& reader) {
  for (const char* name : {"database", "user", "username", "password", "driver"}) {
    const Option* option = reader.Find(name);
    if (option == nullptr) continue;
    if (option->value.size() > kLongestSetting || option->value.find('\0') != std::string::npos)
      OptionReader::Fail(*option, "is too long, or has a NUL", "check where its value comes from");
  }
}

void ReadDriver(ConnectionSettings& settings, Login& login) {
  const Option* option = settings.reader().Find("driver");
  if (option == nullptr) {
    login.driver = odbc::LibraryFolder() + "/libtdsodbc.so";
    return;
  }
  const bool is_path = option->value.find('/') != std::string::npos;
  login.driver = is_path ? *settings.Path("driver") : option->value;
  // A driver ignores the keys that it does not know, and then checks no certificate.
  const std::string name = ToLower(std::filesystem::path(login.driver).filename().string());
  if (name.find("freetds") != std::string::npos || name.find("tdsodbc") != std::string::npos)
    return;
  login.is_microsoft = name.find("msodbcsql") != std::string::npos ||
                       (name.starts_with("odbc driver ") && name.ends_with(" for sql server"));
  if (login.is_microsoft) return;
  OptionReader::Fail(*option, "names neither Microsoft's driver nor FreeTDS",
                     "write `ODBC Driver 18 for SQL Server`, or the path of libmsodbcsql or "
                     "libtdsodbc; without it, weir uses its own FreeTDS");
}

void ReadTls(ConnectionSettings& settings, Login& login) {
  OptionReader& reader = settings.reader();
  login.encryption =
      Encryption(reader.Choice("encryption", {"required", "strict", "optional"}).value_or(0));
  login.trusts_any_certificate = reader.Flag("trust_server_certificate").value_or(false);
  login.ca_file = settings.Path("ca_file").value_or("");
  login.certificate_host = settings.Text("host_name_in_certificate").value_or("");
  if (!IsHostName(login.certificate_host, ".-_:*")) {
    OptionReader::Fail(*reader.Find("host_name_in_certificate"), "is not a host name",
                       "write the name as the certificate has it");
  }
  if (login.is_microsoft && !login.ca_file.empty()) {
    OptionReader::Fail(*reader.Find("ca_file"), "has no effect on Microsoft's driver",
                       "name the file in the variable SSL_CERT_FILE instead");
  }
  const bool wants_check = login.encryption == Encryption::kStrict || !login.ca_file.empty() ||
                           !login.certificate_host.empty();
  if (login.trusts_any_certificate && wants_check) {
    OptionReader::Fail(*reader.Find("trust_server_certificate"),
                       "turns off the check that `ca_file`, `host_name_in_certificate` or "
                       "`encryption: strict` asks for",
                       "remove one of them");
  }
}

}  // namespace

std::string Login::Address() const { return fmt::format("{}:{}", host, port); }

Login ReadLogin(const Connection& connection) {
  ConnectionSettings settings(connection);
  Login login{.host = settings.Required("host"), .location = connection.location};
  if (!IsHostName(login.host, ".-_:") || std::ranges::count(login.host, ':') == 1) {
    OptionReader::Fail(*settings.reader().Find("host"), "is not a host name or an address",
                       "give the port, of a named instance too, in `port`");
  }
  login.port = static_cast<int>(settings.Integer("port", 1, 65'535).value_or(login.port));
  login.database = settings.Text("database").value_or("");
  login.user = settings.Required("user", "username");
  login.password = settings.RequiredSecret("password");
  RefuseUnsendable(settings.reader());
  ReadDriver(settings, login);
  ReadTls(settings, login);
  if (const auto seconds = settings.Integer("connect_timeout", 1, 3600))
    login.connect_timeout = *seconds * kMicrosPerSecond;
  if (const auto seconds = settings.Integer("query_timeout", 0, 86'400))
    login.query_timeout = *seconds * kMicrosPerSecond;
  settings.reader().RefuseUnknown();
  return login;
}

odbc::SessionOptions OptionsToConnect(const Login& login, const std::string& database) {
  odbc::SessionOptions options{.connect_timeout = login.connect_timeout,
                               .timeout = login.query_timeout};
  odbc::Attributes attributes = {{"Driver", odbc::DriverValue(login.driver)}};
  if (login.is_microsoft) {
    constexpr std::array kLevels = {"yes", "strict", "no"};
    attributes.insert(attributes.end(),
                      {{"Server", fmt::format("tcp:{},{}", login.host, login.port)},
                       {"Encrypt", kLevels.at(static_cast<std::size_t>(login.encryption))},
                       {"TrustServerCertificate", login.trusts_any_certificate ? "yes" : "no"},
                       // A connection that came back by itself would hide a restore.
                       {"ConnectRetryCount", "0"}});
  } else {
    const auto entry = std::make_shared<FreeTdsEntry>(login);
    attributes.insert(attributes.end(),
                      {{"Servername", entry->name()}, {"ClientCharset", "UTF-8"}});
    options.held_to_connect = entry;
  }
  if (!login.certificate_host.empty())
    attributes.emplace_back("HostNameInCertificate", login.certificate_host);
  if (!database.empty()) attributes.emplace_back("Database", database);
  attributes.insert(attributes.end(),
                    {{"APP", "weir"}, {"UID", login.user}, {"PWD", login.password}});
  options.connection_string = odbc::ConnectionString(attributes);
  return options;
}

}  // namespace weir::connectors::sqlserver
