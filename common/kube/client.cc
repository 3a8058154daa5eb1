#include "common/kube/client.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/utf8.h"
#include "common/kube/rate_limiter.h"

namespace npud::kube {
namespace {

constexpr int kPageSize = 500;
constexpr Duration kLongestRetryAfter = 5min;
constexpr const char* kMergePatch = "application/strategic-merge-patch+json";

bool HasCause(const Json& status, const char* member, std::string_view value) {
  return std::ranges::any_of(ItemsAt(status, "details", "causes"),
                             [&](const Json& cause) { return TextAt(cause, member) == value; });
}

absl::StatusCode CodeFor(int64_t http_code, const Json& status) {
  using enum absl::StatusCode;
  if (HasCause(status, "reason", "ResourceVersionTooLarge")) return kOutOfRange;
  // A patch that names another UID is refused as an attempt to change it.
  if (HasCause(status, "field", "metadata.uid")) return kAborted;
  switch (http_code) {
    case 400:
    case 413:
    case 422:
      return kInvalidArgument;
    case 401:
      return kUnauthenticated;
    case 403:
      // A namespace that is being deleted takes no new object, ever.
      return HasCause(status, "reason", "NamespaceTerminating") ? kNotFound : kPermissionDenied;
    case 404:
      // A proxy's 404 says nothing about the object.
      return TextAt(status, "kind") == "Status" ? kNotFound : kUnavailable;
    case 409:
      return TextAt(status, "reason") == "AlreadyExists" ? kAlreadyExists : kAborted;
    case 410:
      return kOutOfRange;
    case 429:
      return kResourceExhausted;
    default:
      return kUnavailable;
  }
}

absl::Status ErrorFrom(int64_t http_code, const Json& status) {
  return {CodeFor(http_code, status),
          fmt::format("{} (HTTP {})", Excerpt(TextAt(status, "message"), 500), http_code)};
}

std::string Parameter(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, UrlEncode(value));
}

std::string FieldSelector(const Selector& selector) {
  std::string fields = selector.fields;
  if (!selector.name.empty()) fields += (fields.empty() ? "metadata.name=" : ",metadata.name=");
  return Parameter("fieldSelector", fields + selector.name);
}

std::string CollectionPath(Kind kind, const std::string& ns) {
  return fmt::format("/{}/{}{}/{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version,
                     ns.empty() ? "" : "/namespaces/" + UrlEncode(ns), kind.plural);
}

std::string PathOf(const Ref& ref) {
  return CollectionPath(ref.kind, ref.ns) + "/" + UrlEncode(ref.name);
}

JsonObject Named(const Ref& ref, JsonObject object) {
  object["apiVersion"] = ref.kind.api_version;
  object["kind"] = ref.kind.name;
  Section(object, "metadata")["name"] = ref.name;
  if (!ref.ns.empty()) Section(object, "metadata")["namespace"] = ref.ns;
  return object;
}

}  // namespace

absl::StatusOr<Json> ObjectFrom(const absl::StatusOr<HttpResponse>& response) {
  if (!response.ok()) return response.status();
  absl::StatusOr<Json> object = ParseJson(response->body);
  if (!response->ok()) {
    return ErrorFrom(response->code,
                     object.value_or(JsonObject{{"message", Excerpt(response->body, 200)}}));
  }
  if (!object.ok()) return absl::DataLossError("the answer: " + MessageOf(object.status()));
  if (object->is_object()) return object;
  return absl::DataLossError("the answer is not a JSON object");
}

absl::StatusOr<WatchEvent> ParseWatchEvent(std::string_view line) {
  absl::StatusOr<Json> event = ParseJson(line);
  if (!event.ok()) return absl::DataLossError("a watch event: " + MessageOf(event.status()));
  const Json& object = At(*event, "object");
  const std::string type = TextAt(*event, "type");
  if (type == "ERROR") return ErrorFrom(IntAt(object, "code").value_or(0), object);
  // Resuming from no version would skip whatever was deleted meanwhile.
  if (VersionOf(object).empty()) return absl::DataLossError("a watch event has no version");
  using enum WatchEvent::Type;
  for (const auto& [name, meaning] : {std::pair{"ADDED", kPresent},
                                      {"MODIFIED", kPresent},
                                      {"DELETED", kGone},
                                      {"BOOKMARK", kBookmark}}) {
    if (type == name) return WatchEvent{meaning, std::move(event->at("object"))};
  }
  return absl::DataLossError("a watch event is of an unknown type");
}

absl::StatusOr<Client> Client::Connect(Loop& loop, const HttpEndpoint& endpoint, Options options) {
  ASSIGN_OR_RETURN(HttpClient http, HttpClient::Create(loop, endpoint));
  return Client(loop, std::move(http), std::move(options));
}

Client::Result Client::Get(const Ref& ref) { return Send("get", {.target = PathOf(ref)}); }

Client::Result Client::List(const Selector& selector, const Page& page) {
  // With a limit, the version would be taken as exact, and be looked up in etcd.
  const std::string query =
      page.not_older_than.empty()
          ? fmt::format("?limit={}{}", kPageSize, Parameter("continue", page.continue_from))
          : "?resourceVersion=" + UrlEncode(page.not_older_than);
  const std::string path = CollectionPath(selector.kind, selector.ns);
  return Send("list", {.target = path + query + FieldSelector(selector)});
}

Async<absl::Status> Client::Watch(Selector selector, std::string version, Duration length,
                                  Task on_open, std::function<void(const WatchEvent&)> on_event) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(length);
  // An error arrives as an event. It stops the events, and is reported when the stream ends. After
  // a malformed event the server would go on for minutes, so the stream is ended from here.
  absl::Status error;
  const auto on_line = [&](std::string_view line) {
    if (!error.ok()) return absl::OkStatus();
    const absl::StatusOr<WatchEvent> event = ParseWatchEvent(line);
    error = event.status();
    if (event.ok()) on_event(*event);
    return absl::IsDataLoss(error) ? error : absl::OkStatus();
  };
  const std::string target =
      fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                  CollectionPath(selector.kind, selector.ns), seconds.count(),
                  Parameter("resourceVersion", version), FieldSelector(selector));
  const auto end = co_await Send("watch", {.target = target,
                                           .on_line = on_line,
                                           .on_open = std::move(on_open),
                                           .stream_timeout = seconds + options_.timeout});
  co_return error.ok() ? end.status() : error;
}

Client::Result Client::Create(const Ref& ref, JsonObject object) {
  return Write("create", ref, {.method = "POST", .target = CollectionPath(ref.kind, ref.ns)},
               Named(ref, std::move(object)));
}

Client::Result Client::Update(const Ref& ref, JsonObject object) {
  return Write("update", ref, {.method = "PUT", .target = PathOf(ref)},
               Named(ref, std::move(object)));
}

Client::Result Client::Patch(const Ref& ref, JsonObject patch, const char* subresource) {
  return Write(
      "patch", ref,
      {.method = "PATCH", .target = PathOf(ref) + subresource, .content_type = kMergePatch},
      std::move(patch));
}

Client::Result Client::Write(std::string_view verb, const Ref& ref, HttpRequest request,
                             JsonObject object) {
  if (!ref.uid.empty()) Section(object, "metadata")["uid"] = ref.uid;
  if (options_.dry_run) request.target += "?dryRun=All";
  request.body = ToJson(std::move(object));
  return Send(verb, std::move(request));
}

Client::Result Client::Send(std::string_view verb, HttpRequest request) {
  while (loop_.now() < throttled_until_) co_await SleepUntil(loop_, throttled_until_);
  request.timeout = options_.timeout;
  const bool stream = request.on_line != nullptr;
  const Instant start = loop_.now();
  const absl::StatusOr<HttpResponse> response = co_await http_.Fetch(std::move(request));
  if (response.ok() && response->retry_after > 0ms) {
    const Duration wait = std::min(response->retry_after, kLongestRetryAfter);
    throttled_until_ = loop_.now() + RandomDuration(wait, wait * 3 / 2);
  }
  absl::StatusOr<Json> object =
      stream && response.ok() && response->ok() ? Json() : ObjectFrom(response);
  const std::chrono::duration<double> took = loop_.now() - start;
  if (options_.observe) options_.observe(verb, object.status(), took.count());
  co_return object;
}

}  // namespace npud::kube
