// Answers kubelet's GetPreferredAllocation and Allocate, one container at a time, under the
// built-in names. Without Volcano, and for whole chips, both answer at once: they look at the
// host's files, and never call the driver.
#pragma once

#include <deque>

#include "common/service/metrics.h"
#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/device_plugin/volcano/pod_finder.h"
#include "services/plugin/device_plugin/preference.h"
#include "services/plugin/provision/slicer.h"

namespace npud::plugin {

class Allocator {
 public:
  using Preferred = std::function<void(absl::StatusOr<Ids>)>;
  using Allocated = std::function<void(absl::StatusOr<v1beta1::ContainerSetup>)>;

  Allocator(Loop& loop, Metrics& metrics, Books& books, Auditor& auditor, rpc::Client& monitor,
            rpc::Client* sync);

  void Prefer(const std::string& type, Offer offer, Preferred reply);
  void Allocate(const std::string& type, Ids ids, Allocated reply);

  void OnPodsChanged() { finder_.OnPodsChanged(); }
  // What was found out for the last kubelet says nothing of the next one's calls.
  void OnKubeletConnected() { identified_.reset(); }
  // Removes the vNPUs and files of ended holdings.
  void Tidy();

 private:
  struct Call {
    std::string type;
    Ids ids;
    Allocated reply;
    Instant start = SteadyClock::now();
    std::optional<Admission> admission;
    bool looked_afresh = false;
    bool in_ledger = false;
  };

  // kubelet follows a preference with the Allocate for the same container.
  struct Identified {
    std::string type;
    int size;
    absl::StatusOr<Admission> admission;
  };

  void Enqueue(Task step);
  void Advance();
  absl::StatusOr<Request> RequestFor(const std::string& type) const;
  void Identify(const std::string& type, int size, Task then);
  void AnswerPreference(const std::string& type, const Offer& offer, const Preferred& reply);

  void Begin();
  void Decide();
  void Provision(api::Holding holding);
  void WriteQuota(api::Holding holding);
  void SaveAndAnswer(absl::StatusOr<api::Holding> holding);
  void Answer(const api::Holding& holding);
  void Refuse(const absl::Status& reason);
  void Finish(absl::StatusOr<v1beta1::ContainerSetup> answer);

  Metrics& metrics_;
  Books& books_;
  Auditor& auditor_;
  PodFinder finder_;
  Slicer slicer_;
  Worker files_;

  // The first is under way.
  std::deque<Task> queue_;
  Coalescer next_;
  Call call_;
  std::optional<Identified> identified_;
  std::optional<std::set<std::string>> swept_around_;
};

}  // namespace npud::plugin
