#include "services/plugin/provision/slicer.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/proto.h"
#include "common/npu/availability.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

constexpr Duration kLeftoverPatience = 5s;
// A vNPU whose creation was cut short may still appear for this long.
constexpr Duration kLateVnpuTime = 1min;

bool IsHeld(const api::Holdings& holdings, int chip, uint32_t id) {
  return std::ranges::any_of(holdings.holdings(), [&](const api::Holding& holding) {
    return std::ranges::any_of(holding.devices(), [&](const api::Device& device) {
      return device.chip() == chip && device.has_vnpu_id() && device.vnpu_id() == id;
    });
  });
}

}  // namespace

Async<absl::Status> Slicer::Prepare(api::Holding& holding) {
  CollectGarbage();
  co_await collected_.Wait(loop_, loop_.now() + kLeftoverPatience, [&] {
    return std::ranges::none_of(store_.ledger().leftovers(), [&](const api::Slice& slice) {
      return slice.has_id() && Holds(holding, slice.chip());
    });
  });
  if (!holding.has_slice()) {
    for (const api::Device& device : holding.devices()) {
      if (FindChip(node_.inventory->hardware, device.chip())->vnpus().empty()) continue;
      co_return absl::FailedPreconditionError(
          fmt::format("{}: {} is not whole: it has vNPUs", kNoSuchChip, device.name()));
    }
  }
  if (!holding.has_slice() || holding.slice().has_id()) co_return absl::OkStatus();
  cutting_ = true;
  const absl::Status status = co_await Cut(holding);
  cutting_ = false;
  co_return WithContext(kSlicingFailed, status);
}

Async<absl::Status> Slicer::Cut(api::Holding& holding) {
  api::Slice& slice = *holding.mutable_slice();
  slice.set_requested_ms(ports_.unix_millis());
  for (const api::Vnpu& vnpu : FindChip(node_.inventory->hardware, slice.chip())->vnpus()) {
    slice.add_earlier_ids(vnpu.id());
  }
  // The newest of them may not be in the snapshot yet.
  for (const api::Holding& other : store_.holdings().holdings()) {
    if (other.slice().has_id() && other.slice().chip() == slice.chip())
      slice.add_earlier_ids(other.slice().id());
  }
  store_.Edit().Update(holding);
  CO_RETURN_IF_ERROR(co_await store_.Save());

  api::CreateVnpuRequest request;
  request.set_chip(slice.chip());
  request.set_template_name(slice.template_name());
  *request.mutable_known_ids() = slice.earlier_ids();
  CO_ASSIGN_OR_RETURN(api::Vnpu vnpu, co_await ports_.create_vnpu(request));
  slice.set_id(vnpu.id());
  vnpu.set_template_name(slice.template_name());
  *holding.mutable_devices(0) = SlicedDevice(node_.inventory->family(), slice.chip(), vnpu);
  store_.Edit().Update(holding);
  co_return absl::OkStatus();
}

void Slicer::CollectGarbage() {
  if (cutting_) return;
  UpdateLeftovers();
  if (!store_.ledger().leftovers().empty()) destroy_.Request();
  collected_.Notify();
}

std::optional<uint32_t> Slicer::FindVnpu(const api::Slice& slice) const {
  const api::Chip* chip = FindChip(node_.inventory->hardware, slice.chip());
  if (!chip) return std::nullopt;
  for (const api::Vnpu& vnpu : chip->vnpus()) {
    const bool ours = slice.has_id() ? vnpu.id() == slice.id()
                                     : std::ranges::count(slice.earlier_ids(), vnpu.id()) == 0;
    if (ours && vnpu.template_name() == slice.template_name() &&
        !IsHeld(store_.holdings(), slice.chip(), vnpu.id())) {
      return vnpu.id();
    }
  }
  return std::nullopt;
}

void Slicer::UpdateLeftovers() {
  Ledger::Slices kept;
  for (api::Slice slice : store_.ledger().leftovers()) {
    const api::Chip* chip = FindChip(node_.inventory->hardware, slice.chip());
    if (const std::optional<uint32_t> id = FindVnpu(slice)) {
      slice.set_id(*id);
    } else if (!slice.has_id() &&
               ports_.unix_millis() < slice.requested_ms() + kLateVnpuTime.count()) {
      expiry_ = loop_.After(kLateVnpuTime, [this] { CollectGarbage(); });
    } else if (chip && chip->withheld().empty()) {  // else its list of vNPUs may be out of date
      continue;
    }
    kept.Add(std::move(slice));
  }
  if (!std::ranges::equal(kept, store_.ledger().leftovers(), SameMessage)) {
    store_.Edit().SetLeftovers(std::move(kept));
  }
}

Async<> Slicer::DestroyOne() {
  const Ledger::Slices& leftovers = store_.ledger().leftovers();
  const auto slice = std::ranges::find_if(
      leftovers, [this](const api::Slice& each) { return each.has_id() && FindVnpu(each); });
  if (cutting_ || slice == leftovers.end()) co_return;
  api::DestroyVnpuRequest request;
  request.set_chip(slice->chip());
  request.set_id(slice->id());
  if (const absl::StatusOr<api::Empty> result = co_await ports_.destroy_vnpu(request);
      result.ok()) {
    log::Info("destroyed vNPU {} of chip {}", request.id(), request.chip());
    backoff_.Reset();
  } else {
    log::Warning("cannot destroy vNPU {} of chip {} yet: {}", request.id(), request.chip(),
                 result.status());
    store_.Edit().PostponeLeftover(request.id());
  }
  co_await Sleep(loop_, backoff_.Next());
  CollectGarbage();
}

}  // namespace npud::plugin
