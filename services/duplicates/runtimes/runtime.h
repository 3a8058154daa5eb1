// What the detector needs of a container runtime. Each names its containers by keys of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/async/loop.h"
#include "common/settings/settings.h"
#include "services/duplicates/detection/container.h"

namespace npud::duplicates {

inline constexpr Duration kRuntimeTimeout = 15s;

class Runtime {
 public:
  struct Listener {
    std::function<void(const std::string& key, bool running)> on_change;
    std::function<void(const absl::Status&)> on_end;
  };
  using Listed = std::function<void(absl::StatusOr<std::set<std::string>>)>;
  // kNotFound if it is gone, and kDataLoss if its record cannot be understood.
  using Inspected = std::function<void(absl::StatusOr<std::optional<Container>>)>;

  virtual ~Runtime() = default;

  // Nothing if the runtime has no events, and must be polled.
  virtual std::optional<Handle> Subscribe(Listener listener) = 0;
  // The keys of the containers that are running or paused.
  virtual Handle List(Listed done) = 0;
  virtual Handle Inspect(const std::string& key, Inspected done) = 0;
};

using OpenRuntime = absl::StatusOr<std::unique_ptr<Runtime>> (*)(Loop&, const Path& socket);

absl::StatusOr<std::unique_ptr<Runtime>> OpenContainerd(Loop& loop, const Path& socket);
absl::StatusOr<std::unique_ptr<Runtime>> OpenDocker(Loop& loop, const Path& socket);
absl::StatusOr<std::unique_ptr<Runtime>> OpenCri(Loop& loop, const Path& socket);

struct RuntimeSocket {
  HostPath path;
  OpenRuntime open;
};

// Docker's first: its containers are in containerd too, but only Docker knows their names.
inline std::vector<RuntimeSocket> RuntimeSockets(const Settings& settings) {
  std::vector<RuntimeSocket> sockets;
  for (const auto& [paths, open] :
       {std::pair(&settings.duplicates.docker_sockets, &OpenDocker),
        std::pair(&settings.duplicates.containerd_sockets, &OpenContainerd),
        std::pair(&settings.duplicates.cri_sockets, &OpenCri)}) {
    for (const HostPath& path : *paths) sockets.push_back({path, open});
  }
  return sockets;
}

// For a protobuf map, which must outlive the result.
template <typename Map>
LabelLookup LabelsIn(const Map& map) {
  return [&map](const char* key) { return map.contains(key) ? map.at(key) : ""; };
}

}  // namespace npud::duplicates
