#include "services/plugin/device_plugin/allocator.h"

#include <absl/strings/str_join.h>

#include "common/npu/availability.h"
#include "common/npu/board.h"
#include "services/plugin/provision/cdi.h"
#include "services/plugin/provision/injector.h"
#include "services/plugin/device_plugin/placement.h"
#include "services/plugin/provision/quota_files.h"

namespace npud::plugin {
namespace {

constexpr Counter kAllocations{"npud_allocations_total", "Containers that asked for devices."};
constexpr Counter kSplitAllocations{
    "npud_split_allocations_total",
    "Containers whose chips span more rings, modules or cards than their number needs."};
constexpr Histogram kAllocationTime{"npud_allocation_duration_seconds", "Time to answer Allocate."};

}  // namespace

Allocator::Allocator(Loop& loop, Metrics& metrics, Books& books, Auditor& auditor,
                     rpc::Client& monitor, rpc::Client* sync)
    : metrics_(metrics),
      books_(books),
      auditor_(auditor),
      finder_(loop, books, auditor, sync),
      slicer_(loop, books, monitor),
      files_(loop),
      next_(loop, [this] { Task(queue_.front())(); }) {
  for (const char* result : {"granted", "refused"})
    metrics_.Add(kAllocations, {{"result", result}}, 0);
  metrics_.Add(kSplitAllocations, {}, 0);
}

void Allocator::Enqueue(Task step) {
  queue_.emplace_back();
  if (queue_.size() == 1) {
    step();
  } else {
    queue_.back() = std::move(step);
  }
}

void Allocator::Advance() {
  queue_.pop_front();
  if (!queue_.empty()) next_.Request();
}

absl::StatusOr<Request> Allocator::RequestFor(const std::string& type) const {
  const Resource* resource = books_.inventory->Find(type);
  if (!resource) return absl::NotFoundError("this node no longer has " + ResourceName(type));
  return Request{*resource, *books_.inventory, books_.ledger.holdings()};
}

void Allocator::Identify(const std::string& type, int size, Task then) {
  if (identified_ && identified_->type == type && identified_->size == size) {
    then();
    return;
  }
  identified_.reset();
  const Resource* resource = books_.inventory->Find(type);
  if (!resource || !FollowsSchedule(*resource, size, books_.settings)) {
    then();
    return;
  }
  finder_.Find(type, size, [this, type, size, then = std::move(then)](auto admission) {
    identified_ = {type, size, std::move(admission)};
    then();
  });
}

void Allocator::Prefer(const std::string& type, Offer offer, Preferred reply) {
  Enqueue(
      [this, type, asked = std::make_shared<Offer>(std::move(offer)), reply = std::move(reply)] {
        identified_.reset();
        Identify(type, asked->size, [=, this] { AnswerPreference(type, *asked, reply); });
      });
}

void Allocator::AnswerPreference(const std::string& type, const Offer& offer,
                                 const Preferred& reply) {
  // The required IDs are the pod's own, from an init container.
  if (books_.ledger.Reclaim(type, offer.available, /*heir_uid=*/"", offer.required))
    books_.Changed();
  if (const absl::StatusOr<Request> request = RequestFor(type); !request.ok()) {
    reply(request.status());
  } else if (identified_ && identified_->admission.ok()) {
    reply(PreferScheduled(*request, offer, identified_->admission->pod));
  } else {
    reply(PreferByTopology(*request, offer));
  }
  Advance();
}

void Allocator::Allocate(const std::string& type, Ids ids, Allocated reply) {
  Enqueue([this, call = Call{type, std::move(ids), std::move(reply)}]() mutable {
    call_ = std::move(call);
    Begin();
  });
}

void Allocator::Begin() {
  const absl::StatusOr<Request> request = RequestFor(call_.type);
  const absl::Status valid =
      request.ok() ? CheckIds(request->resource, call_.ids) : request.status();
  if (!valid.ok()) {
    Refuse(valid);
    return;
  }
  Identify(call_.type, static_cast<int>(call_.ids.size()), [this] {
    if (identified_ && !identified_->admission.ok()) {
      Refuse(identified_->admission.status());
      return;
    }
    if (identified_) call_.admission = *identified_->admission;
    Decide();
  });
}

void Allocator::Decide() {
  absl::StatusOr<api::Holding> holding = [&]() -> absl::StatusOr<api::Holding> {
    ASSIGN_OR_RETURN(const Request request, RequestFor(call_.type));
    RETURN_IF_ERROR(CheckIds(request.resource, call_.ids));  // the hardware may have changed
    return call_.admission ? GrantAsScheduled(request, call_.ids, *call_.admission)
                           : GrantAsAsked(request, call_.ids);
  }();
  if (holding.ok()) {
    holding->set_granted_ms(UnixMillis());
    books_.ledger.Add(*holding);
    call_.in_ledger = true;
    auditor_.OnGrant();
    Provision(*std::move(holding));
  } else if (absl::IsAlreadyExists(holding.status()) && !std::exchange(call_.looked_afresh, true)) {
    // Volcano force-deletes pods, and gives their chips away at once.
    finder_.LookAfresh([this] { Decide(); });
  } else {
    Refuse(holding.status());
  }
}

void Allocator::Provision(api::Holding holding) {
  if (holding.type() == kCoreType) {
    slicer_.Prepare(std::move(holding), [this](auto ready) { SaveAndAnswer(std::move(ready)); });
  } else if (holding.has_soft_share() && holding.soft_share().directory().empty()) {
    WriteQuota(std::move(holding));
  } else if (NeedsSaving(holding)) {
    SaveAndAnswer(std::move(holding));
  } else {
    Answer(holding);
  }
}

void Allocator::WriteQuota(api::Holding holding) {
  const auto written = std::make_shared<api::Holding>(std::move(holding));
  files_.Run(
      [written, pod = call_.admission->pod, settings = books_.settings,
       chip = *FindChip(books_.inventory->hardware, written->devices(0).chip())]() -> absl::Status {
        ASSIGN_OR_RETURN(*written->mutable_soft_share()->mutable_directory(),
                         WriteQuotaFiles(pod, written->soft_share(), chip, settings));
        return absl::OkStatus();
      },
      [this, written](const absl::Status& status) {
        if (status.ok()) {
          books_.ledger.Update(*written);
          SaveAndAnswer(*written);
        } else {
          Refuse(status);
        }
      });
}

void Allocator::SaveAndAnswer(absl::StatusOr<api::Holding> holding) {
  if (!holding.ok()) {
    Refuse(holding.status());
    return;
  }
  books_.Save([this, granted = *std::move(holding)](const absl::Status& saved) {
    if (saved.ok()) {
      Answer(granted);
    } else {
      Refuse(saved);
    }
  });
}

void Allocator::Answer(const api::Holding& holding) {
  const api::Hardware& hardware = books_.inventory->hardware;
  absl::StatusOr<v1beta1::ContainerSetup> setup =
      SetUpContainer(holding, hardware, books_.settings, books_.mounts);
  if (setup.ok() && !setup->cdi_devices().empty()) {
    // The host's files may have changed since it was written.
    const absl::Status written =
        WriteCdiSpecification(*books_.inventory, books_.settings, books_.mounts);
    if (!written.ok()) setup = written;
  }
  if (!setup.ok()) {
    Refuse(setup.status());
    return;
  }
  if (holding.has_soft_share()) {
    AddQuotaMounts(holding.soft_share(), *FindChip(hardware, holding.devices(0).chip()),
                   books_.settings, *setup);
  }
  if (books_.settings.allocation.slow_node) {
    const auto& variables = books_.cluster.slow_node_environment();
    setup->mutable_envs()->insert(variables.begin(), variables.end());
  }
  if (call_.admission) finder_.admissions().Served(*call_.admission, call_.type);
  Finish(std::move(setup));

  std::vector<int> chips;
  Ids names;
  for (const api::Device& device : holding.devices()) {
    chips.push_back(device.chip());
    names.push_back(device.name());
  }
  if (IsSplit(WiringOf(hardware), chips)) metrics_.Add(kSplitAllocations);
  log::Info("gave {} to {}", absl::StrJoin(names, ","),
            holding.pod_name().empty() ? "a container" : DescribeHolder(holding));
}

void Allocator::Refuse(const absl::Status& reason) {
  const absl::Status refusal =
      call_.admission ? WithContext("pod " + FullName(call_.admission->pod), reason) : reason;
  if (call_.in_ledger) books_.ledger.Reclaim(call_.type, call_.ids);
  finder_.admissions().Refused();
  Finish(refusal);
  log::Warning("refused an allocation: {}", refusal);
}

void Allocator::Finish(absl::StatusOr<v1beta1::ContainerSetup> answer) {
  const Call call = std::exchange(call_, {});
  const Metrics::Labels labels = {{"result", answer.ok() ? "granted" : "refused"}};
  identified_.reset();
  Advance();
  call.reply(std::move(answer));
  metrics_.Add(kAllocations, labels);
  metrics_.Observe(kAllocationTime, labels, SecondsSince(call.start));
  books_.Changed();
}

void Allocator::Tidy() {
  slicer_.Tidy();
  if (!books_.settings.allocation.soft_share() || !books_.cluster.pods_current()) return;
  auto in_use = QuotaFoldersInUse(books_.ledger.holdings(), books_.cluster);
  if (in_use == swept_around_) return;
  swept_around_ = in_use;
  files_.Run([in_use, settings = books_.settings] { return SweepQuotaFiles(in_use, settings); },
             [this](const absl::Status& status) {
               if (status.ok()) return;
               swept_around_.reset();
               log::Warning("cannot remove old quota files: {}", status);
             });
}

}  // namespace npud::plugin
