#include "common/kube/client.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/backoff.h"
#include "common/base/utf8.h"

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

std::string SelectorOf(const Scope& scope) {
  std::string fields = scope.fields;
  if (!scope.name.empty()) fields += (fields.empty() ? "metadata.name=" : ",metadata.name=");
  return Parameter("fieldSelector", fields + scope.name);
}

std::string CollectionPath(Kind kind, const std::string& ns) {
  return fmt::format("/{}/{}{}/{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version,
                     ns.empty() ? "" : "/namespaces/" + UrlEncode(ns), kind.plural);
}

std::string PathOf(const Ref& ref) {
  return CollectionPath(ref.kind, ref.ns) + "/" + UrlEncode(ref.name);
}

JsonObject& MetadataOf(Json& object) {
  Json& metadata = object.as_object()["metadata"];
  return metadata.is_object() ? metadata.get_object() : metadata.emplace_object();
}

Json Named(const Ref& ref, Json object) {
  object.as_object()["apiVersion"] = ref.kind.api_version;
  object.as_object()["kind"] = ref.kind.name;
  MetadataOf(object)["name"] = ref.name;
  if (!ref.ns.empty()) MetadataOf(object)["namespace"] = ref.ns;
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

Handle Client::Get(const Ref& ref, Reply reply) {
  return Send("get", {.target = PathOf(ref)}, std::move(reply));
}

Handle Client::List(const Scope& scope, const Page& page, Reply reply) {
  // With a limit, the version would be taken as exact, and be looked up in etcd.
  const std::string query =
      page.not_older_than.empty()
          ? fmt::format("?limit={}{}", kPageSize, Parameter("continue", page.continue_from))
          : "?resourceVersion=" + UrlEncode(page.not_older_than);
  return Send("list", {.target = CollectionPath(scope.kind, scope.ns) + query + SelectorOf(scope)},
              std::move(reply));
}

Handle Client::Watch(const Scope& scope, const std::string& version, Duration length,
                     WatchCallbacks callbacks) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(length);
  // An error arrives as an event. It stops the events, and is reported when the stream ends. After
  // a malformed event the server would go on for minutes, so the stream is ended from here.
  auto failure = std::make_shared<absl::Status>();
  auto on_line = [failure, on_event = std::move(callbacks.on_event)](std::string_view line) {
    if (!failure->ok()) return absl::OkStatus();
    const absl::StatusOr<WatchEvent> event = ParseWatchEvent(line);
    *failure = event.status();
    if (event.ok()) on_event(*event);
    return absl::IsDataLoss(*failure) ? *failure : absl::OkStatus();
  };
  return Send("watch",
              {.target = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                                     CollectionPath(scope.kind, scope.ns), seconds.count(),
                                     Parameter("resourceVersion", version), SelectorOf(scope)),
               .on_line = std::move(on_line),
               .on_open = std::move(callbacks.on_open),
               .stream_timeout = seconds + options_.timeout},
              [failure, on_end = std::move(callbacks.on_end)](const absl::StatusOr<Json>& end) {
                on_end(failure->ok() ? end.status() : *failure);
              });
}

Handle Client::Create(const Ref& ref, Json object, Reply reply) {
  return Write("create", ref, {.method = "POST", .target = CollectionPath(ref.kind, ref.ns)},
               Named(ref, std::move(object)), std::move(reply));
}

Handle Client::Update(const Ref& ref, Json object, Reply reply) {
  return Write("update", ref, {.method = "PUT", .target = PathOf(ref)},
               Named(ref, std::move(object)), std::move(reply));
}

Handle Client::Patch(const Ref& ref, Json patch, Reply reply) {
  return Write("patch", ref,
               {.method = "PATCH", .target = PathOf(ref), .content_type = kMergePatch},
               std::move(patch), std::move(reply));
}

Handle Client::PatchStatus(const Ref& ref, Json patch, Reply reply) {
  return Write("patch", ref,
               {.method = "PATCH", .target = PathOf(ref) + "/status", .content_type = kMergePatch},
               std::move(patch), std::move(reply));
}

Handle Client::Write(std::string_view verb, const Ref& ref, HttpRequest request, Json object,
                     Reply reply) {
  if (!ref.uid.empty()) MetadataOf(object)["uid"] = ref.uid;
  if (options_.dry_run) request.target += "?dryRun=All";
  request.body = ToJson(object);
  return Send(verb, std::move(request), std::move(reply));
}

Handle Client::Send(std::string_view verb, HttpRequest request, Reply reply) {
  if (const auto wait = std::chrono::ceil<Duration>(quiet_until_ - SteadyClock::now());
      wait > 0ms) {
    auto step = std::make_shared<Handle>();
    *step = loop_.After(wait, [=, this, &next = *step] { next = Send(verb, request, reply); });
    return Handle([step] { step->Cancel(); });
  }
  request.timeout = options_.timeout;
  const bool stream = request.on_line != nullptr;
  return http_.Send(std::move(request),
                    [this, verb, stream, start = SteadyClock::now(),
                     reply = std::move(reply)](const absl::StatusOr<HttpResponse>& response) {
                      if (response.ok() && response->retry_after > 0ms) {
                        const Duration wait = std::min(response->retry_after, kLongestRetryAfter);
                        quiet_until_ = SteadyClock::now() + RandomDuration(wait, wait * 3 / 2);
                      }
                      absl::StatusOr<Json> object =
                          stream && response.ok() && response->ok() ? Json() : ObjectFrom(response);
                      if (options_.observe)
                        options_.observe(verb, object.status(), SecondsSince(start));
                      reply(std::move(object));
                    });
}

}  // namespace npud::kube
