#include "connectors/salesforce/org.h"

#include <fmt/format.h>

#include <utility>

#include "base/secrets.h"
#include "base/text.h"
#include "connectors/web_settings.h"

namespace weir::connectors::salesforce {
namespace {

constexpr std::string_view kUsualVersion = "62.0";
constexpr int kFirstBulkVersion = 47;
constexpr std::int64_t kUsualBulkThreshold = 100'000;
constexpr std::int64_t kLargestSetting = 1'000'000'000'000;
/// After this, a call is let through to learn whether the org has calls to spare again.
constexpr Micros kUsageLifetime = kMicrosPerMinute;

bool IsLimit(const http::Reply& reply) {
  return reply.status == 403 && Fault::Of(reply).code == "REQUEST_LIMIT_EXCEEDED";
}

bool MayPass(const http::Reply& reply) {
  if (IsLimit(reply))
    return ToLower(Fault::Of(reply).message).find("concurrent") != std::string::npos;
  // Salesforce's edge network answers 420 while an org is being moved.
  return http::IsPassing(reply) || reply.status == 420;
}

std::string Said(const http::Reply& reply) {
  const Fault fault = Fault::Of(reply);
  if (fault.code.empty()) return fmt::format("status {}", reply.status);
  return http::Excerpt(fault.code + ": " + fault.message);
}

[[noreturn]] void ThrowUnavailable(const http::Reply& reply) {
  throw Error(codes::kSourceUnavailable,
              {.cause = fmt::format("Salesforce is busy or down ({})", Said(reply)),
               .remedy = IsLimit(reply) ? "try again, or lower `snapshot.max_parallel_tables`"
                                        : "try again later"});
}

std::string SignInRemedy(const Fault& fault, bool has_refresh_token) {
  if (fault.code.starts_with("invalid_client")) return "check `client_id` and `client_secret`";
  if (fault.code.empty()) return "give the org's My Domain address as `instance_url`";
  if (has_refresh_token)
    return "the refresh token may be expired or revoked; authorise the app again";
  return "give the org's My Domain address as `instance_url`, and in the app's OAuth policies "
         "enable the client credentials flow and choose a run-as user";
}

std::string TakeVersion(ConnectionSettings& settings) {
  const Option* option = settings.reader().Find("api_version");
  if (option == nullptr) return std::string(kUsualVersion);
  std::string_view text = option->value;
  if (text.starts_with('v')) text.remove_prefix(1);
  if (text.ends_with(".0")) text.remove_suffix(2);
  const std::int64_t version = ParseInteger(text).value_or(0);
  if (version >= kFirstBulkVersion) return fmt::format("{}.0", version);
  formats::OptionReader::Fail(*option, "is no version that weir can use",
                              fmt::format("write {}.0 or a later one", kFirstBulkVersion));
}

}  // namespace

OrgSettings OrgSettings::Read(const SourceRequest& request) {
  ConnectionSettings settings(request.connection);
  OrgSettings org;
  // Secrets come first, since an error quotes its line of the project file.
  org.refresh_token = settings.Secret("refresh_token").value_or("");
  org.client_secret = org.refresh_token.empty() ? settings.RequiredSecret("client_secret")
                                                : settings.Secret("client_secret").value_or("");
  org.client_id = settings.Required("client_id");
  org.address = TakeAddress(settings, "instance_url", "login_url");
  if (!org.address.is_secure && !org.address.IsLoopback()) {
    formats::OptionReader::Fail(*settings.reader().Find("instance_url", "login_url"),
                                "would send the credentials unencrypted", "start it with https://");
  }
  org.api_version = TakeVersion(settings);
  org.api_reserve = settings.Integer("api_reserve", 0, kLargestSetting).value_or(0);
  org.bulk_threshold =
      settings.Integer("bulk_threshold", 1, kLargestSetting).value_or(kUsualBulkThreshold);
  org.client = TakeClientOptions(settings, request);
  // Salesforce lets a query run for two minutes before it gives up on it.
  if (!settings.Text("timeout_seconds")) org.client.timeout = 3 * kMicrosPerMinute;
  return org;
}

std::string Usage::ToString() const {
  return fmt::format("the Salesforce org has used {} of its {} API calls for 24 hours",
                     WithThousands(used), WithThousands(most));
}

Fault Fault::Of(const http::Reply& reply) {
  if (reply.IsSuccess()) return {};
  const http::Json json(reply.body);
  const http::JsonNode* root = json.root();
  if (http::IsKind(root, http::JsonNode::Kind::kArray) && root->children > 0)
    return {http::MemberText(root->First(), "errorCode"),
            http::MemberText(root->First(), "message")};
  return {http::MemberText(root, "error"), http::MemberText(root, "error_description")};
}

Org::Org(OrgSettings settings)
    : settings_(std::move(settings)),
      client_(settings_.client),
      refresh_token_(settings_.refresh_token) {}

http::Url Org::Address(std::string_view resource) {
  http::Url url = CurrentSession().instance;
  url.path = fmt::format("/services/data/v{}/{}", settings_.api_version, resource);
  return url;
}

http::Reply Org::Call(http::Request request) {
  GuardReserve();
  request.headers.push_back({.name = "Authorization"});
  const auto send = [&](const Session& session) {
    request.headers.back().value = "Bearer " + session.token;
    request.url.is_secure = session.instance.is_secure;
    request.url.host = session.instance.host;
    request.url.port = session.instance.port;
    return client_.Send(request, MayPass);
  };
  const Session session = CurrentSession();
  http::Reply reply = send(session);
  if (reply.status == 401) reply = send(CurrentSession(session.token));
  NoteUsage(reply);
  if (MayPass(reply)) ThrowUnavailable(reply);
  if (IsLimit(reply)) {
    throw Error(codes::kSourceRefused,
                {.cause = fmt::format("the Salesforce org has no API calls left ({})", Said(reply)),
                 .remedy = "calls count for 24 hours, so run again later; update less often, or "
                           "set `api_reserve` to stop before other integrations suffer"});
  }
  return reply;
}

http::Json Org::Expect(const http::Reply& reply, std::string_view subject) {
  if (!reply.IsSuccess()) Refuse(reply, subject);
  http::Json json(reply.body);
  if (http::IsKind(json.root(), http::JsonNode::Kind::kObject)) return json;
  throw Error(codes::kSourceUnavailable,
              {.cause = fmt::format("Salesforce's reply about {} is not a JSON object", subject),
               .remedy = "try again, and check that no proxy answers in its place"});
}

void Org::Refuse(const http::Reply& reply, std::string_view subject) {
  const Fault fault = Fault::Of(reply);
  // A query's fault repeats the query and draws a caret; the last line says what is wrong.
  const std::string_view message = Trim(fault.message);
  const std::string cause = fmt::format(
      "Salesforce refused to give {} ({})", subject,
      fault.code.empty() ? Said(reply)
                         : http::Excerpt(fmt::format("{}: {}", fault.code,
                                                     message.substr(message.rfind('\n') + 1))));
  const auto fail = [&](ErrorCode code, const char* remedy) {
    return Error(code, {.cause = cause, .remedy = remedy});
  };
  if (fault.code == "INVALID_FIELD")
    throw fail(codes::kSourceSchemaChanged, "if it lasts, name the field in `exclude_columns`");
  if (fault.code == "QUERY_TIMEOUT" || fault.code == "INVALID_QUERY_LOCATOR")
    throw fail(codes::kSourceUnavailable,
               "try again; if it lasts, --full-refresh reads the object through Bulk");
  if (fault.code == "INVALID_TYPE")
    throw fail(codes::kUnknownTable, "check that the app's user may read the object");
  if (reply.status == 404)
    throw fail(codes::kSourceRefused,
               "check `instance_url`, and that the org has this `api_version`");
  if (reply.status == 401 || reply.status == 403) {
    throw fail(codes::kSourceRefused,
               "give the app the `api` scope, and its user API Enabled and access to the object");
  }
  throw fail(codes::kSourceRefused,
             "check the user's permissions; leave out an object that cannot be read as a whole");
}

std::string Org::Id() { return CurrentSession().org_id; }

std::optional<Usage> Org::usage() {
  const std::scoped_lock lock(usage_mutex_);
  return usage_;
}

void Org::Notify(Notice::Level level, std::string message) const {
  if (settings_.client.notify) settings_.client.notify({level, std::move(message)});
}

Org::Session Org::CurrentSession(std::string_view ended) {
  const std::scoped_lock lock(session_mutex_);
  if (!session_ || session_->token == ended) session_ = SignIn();
  return *session_;
}

Org::Session Org::SignIn() {
  http::Url form;
  form.SetParameter("grant_type", refresh_token_.empty() ? "client_credentials" : "refresh_token");
  form.SetParameter("client_id", settings_.client_id);
  if (!settings_.client_secret.empty()) form.SetParameter("client_secret", settings_.client_secret);
  if (!refresh_token_.empty()) form.SetParameter("refresh_token", refresh_token_);
  http::Request request{.method = "POST",
                        .url = settings_.address,
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                        .body = form.query};
  request.url.path = "/services/oauth2/token";
  const http::Reply reply = client_.Send(request, MayPass);
  if (MayPass(reply)) ThrowUnavailable(reply);

  const http::Json json(reply.body);
  const std::string token = http::MemberText(json.root(), "access_token");
  HideSecret(token);
  const auto instance = http::Url::Parse(http::MemberText(json.root(), "instance_url"));
  if (!reply.IsSuccess() || token.empty() || !instance) {
    throw Error(codes::kSourceRefused,
                {.cause = fmt::format("the sign-in at {} failed ({})", settings_.address.Origin(),
                                      Said(reply)),
                 .remedy = SignInRemedy(Fault::Of(reply), !refresh_token_.empty())});
  }
  if (!instance->is_secure && instance->Origin() != settings_.address.Origin()) {
    throw Error(codes::kSourceRefused,
                {.cause = fmt::format("the sign-in names {} as the org, which is not encrypted",
                                      instance->Origin()),
                 .remedy = "check that `instance_url` is Salesforce's own address"});
  }
  const std::string rotated = http::MemberText(json.root(), "refresh_token");
  if (!refresh_token_.empty() && !rotated.empty() && rotated != refresh_token_) {
    HideSecret(rotated);
    refresh_token_ = rotated;
    Notify(Notice::Level::kWarning,
           "Salesforce replaced the refresh token, and weir stores no secret, so the next run may "
           "fail to sign in; use client credentials, or turn off the app's token rotation");
  }
  // The user's address ends in /id/<org>/<user>.
  const std::vector<std::string> user = Split(http::MemberText(json.root(), "id"), '/');
  return {token, *instance, user.size() > 2 ? user[user.size() - 2] : ""};
}

void Org::NoteUsage(const http::Reply& reply) {
  constexpr std::string_view kKey = "api-usage=";
  for (const std::string& entry : Split(reply.Find("Sforce-Limit-Info").value_or(""), ',')) {
    std::string_view text = Trim(entry);
    if (!text.starts_with(kKey)) continue;
    text = text.substr(0, text.find(';')).substr(kKey.size());
    const auto used = ParseInteger(text.substr(0, text.find('/')));
    const auto most = ParseInteger(text.substr(text.find('/') + 1));
    if (!used || !most || *used < 0 || *most <= 0) continue;
    const Usage usage{*used, *most};
    const std::scoped_lock lock(usage_mutex_);
    const bool was_near = usage_ && usage_->IsNearLimit();
    if (usage.IsNearLimit() && !was_near) Notify(Notice::Level::kWarning, usage.ToString());
    // Replies to calls that were made together come in any order.
    if (usage_ && usage.used < usage_->used && Now() - usage_time_ < kMicrosPerSecond) continue;
    usage_ = usage;
    usage_time_ = Now();
  }
}

void Org::GuardReserve() {
  const std::scoped_lock lock(usage_mutex_);
  if (settings_.api_reserve == 0 || !usage_ || Now() - usage_time_ > kUsageLifetime ||
      usage_->most - usage_->used > settings_.api_reserve) {
    return;
  }
  throw Error(codes::kSourceRefused,
              {.cause = fmt::format("{}, and `api_reserve` keeps {} for others", usage_->ToString(),
                                    WithThousands(settings_.api_reserve)),
               .remedy = "run again when older calls no longer count, or lower `api_reserve`"});
}

}  // namespace weir::connectors::salesforce
