#include "common/kube/client.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/backoff.h"

namespace npud::kube {
namespace {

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
          fmt::format("{} (HTTP {})", TextAt(status, "message"), http_code)};
}

std::string Parameter(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, UrlEncode(value));
}

std::string SelectorsOf(const Scope& scope) {
  std::string fields = scope.fields;
  if (!scope.name.empty()) fields += (fields.empty() ? "metadata.name=" : ",metadata.name=");
  return Parameter("fieldSelector", fields + scope.name) + Parameter("labelSelector", scope.labels);
}

JsonObject& MetadataOf(Json& object) {
  Json& metadata = object.as_object()["metadata"];
  return metadata.is_object() ? metadata.get_object() : metadata.emplace_object();
}

Json Named(const Ref& ref, Json object) {
  SetKind(ref.kind, object);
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
                     object.value_or(JsonObject{{"message", response->body.substr(0, 200)}}));
  }
  if (object.ok() && object->is_object()) return object;
  return absl::DataLossError("the answer is not a JSON object");
}

struct Client::Call {
  std::string_view verb;
  Kind kind;
  std::string ns;
  HttpRequest request;
  Reply reply;
  Handle step;
};

Handle Client::Get(const Ref& ref, Reply reply) {
  return Start("get", ref.kind, ref.ns, {.target = "/" + UrlEncode(ref.name)}, std::move(reply));
}

Handle Client::List(const Scope& scope, const Page& page, Reply reply) {
  // With a limit, the version would be taken as exact, and be looked up in etcd.
  const std::string query =
      page.not_older_than.empty()
          ? fmt::format("?limit={}{}", page.size, Parameter("continue", page.continue_from))
          : "?resourceVersion=" + UrlEncode(page.not_older_than);
  return Start("list", scope.kind, scope.ns, {.target = query + SelectorsOf(scope)},
               [kind = scope.kind, reply = std::move(reply)](absl::StatusOr<Json> list) {
                 if (list.ok() && At(*list, "items").is_array()) {
                   for (Json& item : list->at("items").get_array()) SetKind(kind, item);
                 }
                 reply(std::move(list));
               });
}

Handle Client::Watch(const Scope& scope, const std::string& version, Duration length,
                     WatchCallbacks callbacks) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(length);
  // An error arrives as an event. It stops the events, and is reported when the stream ends.
  auto failure = std::make_shared<absl::Status>();
  auto on_line = [failure, on_event = std::move(callbacks.on_event)](std::string_view line) {
    if (!failure->ok()) return;
    absl::StatusOr<Json> event = ParseJson(line);
    if (!event.ok() || !At(*event, "object").is_object()) {
      *failure = absl::DataLossError("a watch event is malformed");
    } else if (const std::string type = TextAt(*event, "type"); type == "ERROR") {
      *failure = ErrorFrom(IntAt(*event, "object", "code").value_or(0), At(*event, "object"));
    } else {
      on_event(type, std::move(event->at("object")));
    }
  };
  return Start("watch", scope.kind, scope.ns,
               {.target = fmt::format("?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                                      seconds.count(), Parameter("resourceVersion", version),
                                      SelectorsOf(scope)),
                .on_line = std::move(on_line),
                .on_open = std::move(callbacks.on_open),
                .stream_timeout = seconds + options_.timeout},
               [failure, on_end = std::move(callbacks.on_end)](const absl::StatusOr<Json>& end) {
                 on_end(failure->ok() ? end.status() : *failure);
               });
}

Handle Client::Create(const Ref& ref, Json object, Reply reply) {
  return Write("create", ref, {.method = "POST"}, Named(ref, std::move(object)), std::move(reply));
}

Handle Client::Update(const Ref& ref, Json object, Reply reply) {
  return Write("update", ref, {.method = "PUT", .target = "/" + UrlEncode(ref.name)},
               Named(ref, std::move(object)), std::move(reply));
}

Handle Client::Patch(const Ref& ref, Json patch, Reply reply) {
  return Write(
      "patch", ref,
      {.method = "PATCH", .target = "/" + UrlEncode(ref.name), .content_type = kMergePatch},
      std::move(patch), std::move(reply));
}

Handle Client::PatchStatus(const Ref& ref, Json patch, Reply reply) {
  const std::string target = "/" + UrlEncode(ref.name) + "/status";
  return Write("patch", ref, {.method = "PATCH", .target = target, .content_type = kMergePatch},
               std::move(patch), std::move(reply));
}

Handle Client::Write(std::string_view verb, const Ref& ref, HttpRequest request, Json object,
                     Reply reply) {
  if (!ref.uid.empty()) MetadataOf(object)["uid"] = ref.uid;
  if (options_.dry_run) request.target += "?dryRun=All";
  request.body = ToJson(object);
  return Start(verb, ref.kind, ref.ns, std::move(request), std::move(reply));
}

Handle Client::Start(std::string_view verb, Kind kind, const std::string& ns, HttpRequest request,
                     Reply reply) {
  auto call = std::make_shared<Call>(Call{verb, kind, ns, std::move(request), std::move(reply)});
  Advance(*call);
  return Handle([call] { call->step.Cancel(); });
}

void Client::Advance(Call& call) {
  const auto wait = std::chrono::ceil<Duration>(quiet_until_ - SteadyClock::now());
  if (wait > 0ms) {
    call.step = loop_.After(wait, [this, &call] { Advance(call); });
  } else if (const auto collection = mapper_.CollectionPath(call.kind, call.ns)) {
    call.request.target.insert(0, *collection);
    Send(call, call.verb, std::move(call.request), std::move(call.reply));
  } else {
    Discover(call);
  }
}

void Client::Discover(Call& call) {
  Send(call, "discover", {.target = RestMapper::DiscoveryPath(call.kind)},
       [this, &call](const absl::StatusOr<Json>& resources) {
         if (resources.ok()) mapper_.Learn(*resources);
         if (mapper_.CollectionPath(call.kind, call.ns)) {
           Advance(call);
           return;
         }
         const Reply reply = std::move(call.reply);  // It may destroy the call.
         const bool lacking = resources.ok() || absl::IsNotFound(resources.status());
         reply(lacking
                   ? absl::UnimplementedError(fmt::format("the server has no {}", call.kind.name))
                   : resources.status());
       });
}

void Client::Send(Call& call, std::string_view verb, HttpRequest request, Reply reply) {
  request.timeout = options_.timeout;
  const bool stream = request.on_line != nullptr;
  call.step = http_.Send(
      std::move(request), [this, verb, stream, start = SteadyClock::now(),
                           reply = std::move(reply)](const absl::StatusOr<HttpResponse>& response) {
        if (response.ok() && response->retry_after > 0ms) {
          const Duration wait = std::min(response->retry_after, kLongestRetryAfter);
          quiet_until_ = SteadyClock::now() + RandomDuration(wait, wait * 3 / 2);
        }
        absl::StatusOr<Json> object =
            stream && response.ok() && response->ok() ? Json() : ObjectFrom(response);
        if (options_.observe) options_.observe(verb, object.status(), SecondsSince(start));
        reply(std::move(object));
      });
}

}  // namespace npud::kube
