// Requests to the API server, one for each call. Nothing here is cached or retried.
//
// An error's code says what to do next:
//   kNotFound, kAlreadyExists   the object is missing, or is there
//   kAborted                    a precondition failed: read again, then decide again
//   kOutOfRange                 the server no longer has, or does not yet have, that version
//   kInvalidArgument            the request is wrong, and repeating it will not help
//   anything else               try again later
// After a Retry-After, all requests wait for at least that long.
#pragma once

#include <functional>
#include <string>

#include "common/async/loop.h"
#include "common/http/client.h"
#include "common/kube/object.h"

namespace npud::kube {

// The object in a response, or the error that it stands for.
absl::StatusOr<Json> ObjectFrom(const absl::StatusOr<HttpResponse>& response);

struct WatchEvent {
  enum class Type { kPresent, kGone, kBookmark };

  Type type;
  Json object;  // Always has a version.
};

// One line of a watch, or the error that it stands for.
absl::StatusOr<WatchEvent> ParseWatchEvent(std::string_view line);

class Client {
 public:
  using Reply = std::function<void(absl::StatusOr<Json>)>;

  struct Options {
    // The server checks each write and answers as usual, but stores nothing.
    bool dry_run = false;
    Duration timeout = 10s;
    // Hears of each request that ended, for metrics.
    std::function<void(std::string_view verb, const absl::Status&, double seconds)> observe;
  };

  struct Page {
    // Empty for the newest. Otherwise any version that is no older, which the server's own cache
    // can answer; it then sends everything at once.
    std::string not_older_than;
    std::string continue_from;
  };

  struct WatchCallbacks {
    Task on_open;
    std::function<void(const WatchEvent&)> on_event;
    // With no error when the server ended it.
    std::function<void(absl::Status)> on_end;
  };

  Client(Loop& loop, HttpClient http, Options options)
      : loop_(loop), http_(std::move(http)), options_(std::move(options)) {}

  Handle Get(const Ref& ref, Reply reply);
  Handle List(const Scope& scope, const Page& page, Reply reply);
  // The server is asked to end the watch after `length`. If it does not, it is taken for dead.
  Handle Watch(const Scope& scope, const std::string& version, Duration length,
               WatchCallbacks callbacks);

  // These two take name and namespace from `ref`. The object's resourceVersion is a precondition.
  Handle Create(const Ref& ref, Json object, Reply reply);
  Handle Update(const Ref& ref, Json object, Reply reply);
  // A strategic merge patch. A resourceVersion in its metadata is a precondition, as is `ref.uid`.
  Handle Patch(const Ref& ref, Json patch, Reply reply);
  Handle PatchStatus(const Ref& ref, Json patch, Reply reply);

 private:
  Handle Write(std::string_view verb, const Ref& ref, HttpRequest request, Json object,
               Reply reply);
  Handle Send(std::string_view verb, HttpRequest request, Reply reply);

  Loop& loop_;
  HttpClient http_;
  Options options_;
  Instant quiet_until_;
};

}  // namespace npud::kube
