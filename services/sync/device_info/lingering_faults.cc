#include "services/sync/device_info/lingering_faults.h"

#include <algorithm>

namespace npud::sync {

void LingeringFaults::Observe(const api::Hardware& hardware, Instant now) {
  std::map<std::pair<int, std::string>, ShownFault> next;
  for (const api::Chip& chip : hardware.chips()) {
    for (const api::Fault& fault : chip.faults()) {
      const std::pair key(chip.physical_id(), fault.code());
      const auto old = shown_.find(key);
      const bool continues =
          old != shown_.end() && old->second.active && old->second.fault.level() >= fault.level();
      next[key] = {fault, continues ? old->second.until : now + shortest_, chip.spares_holder(),
                   /*active=*/true};
    }
  }
  for (auto& [key, shown] : shown_) {
    shown.active = false;
    // An isolation ends by an operator's decision, which should show at once.
    if (shown.until > now && shown.fault.level() != api::LEVEL_MANUALLY_SEPARATE) {
      next.try_emplace(key, std::move(shown));
    }
  }
  shown_ = std::move(next);
}

std::vector<api::Chip> LingeringFaults::Apply(const api::Hardware& hardware, Instant now) const {
  std::vector<api::Chip> chips(hardware.chips().begin(), hardware.chips().end());
  for (const auto& [key, shown] : shown_) {
    const auto chip = std::ranges::find(chips, key.first, &api::Chip::physical_id);
    if (shown.active || shown.until <= now || chip == chips.end()) continue;
    const api::Level level = shown.fault.level();
    *chip->add_faults() = shown.fault;
    if (shown.fault.network()) {
      chip->set_network_level(std::max(chip->network_level(), level));
    } else if (level > chip->level()) {
      chip->set_level(level);
      chip->set_spares_holder(shown.spares_holder);
    }
  }
  return chips;
}

std::optional<Instant> LingeringFaults::NextExpiry(Instant now) const {
  std::optional<Instant> next;
  for (const auto& [key, shown] : shown_) {
    if (shown.active || shown.until <= now) continue;
    next = std::min(next.value_or(shown.until), shown.until);
  }
  return next;
}

}  // namespace npud::sync
