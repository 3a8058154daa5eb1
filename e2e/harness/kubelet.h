// A stand-in for kubelet, for timing and for troubles that the real one cannot stage on demand.
// It speaks the same sockets, and admits pods in the same steps.
#pragma once

#include <map>
#include <set>

#include "common/rpc/client.h"
#include "common/rpc/server.h"
#include "protos/kubelet/device_plugin.pb.h"
#include "protos/kubelet/pod_resources.pb.h"

namespace npud::e2e {

inline constexpr const char* kAscend910 = "huawei.com/Ascend910";

class StandInKubelet {
 public:
  using Ids = std::vector<std::string>;

  // Serves at once, under `root`/var/lib/kubelet.
  explicit StandInKubelet(const Path& root);

  void Stop();
  // Empties the socket folder first, as kubelet does.
  void Start();
  void DropStreams();

  // The plugin's last list; empty without a stream.
  const v1beta1::DeviceList& Devices(const std::string& resource = kAscend910) const;
  Ids Healthy(const std::string& resource = kAscend910) const { return With("Healthy", resource); }
  Ids Unhealthy(const std::string& resource = kAscend910) const {
    return With("Unhealthy", resource);
  }
  // Every list that has come, on any stream.
  const std::vector<v1beta1::DeviceList>& history() const { return history_; }
  int registrations() const { return registrations_; }
  // Calls of pod-resources List.
  int lists() const { return lists_; }

  // A call for which the plugin has nothing to do.
  absl::Status AskOptions();
  absl::StatusOr<Ids> Prefer(const Ids& available, int size, const Ids& required = {},
                             const std::string& resource = kAscend910);
  absl::StatusOr<v1beta1::ContainerSetup> Allocate(const Ids& ids,
                                                   const std::string& resource = kAscend910);

  // The steps of an admission, for a pod of one container, "main", in the namespace "default".
  void List(const std::string& pod);
  Ids Unallocated(const std::string& resource = kAscend910) const;
  void Record(const std::string& pod, const Ids& ids, const std::string& resource = kAscend910);
  // All of them. With `ids`, kubelet overrules the preference. A refused pod is removed again.
  absl::StatusOr<v1beta1::ContainerSetup> Admit(const std::string& pod, int size,
                                                const std::string& resource = kAscend910,
                                                Ids ids = {});
  void Remove(const std::string& pod) { pods_.erase(pod); }

  // Refuses that many pod-resources calls, as kubelet does beyond its rate limit.
  void ThrottleNext(int calls) { throttled_ = calls; }

 private:
  struct Plugin {
    std::unique_ptr<rpc::Client> client;
    Handle stream;
    v1beta1::DeviceList devices;
  };

  void Connect(const v1beta1::RegisterRequest& request);
  Ids With(std::string_view health, const std::string& resource) const;

  Path folder_;
  rpc::Server registration_;
  rpc::Server pod_resources_;
  std::map<std::string, Plugin> plugins_;  // by resource
  std::map<std::string, v1::ListedPod> pods_;
  std::vector<v1beta1::DeviceList> history_;
  int registrations_ = 0;
  int lists_ = 0;
  int throttled_ = 0;
};

// The names under /dev of the chips' nodes in an answer, such as "davinci3".
std::vector<std::string> ChipNodes(const v1beta1::ContainerSetup& setup);

}  // namespace npud::e2e
