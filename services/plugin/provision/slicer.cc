#include "services/plugin/provision/slicer.h"

#include <algorithm>

#include "common/npu/availability.h"
#include "protos/hardware.rpc.h"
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

void Slicer::Prepare(api::Holding holding, Done done) {
  job_ = {std::move(holding), std::move(done)};
  waiting_ = true;
  job_activity_ = loop_.After(kLeftoverPatience, [this] { Proceed(); });
  Tidy();
}

void Slicer::Tidy() {
  if (!books_.inventory) return;
  // While a vNPU is being made, it would look like a leftover whose creation was cut short.
  if (!job_ || waiting_) DestroyLeftovers();
  if (waiting_ && std::ranges::none_of(books_.ledger.leftovers(), [&](const api::Slice& slice) {
        return slice.has_id() && Holds(job_->holding, slice.chip());
      })) {
    Proceed();
  }
}

std::optional<uint32_t> Slicer::FindVnpu(const api::Slice& slice) const {
  const api::Chip* chip = FindChip(books_.inventory->hardware, slice.chip());
  if (!chip) return std::nullopt;
  for (const api::Vnpu& vnpu : chip->vnpus()) {
    const bool ours = slice.has_id() ? vnpu.id() == slice.id()
                                     : std::ranges::count(slice.earlier_ids(), vnpu.id()) == 0;
    if (ours && vnpu.template_name() == slice.template_name() &&
        !IsHeld(books_.ledger.holdings(), slice.chip(), vnpu.id())) {
      return vnpu.id();
    }
  }
  return std::nullopt;
}

void Slicer::DestroyLeftovers() {
  Ledger::Slices& leftovers = books_.ledger.leftovers();
  for (auto slice = leftovers.begin(); slice != leftovers.end();) {
    const api::Chip* chip = FindChip(books_.inventory->hardware, slice->chip());
    const std::optional<uint32_t> id = FindVnpu(*slice);
    const bool may_appear =
        !slice->has_id() && UnixMillis() < slice->requested_ms() + kLateVnpuTime.count();
    if (id) {
      slice->set_id(*id);
    } else if (may_appear) {
      expiry_ = loop_.After(kLateVnpuTime, [this] { Tidy(); });
    } else if (chip && chip->withheld().empty()) {  // else its list of vNPUs may be out of date
      slice = leftovers.erase(slice);
      books_.Changed();
      continue;
    }
    if (id && !destroying_) Destroy(slice->chip(), *id);
    ++slice;
  }
}

void Slicer::Destroy(int chip, uint32_t id) {
  destroying_ = true;
  api::DestroyVnpuRequest request;
  request.set_chip(chip);
  request.set_id(id);
  const auto on_answer = [this, chip, id](const absl::StatusOr<api::Empty>& result) {
    if (result.ok()) {
      log::Info("destroyed vNPU {} of chip {}", id, chip);
      backoff_.Reset();
    } else {
      log::Warning("cannot destroy vNPU {} of chip {} yet: {}", id, chip, result.status());
      // The others go first next time.
      Ledger::Slices& queue = books_.ledger.leftovers();
      std::partition(queue.pointer_begin(), queue.pointer_end(),
                     [id](const api::Slice* slice) { return slice->id() != id; });
    }
    destruction_ = loop_.After(backoff_.Next(), [this] {
      destroying_ = false;
      Tidy();
    });
  };
  destruction_ = monitor_.Call(api::Monitor::kDestroyVnpu, request,
                               2 * books_.settings.driver.call_timeout, on_answer);
}

void Slicer::Proceed() {
  waiting_ = false;
  job_activity_.Cancel();
  api::Holding& holding = job_->holding;
  if (!holding.has_slice()) {
    for (const api::Device& device : holding.devices()) {
      if (FindChip(books_.inventory->hardware, device.chip())->vnpus().empty()) continue;
      Finish(absl::FailedPreconditionError(
          fmt::format("{}: {} is not whole: it has vNPUs", kNoSuchChip, device.name())));
      return;
    }
  }
  if (!holding.has_slice() || holding.slice().has_id()) {
    Finish(holding);
    return;
  }

  api::Slice& slice = *holding.mutable_slice();
  slice.set_requested_ms(UnixMillis());
  for (const api::Vnpu& vnpu : FindChip(books_.inventory->hardware, slice.chip())->vnpus()) {
    slice.add_earlier_ids(vnpu.id());
  }
  // The newest of them may not be in the snapshot yet.
  for (const api::Holding& other : books_.ledger.holdings().holdings()) {
    if (other.slice().has_id() && other.slice().chip() == slice.chip())
      slice.add_earlier_ids(other.slice().id());
  }
  books_.ledger.Update(holding);
  books_.Save([this](const absl::Status& saved) {
    if (saved.ok()) {
      Create();
    } else {
      Finish(WithContext(kSlicingFailed, saved));
    }
  });
}

void Slicer::Create() {
  const api::Slice& slice = job_->holding.slice();
  api::CreateVnpuRequest request;
  request.set_chip(slice.chip());
  request.set_template_name(slice.template_name());
  *request.mutable_known_ids() = slice.earlier_ids();
  job_activity_ =
      monitor_.Call(api::Monitor::kCreateVnpu, request, 2 * books_.settings.driver.call_timeout,
                    [this](absl::StatusOr<api::Vnpu> vnpu) {
                      if (!vnpu.ok()) {
                        Finish(WithContext(kSlicingFailed, vnpu.status()));
                        return;
                      }
                      api::Holding holding = job_->holding;
                      holding.mutable_slice()->set_id(vnpu->id());
                      vnpu->set_template_name(holding.slice().template_name());
                      *holding.mutable_devices(0) =
                          SlicedDevice(books_.inventory->family(), holding.slice().chip(), *vnpu);
                      books_.ledger.Update(holding);
                      Finish(std::move(holding));
                    });
}

void Slicer::Finish(absl::StatusOr<api::Holding> result) {
  const Done done = std::move(job_->done);
  job_.reset();
  done(std::move(result));
}

}  // namespace npud::plugin
