#include "common/kube/object.h"

#include <absl/time/time.h>

namespace npud::kube {

std::string MicroTime(int64_t unix_millis) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixMillis(unix_millis),
                          absl::UTCTimeZone());
}

std::string Time(int64_t unix_millis) { return MicroTime(unix_millis).substr(0, 19) + "Z"; }

}  // namespace npud::kube
