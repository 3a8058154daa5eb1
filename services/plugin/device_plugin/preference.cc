#include "services/plugin/device_plugin/preference.h"

#include <algorithm>
#include <deque>

#include "common/npu/board.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/device_plugin/placement.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

// The answer as it is built: the required IDs, then those picked, then any that are left.
class Selection {
 public:
  Selection(const Request& request, const Offer& offer)
      : resource_(request.resource),
        map_(request.resource, request.holdings),
        offer_(offer),
        open_(resource_.devices.size()) {
    for (const std::string& id : offer.available) Mark(id, true);
    for (const std::string& id : offer.required) Mark(id, false);
    ids_ = offer.required;
  }

  const IdMap& map() const { return map_; }
  bool full() const { return std::cmp_greater_equal(ids_.size(), offer_.size); }

  // The positions of the IDs that may still be picked.
  std::vector<size_t> Open() const {
    std::vector<size_t> positions;
    for (size_t position = 0; position < open_.size(); ++position) {
      if (open_[position]) positions.push_back(position);
    }
    return positions;
  }

  void Pick(size_t position) {
    if (full() || !open_[position]) return;
    open_[position] = false;
    ids_.push_back(resource_.devices[position].id);
  }

  Ids Finish() && {
    for (size_t position = 0; position < open_.size() && !full(); ++position) Pick(position);
    for (const std::string& id : offer_.available) {
      if (!full() && std::ranges::count(ids_, id) == 0) ids_.push_back(id);
    }
    return std::move(ids_);
  }

 private:
  void Mark(const std::string& id, bool open) {
    const auto entry = resource_.index.find(id);
    if (entry != resource_.index.end()) open_[entry->second] = open;
  }

  const Resource& resource_;
  IdMap map_;
  const Offer& offer_;
  std::vector<bool> open_;
  Ids ids_;
};

void PickWholeChips(const Request& request, const Offer& offer, const std::vector<size_t>& usable,
                    Selection& selection) {
  std::vector<FreeChip> chips;
  const auto add = [&](const OfferedDevice& device, bool required) {
    const api::Chip& chip = *FindChip(request.inventory.hardware, device.chip);
    chips.push_back({device.chip, chip.has_numa_node() ? chip.numa_node() : -1,
                     chip.network_level() <= api::LEVEL_NOT_HANDLE, required});
  };
  for (const size_t position : usable) add(selection.map().DeviceAt(position), false);
  for (const std::string& id : std::set(offer.required.begin(), offer.required.end())) {
    if (request.resource.Find(id)) add(selection.map().DeviceOf(id), true);
  }
  if (std::cmp_less(chips.size(), offer.size)) return;
  const std::vector<int> chosen = Place(WiringOf(request.inventory.hardware), chips, offer.size);
  for (const size_t position : usable) {
    if (std::ranges::binary_search(chosen, selection.map().DeviceAt(position).chip))
      selection.Pick(position);
  }
}

void PickFromEmptiestChips(const std::vector<size_t>& usable, Selection& selection) {
  std::map<int, std::deque<size_t>> by_chip;
  for (const size_t position : usable)
    by_chip[selection.map().DeviceAt(position).chip].push_back(position);
  for (size_t left = usable.size(); left > 0 && !selection.full(); --left) {
    auto& emptiest = std::ranges::max_element(by_chip, {}, [](const auto& chip) {
                       return chip.second.size();
                     })->second;
    selection.Pick(emptiest.front());
    emptiest.pop_front();
  }
}

}  // namespace

Ids PreferScheduled(const Request& request, const Offer& offer, const api::Pod& pod) {
  const absl::StatusOr<Schedule> schedule = ReadSchedule(pod, request.resource, request.inventory);
  if (!schedule.ok()) return PreferByTopology(request, offer);
  Selection selection(request, offer);
  const std::vector<size_t> open = selection.Open();
  for (const api::Device& wanted : schedule->devices) {
    for (const size_t position : open) {
      if (request.resource.StandsFor(selection.map().DeviceAt(position), wanted))
        selection.Pick(position);
    }
  }
  return std::move(selection).Finish();
}

Ids PreferByTopology(const Request& request, const Offer& offer) {
  Selection selection(request, offer);
  if (selection.full()) return std::move(selection).Finish();
  // kubelet's offer may be a moment older than a fault.
  const std::map<int, Availability> chips =
      AssessChips(request.inventory.hardware, request.holdings);
  std::vector<size_t> usable = selection.Open();
  std::erase_if(usable, [&](size_t position) {
    return !chips.at(selection.map().DeviceAt(position).chip).takes_new_pods();
  });
  if (request.resource.kind == OfferedDevice::Kind::kChip) {
    PickWholeChips(request, offer, usable, selection);
  } else {
    PickFromEmptiestChips(usable, selection);
  }
  return std::move(selection).Finish();
}

}  // namespace npud::plugin
