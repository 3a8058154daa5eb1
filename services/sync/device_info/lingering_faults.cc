#include "services/sync/device_info/lingering_faults.h"

#include <algorithm>

namespace npud::sync {

void LingeringFaults::Note(const api::Hardware& hardware, Instant now) {
  std::map<std::pair<int, std::string>, Sighting> next;
  for (const api::Chip& chip : hardware.chips()) {
    for (const api::Fault& fault : chip.faults()) {
      const std::pair key(chip.physical_id(), fault.code());
      const auto old = sightings_.find(key);
      const bool continues = old != sightings_.end() && old->second.active &&
                             old->second.fault.level() >= fault.level();
      next[key] = {fault, continues ? old->second.until : now + shortest_, chip.spares_holder(),
                   /*active=*/true};
    }
  }
  for (auto& [key, sighting] : sightings_) {
    sighting.active = false;
    // An isolation ends by an operator's decision, which should show at once.
    if (sighting.until > now && sighting.fault.level() != api::LEVEL_MANUALLY_SEPARATE) {
      next.try_emplace(key, std::move(sighting));
    }
  }
  sightings_ = std::move(next);
}

std::vector<api::Chip> LingeringFaults::Show(const api::Hardware& hardware, Instant now) const {
  std::vector<api::Chip> chips(hardware.chips().begin(), hardware.chips().end());
  for (const auto& [key, sighting] : sightings_) {
    const auto chip = std::ranges::find(chips, key.first, &api::Chip::physical_id);
    if (sighting.active || sighting.until <= now || chip == chips.end()) continue;
    const api::Level level = sighting.fault.level();
    *chip->add_faults() = sighting.fault;
    if (sighting.fault.network()) {
      chip->set_network_level(std::max(chip->network_level(), level));
    } else if (level > chip->level()) {
      chip->set_level(level);
      chip->set_spares_holder(sighting.spares_holder);
    }
  }
  return chips;
}

std::optional<Instant> LingeringFaults::NextExpiry(Instant now) const {
  std::optional<Instant> next;
  for (const auto& [key, sighting] : sightings_) {
    if (sighting.active || sighting.until <= now) continue;
    next = std::min(next.value_or(sighting.until), sighting.until);
  }
  return next;
}

}  // namespace npud::sync
