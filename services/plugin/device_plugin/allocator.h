// Answers kubelet's GetPreferredAllocation and Allocate, one container at a time and in order,
// under the built-in names. Without Volcano, and for whole chips, both answer at once: they look at
// the host's files, and never call the driver.
#pragma once

#include <deque>

#include "common/service/metrics.h"
#include "services/plugin/device_plugin/preference.h"
#include "services/plugin/device_plugin/volcano/pod_finder.h"
#include "services/plugin/provision/quota_files.h"
#include "services/plugin/provision/slicer.h"

namespace npud::plugin {

class Allocator {
 public:
  using Preferred = std::function<void(absl::StatusOr<Ids>)>;
  using Answer = absl::StatusOr<v1beta1::ContainerSetup>;
  using Allocated = std::function<void(Answer)>;

  Allocator(Loop& loop, const NodeState& node, const Ports& ports, Metrics& metrics,
            LedgerStore& store, Auditor& auditor, PodFinder& finder, Slicer& slicer,
            QuotaFiles& quotas);

  void Prefer(std::string type, Offer offer, Preferred reply);
  void Allocate(std::string type, Ids ids, Allocated reply);

  // The pod that was found for the last kubelet says nothing of the next one's calls.
  void OnKubeletConnected() { found_.reset(); }

 private:
  // Nothing if the call does not follow Volcano's choice.
  using MaybeAdmission = std::optional<Admission>;

  // kubelet follows a preference with the Allocate for the same container, so one search serves
  // both.
  struct Found {
    std::string type;
    int size;
    absl::StatusOr<Admission> admission;
  };

  Async<> ServeQueue();
  Async<> ServePrefer(std::string type, Offer offer, Preferred reply);
  Async<> ServeAllocate(std::string type, Ids ids, Allocated reply, Instant start);
  Async<Answer> Grant(const std::string& type, const Ids& ids, api::Holding& holding);
  Async<absl::StatusOr<MaybeAdmission>> FindPod(const std::string& type, int size);
  Async<absl::StatusOr<api::Holding>> Reserve(const std::string& type, const Ids& ids,
                                              const MaybeAdmission& admission);
  Async<Answer> Provision(api::Holding& holding, const MaybeAdmission& admission);
  absl::StatusOr<Request> RequestFor(const std::string& type) const;
  void Report(const api::Holding& holding);

  Loop& loop_;
  const NodeState& node_;
  const Ports& ports_;
  Metrics& metrics_;
  LedgerStore& store_;
  Auditor& auditor_;
  PodFinder& finder_;
  Slicer& slicer_;
  QuotaFiles& quotas_;
  std::optional<Found> found_;
  std::deque<Async<>> queue_;
  SingleFlight serve_{loop_, [this] { return ServeQueue(); }};
};

}  // namespace npud::plugin
