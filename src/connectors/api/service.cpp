#include "connectors/api/service.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/secrets.h"
#include "base/text.h"
#include "connectors/web_settings.h"

namespace weir::connectors::api {
namespace {

using formats::OptionReader;

bool SoundsSecret(std::string_view header) {
  const std::string name = ToLower(header);
  return std::ranges::any_of(
      std::array{"auth", "key", "token", "secret", "password", "cookie"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

std::string Answer(const http::Reply& reply) {
  const bool is_page = Trim(reply.body).starts_with('<');
  const std::string said = is_page ? "" : http::Excerpt(reply.body);
  return fmt::format("status {}{}{}", reply.status, said.empty() ? "" : ": ", said);
}

}  // namespace

Service::Service(const SourceRequest& request) : client_(ReadSettings(request)) {}

http::ClientOptions Service::ReadSettings(const SourceRequest& request) {
  ConnectionSettings settings(request.connection);
  // An error quotes its line of the project file, so all secrets are known before any is checked.
  token_ = Trim(settings.Secret("token", "bearer_token").value_or(""));
  HideSecret(token_);
  settings.Secret("password");
  ReadHeaders(settings, request.connection);
  ReadCredentials(settings);
  const auto is_accept = [](const auto& header) { return EqualsIgnoreCase(header.name, "Accept"); };
  if (std::ranges::none_of(headers_, is_accept)) headers_.push_back({"Accept", "application/json"});

  base_ = TakeAddress(settings, "base_url", "url");
  const bool allows_http = settings.reader().Flag("allow_http").value_or(false);
  if (has_credentials_ && !base_.is_secure && !base_.IsLoopback() && !allows_http) {
    OptionReader::Fail(*settings.reader().Find("base_url", "url"),
                       "would send the credentials unencrypted",
                       "start it with https://, or on a trusted network set `allow_http: true`");
  }
  return TakeClientOptions(settings, request);
}

void Service::ReadHeaders(ConnectionSettings& settings, const Connection& written) {
  const Options headers = settings.Below("headers.");
  for (const Option& header : headers) {
    const auto is_reference = [&](const Option& option) {
      return option.name == "headers." + header.name && option.value != header.value;
    };
    if (!SoundsSecret(header.name) && std::ranges::none_of(written.options, is_reference)) continue;
    has_credentials_ = true;
    const std::string_view value = Trim(header.value);
    HideSecret(value);
    HideSecret(value.substr(value.rfind(' ') + 1));  // Without a scheme such as Bearer.
  }
  for (const Option& header : headers)
    AddHeader({header.name, std::string(Trim(header.value))}, header);
}

void Service::ReadCredentials(ConnectionSettings& settings) {
  OptionReader& reader = settings.reader();
  const Option* token = reader.Find("token", "bearer_token");
  const Option* header = reader.Find("token_header");
  const Option* parameter = reader.Find("token_parameter");
  const Option* user = reader.Find("user", "username");
  const Option* password = reader.Find("password");
  if (token != nullptr || header != nullptr || parameter != nullptr) {
    settings.Required("token", "bearer_token");
    if (header != nullptr && parameter != nullptr)
      OptionReader::Fail(*parameter, "cannot be combined with `token_header`", "keep one");
    if (parameter != nullptr) {
      token_parameter_ = settings.Required("token_parameter");
    } else if (header != nullptr) {
      AddHeader({header->value, token_}, *header);
    } else {
      AddHeader({"Authorization", "Bearer " + token_}, *token);
    }
    has_credentials_ = true;
  }
  if (user == nullptr && password == nullptr) return;
  const std::string name = settings.Required("user", "username");
  if (password == nullptr || password->value.empty()) HideSecret(name);  // It is then an API key.
  if (name.find(':') != std::string::npos)
    OptionReader::Fail(*user, "has a colon", "give what follows it as `password`");
  const std::string pair = EncodeBase64(name + ":" + (password == nullptr ? "" : password->value));
  HideSecret(pair);
  AddHeader({"Authorization", "Basic " + pair}, *user);
  has_credentials_ = true;
}

void Service::AddHeader(http::Header header, const Option& setting) {
  if (!header.IsValid()) {
    OptionReader::Fail(setting, "makes a header that cannot be sent",
                       "a name has no space or colon, and a value no line break");
  }
  for (const http::Header& other : headers_) {
    if (!EqualsIgnoreCase(other.name, header.name)) continue;
    OptionReader::Fail(setting, fmt::format("sets the header {} a second time", header.name),
                       "keep one of the settings that give it");
  }
  headers_.push_back(std::move(header));
}

http::Reply Service::Get(http::Url url) {
  Require(url.Origin() == base_.Origin(), "credentials go only to their own origin");
  if (!token_parameter_.empty()) url.SetParameter(token_parameter_, token_);
  return client_.Send({.url = std::move(url), .headers = headers_});
}

http::Url Service::WithoutToken(http::Url url) const {
  if (!token_parameter_.empty()) url.RemoveParameter(token_parameter_);
  return url;
}

void Service::Refuse(const http::Reply& reply, const std::string& subject) const {
  const auto fail = [&](ErrorCode code, std::string remedy) {
    return Error(code, {.cause = fmt::format("{} did not give {} ({})", base_.Origin(), subject,
                                             Answer(reply)),
                        .remedy = std::move(remedy)});
  };
  if (reply.status == 429) {
    throw fail(codes::kSourceUnavailable,
               "run again later, raise `max_retries`, or lower `snapshot.max_parallel_tables`");
  }
  if (http::IsPassing(reply)) throw fail(codes::kSourceUnavailable, "try again later");
  if (reply.status == 401 || reply.status == 403) {
    throw fail(codes::kSourceRefused,
               has_credentials_ ? "check that the credentials are current, and may read this"
                                : "give the connection a `token`, or a `user` and a `password`");
  }
  if (reply.status == 404)
    throw fail(codes::kUnknownTable, "check `base_url`, and the table's `path` below it");
  throw fail(codes::kSourceRefused, "check the table's connector_options against the API's manual");
}

}  // namespace weir::connectors::api
