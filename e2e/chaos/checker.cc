#include "e2e/chaos/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace npud::chaos {
namespace {

// A fault that a reset has cured may come and go in the ConfigMap after all looked settled.
constexpr Duration kAfterglow = 30s;

Chips operator&(Chips first, const Chips& second) {
  std::erase_if(first, [&](int chip) { return !second.contains(chip); });
  return first;
}

Chips operator-(Chips first, const Chips& second) {
  std::erase_if(first, [&](int chip) { return second.contains(chip); });
  return first;
}

Chips operator|(Chips first, const Chips& second) {
  first.insert(second.begin(), second.end());
  return first;
}

Chips Of(const ChipsByPod& chips, const std::string& pod) {
  return chips.contains(pod) ? chips.at(pod) : Chips();
}

void Forbid(const Chips& chips, std::string_view what, std::vector<std::string>& found) {
  if (!chips.empty()) found.push_back(fmt::format("{}: {}", what, Describe(chips)));
}

bool Remapped(const Observation& observation) {
  return observation.kubelet && std::ranges::any_of(observation.mounted, [&](const auto& pod) {
           const Chips ids = Of(observation.kubelet->ids, pod.first);
           return !ids.empty() && ids != pod.second;
         });
}

}  // namespace

std::string Describe(const Chips& chips) { return fmt::format("{{{}}}", fmt::join(chips, ",")); }

void Checker::WillCreate(const std::string& name, int size, Chips scheduled) {
  pods_[name] = {size, std::move(scheduled)};
}

void Checker::WillDelete(const std::string& name, bool force) {
  pods_.at(name).fate = force ? Pod::kForceDeleted : Pod::kDeleted;
}

void Checker::WillChange(int chip) {
  changed_.insert(chip);
  sound_.erase(chip);
  if (still_isolated_.contains(chip)) return;
  unfit_.erase(chip);
  known_unfit_.erase(chip);
}

void Checker::WillIsolate(int chip, bool isolated) {
  still_isolated_.erase(chip);
  WillChange(chip);
  isolated_ = isolated ? isolated_ | Chips{chip} : isolated_ - Chips{chip};
}

void Checker::WillForgetFaults() {
  for (const auto& [name, pod] : pods_) known_unfit_ = known_unfit_ - (pod.kept - still_isolated_);
}

// Kubernetes gives a force-deleted pod's chips away while its container is still being stopped.
bool Checker::Abandoned(const std::string& pod) const {
  return pods_.contains(pod) && pods_.at(pod).fate == Pod::kForceDeleted;
}

std::vector<std::string> Checker::Breaches(const Observation& observation, Instant now) {
  Findings found;
  NoteResets(observation, now, found);
  CheckContainers(observation, found);
  CheckKubelet(observation, found);
  CheckDeviceInfo(observation.info, found);
  last_ = observation;
  return found;
}

void Checker::NoteResets(const Observation& observation, Instant now, Findings& found) {
  Chips reset;
  for (const auto& [chip, count] : last_.resets) {
    if (observation.resets.at(chip) == count) continue;
    reset.insert(chip);
    if (sound_.contains(chip)) continue;
    WillChange(chip);
    cured_at_[chip] = now;
  }
  for (const auto& [pod, chips] : observation.mounted) {
    if (!Abandoned(pod))
      Forbid(chips & Of(last_.mounted, pod) & reset, "reset under " + pod, found);
  }
}

void Checker::CheckContainers(const Observation& observation, Findings& found) const {
  Chips taken;
  for (const auto& [name, pod] : pods_) {
    const Chips chips = Of(observation.mounted, name);
    if (pod.fate == Pod::kWanted) Forbid(pod.kept - chips, name + " has lost its chips", found);
    if (!observation.mounted.contains(name) || Abandoned(name)) continue;
    Forbid(chips & taken, "given a second time, to " + name, found);
    taken = taken | chips;
    if (pod.kept.empty()) Forbid(chips & unfit_, "faulty or isolated, yet given to " + name, found);
    if (pod.scheduled.empty() ? std::cmp_not_equal(chips.size(), pod.size)
                              : chips != pod.scheduled) {
      found.push_back(fmt::format("{} asked for {} {} and got {}", name, pod.size,
                                  Describe(pod.scheduled), Describe(chips)));
    }
  }
}

void Checker::CheckKubelet(const Observation& observation, Findings& found) {
  if (!observation.kubelet) return;
  remapped_ |= Remapped(observation);
  const Chips& offered = observation.kubelet->offered;
  if (!remapped_ || offered.size() + known_unfit_.size() > chips_.size()) {
    Forbid(offered & known_unfit_, "faulty or isolated, yet offered by kubelet", found);
  }
}

void Checker::CheckDeviceInfo(const DeviceInfo& info, Findings& found) const {
  Chips kept;
  size_t asked = recently_asked_;
  for (const auto& [name, pod] : pods_) {
    if (pod.fate == Pod::kWanted) kept = kept | pod.kept;
    asked += pod.size;
  }
  Forbid(info.free & unfit_, "faulty or isolated, yet published as free", found);
  Forbid(info.unhealthy & sound_, "sound, yet published as faulty", found);
  Forbid((info.free | info.recovering) & kept, "in use, yet published as released", found);
  Forbid(still_isolated_ - info.isolated, "no longer published as isolated", found);
  if (const Chips missing = chips_ - info.free - info.unhealthy - info.recovering;
      missing.size() > asked) {
    Forbid(missing, "more chips are missing from the ConfigMap than pods have", found);
  }
  if (info.update_time < last_.info.update_time) found.emplace_back("UpdateTime has fallen");
}

Chips Checker::Unfit(const Observation& observation) const {
  Chips unfit = isolated_;
  for (const auto& [chip, codes] : observation.faults) {
    if (!codes.empty()) unfit.insert(chip);
  }
  return unfit;
}

std::string Checker::UnsettledPod(const Observation& observation) const {
  for (const auto& [name, pod] : pods_) {
    const bool listed = observation.pods.contains(name);
    const bool runs = observation.mounted.contains(name);
    if (pod.fate != Pod::kWanted) {
      if (listed || runs) return name + " has not gone";
    } else if (!listed || !runs || observation.pods.at(name).phase != "Running") {
      return name + " does not run";
    } else if (observation.pods.at(name).real_chips != observation.mounted.at(name)) {
      return name + " is annotated with " + Describe(observation.pods.at(name).real_chips);
    }
  }
  return "";
}

std::string Checker::Unsettled(const Observation& observation) const {
  if (std::string pod = UnsettledPod(observation); !pod.empty()) return pod;
  if (!observation.kubelet) return "kubelet does not answer";
  const Chips unfit = Unfit(observation);
  const Chips fit = chips_ - unfit;
  Chips free = fit;
  for (const auto& [pod, chips] : observation.mounted) free = free - chips;
  const Chips& offered = observation.kubelet->offered;
  const bool same_in_number = Remapped(observation) && offered.size() == fit.size();

  for (const auto& [list, seen, truth] :
       std::initializer_list<std::tuple<const char*, Chips, Chips>>{
           {"isolated", observation.info.isolated, isolated_},
           {"unhealthy", observation.info.unhealthy, unfit},
           {"recovering", observation.info.recovering, {}},
           {"free", observation.info.free, free},
           {"kubelet's", offered, same_in_number ? offered : fit}}) {
    if (seen != truth) {
      return fmt::format("the {} chips are {}, not {}", list, Describe(seen), Describe(truth));
    }
  }
  return "";
}

void Checker::Settle(const Observation& observation, Instant now) {
  recently_asked_ = 0;
  for (auto& [name, pod] : pods_) {
    if (pod.fate != Pod::kWanted) recently_asked_ += pod.size;
    pod.kept = Of(observation.mounted, name);
  }
  std::erase_if(pods_, [](const auto& pod) { return pod.second.fate != Pod::kWanted; });
  std::erase_if(cured_at_, [&](const auto& cure) { return now - cure.second > kAfterglow; });
  unfit_ = known_unfit_ = Unfit(observation);
  sound_ = chips_ - unfit_;
  for (const auto& [chip, time] : cured_at_) sound_.erase(chip);
  still_isolated_ = isolated_;
  remapped_ = Remapped(observation);
  changed_.clear();
}

}  // namespace npud::chaos
