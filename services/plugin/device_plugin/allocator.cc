#include "services/plugin/device_plugin/allocator.h"

#include <absl/strings/str_join.h>

#include "common/base/log.h"
#include "common/npu/availability.h"
#include "services/plugin/device_plugin/placement.h"

namespace npud::plugin {
namespace {

constexpr Counter kAllocations{"npud_allocations_total", "Containers that asked for devices."};
constexpr Counter kSplitAllocations{
    "npud_split_allocations_total",
    "Containers whose chips span more rings, modules or cards than their number needs."};
constexpr Histogram kAllocationTime{"npud_allocation_duration_seconds", "Time to answer Allocate."};

// Short, because kubelet admits no other pod meanwhile.
constexpr Duration kSearchTime = 3s;

}  // namespace

Allocator::Allocator(Loop& loop, const NodeState& node, const Ports& ports, Metrics& metrics,
                     LedgerStore& store, Auditor& auditor, PodFinder& finder, Slicer& slicer,
                     QuotaFiles& quotas)
    : loop_(loop),
      node_(node),
      ports_(ports),
      metrics_(metrics),
      store_(store),
      auditor_(auditor),
      finder_(finder),
      slicer_(slicer),
      quotas_(quotas) {
  for (const char* result : {"granted", "refused"})
    metrics_.Add(kAllocations, {{"result", result}}, 0);
  metrics_.Add(kSplitAllocations, {}, 0);
}

void Allocator::Prefer(std::string type, Offer offer, Preferred reply) {
  queue_.push_back(ServePrefer(std::move(type), std::move(offer), std::move(reply)));
  serve_.Request();
}

void Allocator::Allocate(std::string type, Ids ids, Allocated reply) {
  queue_.push_back(ServeAllocate(std::move(type), std::move(ids), std::move(reply), loop_.now()));
  serve_.Request();
}

Async<> Allocator::ServeQueue() {
  for (; !queue_.empty(); queue_.pop_front()) co_await std::move(queue_.front());
}

Async<> Allocator::ServePrefer(std::string type, Offer offer, Preferred reply) {
  found_.reset();
  const absl::StatusOr<MaybeAdmission> admission = co_await FindPod(type, offer.size);

  // kubelet offers only IDs that no pod has, and the pod's own from an init container as required.
  const Ids released = store_.ledger().HeldAmong(type, offer.available, offer.required);
  if (!released.empty()) store_.Edit().Reclaim(type, released);

  if (const absl::StatusOr<Request> request = RequestFor(type); !request.ok()) {
    reply(request.status());
  } else if (admission.ok() && *admission) {
    reply(PreferScheduled(*request, offer, (*admission)->pod));
  } else {
    reply(PreferByTopology(*request, offer));
  }
}

Async<> Allocator::ServeAllocate(std::string type, Ids ids, Allocated reply, Instant start) {
  api::Holding holding;
  Answer answer = co_await Grant(type, ids, holding);
  const absl::Status status = answer.status();
  reply(std::move(answer));  // first: the log and the metrics can wait

  found_.reset();
  const Metrics::Labels labels = {{"result", status.ok() ? "granted" : "refused"}};
  metrics_.Add(kAllocations, labels);
  metrics_.Observe(kAllocationTime, labels,
                   std::chrono::duration<double>(loop_.now() - start).count());
  if (status.ok()) {
    Report(holding);
  } else {
    finder_.admissions().Refused();
    log::Warning("refused an allocation: {}", status);
  }
}

Async<Allocator::Answer> Allocator::Grant(const std::string& type, const Ids& ids,
                                          api::Holding& holding) {
  CO_RETURN_IF_ERROR(CheckIds(RequestFor(type), ids));
  CO_ASSIGN_OR_RETURN(const MaybeAdmission admission,
                      co_await FindPod(type, static_cast<int>(ids.size())));
  const auto refusal = [&](const absl::Status& reason) {
    return admission ? WithContext("pod " + FullName(admission->pod), reason) : reason;
  };

  absl::StatusOr<api::Holding> reserved = co_await Reserve(type, ids, admission);
  if (!reserved.ok()) co_return refusal(reserved.status());
  holding = *std::move(reserved);

  Answer setup = co_await Provision(holding, admission);
  if (!setup.ok()) {
    store_.Edit().Reclaim(type, ids);
    co_return refusal(setup.status());
  }
  if (admission) finder_.admissions().Served(*admission, type);
  co_return setup;
}

Async<absl::StatusOr<Allocator::MaybeAdmission>> Allocator::FindPod(const std::string& type,
                                                                    int size) {
  const Resource* resource = node_.inventory->Find(type);
  if (!resource || !FollowsSchedule(*resource, size, node_.settings)) co_return MaybeAdmission();
  if (!found_ || found_->type != type || found_->size != size) {
    const Instant start = loop_.now();
    const Instant deadline = start + kSearchTime;
    co_await auditor_.AuditAndWait(deadline);
    absl::StatusOr<Admission> admission = co_await finder_.Find(type, size, start, deadline);
    found_ = {type, size, std::move(admission)};
  }
  co_return found_->admission;
}

Async<absl::StatusOr<api::Holding>> Allocator::Reserve(const std::string& type, const Ids& ids,
                                                       const MaybeAdmission& admission) {
  const auto decide = [&]() -> absl::StatusOr<api::Holding> {
    const absl::StatusOr<Request> request = RequestFor(type);
    RETURN_IF_ERROR(CheckIds(request, ids));  // the hardware may have changed
    return admission ? GrantAsScheduled(*request, ids, *admission) : GrantAsAsked(*request, ids);
  };
  absl::StatusOr<api::Holding> holding = decide();
  if (absl::IsAlreadyExists(holding.status())) {
    // Volcano force-deletes pods and gives their chips away at once, so the holder may be gone.
    co_await finder_.Refresh();
    co_await auditor_.AuditAndWait(loop_.now() + kSearchTime);
    holding = decide();
  }
  if (holding.ok()) {
    holding->set_granted_ms(ports_.unix_millis());
    store_.Edit().Add(*holding);
    auditor_.OnGrant();
  }
  co_return holding;
}

Async<Allocator::Answer> Allocator::Provision(api::Holding& holding,
                                              const MaybeAdmission& admission) {
  if (holding.type() == kCoreType) {
    CO_RETURN_IF_ERROR(co_await slicer_.Prepare(holding));
  } else if (holding.has_soft_share() && holding.soft_share().directory().empty()) {
    CO_RETURN_IF_ERROR(co_await quotas_.Write(holding, admission->pod));
  }
  if (NeedsSaving(holding)) CO_RETURN_IF_ERROR(co_await store_.Save());
  co_return ports_.inject(holding);
}

absl::StatusOr<Request> Allocator::RequestFor(const std::string& type) const {
  const Resource* resource = node_.inventory->Find(type);
  if (!resource) return absl::NotFoundError("this node no longer has " + ResourceName(type));
  return Request{*resource, *node_.inventory, store_.holdings()};
}

void Allocator::Report(const api::Holding& holding) {
  std::vector<int> chips;
  Ids names;
  for (const api::Device& device : holding.devices()) {
    chips.push_back(device.chip());
    names.push_back(device.name());
  }
  if (IsSplit(WiringOf(node_.inventory->hardware), chips)) metrics_.Add(kSplitAllocations);
  log::Info("gave {} to {}", absl::StrJoin(names, ","),
            holding.pod_name().empty() ? "a container" : DescribeHolder(holding));
}

}  // namespace npud::plugin
