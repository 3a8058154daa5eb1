#include "e2e/chaos/churn.h"

#include <fmt/core.h>

#include "e2e/harness/suite.h"
#include "e2e/harness/wait.h"

namespace npud::chaos {
namespace {

constexpr uint32_t kNeedsReset = 0x80C98001;
constexpr uint32_t kTwiceIsolates = 0x80C98000;
constexpr int kUnknownCount = -1;
constexpr size_t kMostUnfit = 3;
constexpr int kRingSize = 4;

bool SameRing(int chip, int other) { return chip / kRingSize == other / kRingSize; }

}  // namespace

std::string Churn::Step(const Limits& limits) {
  const bool api = limits.api_is_up;
  struct Change {
    const char* name;
    bool (Churn::*make)();
    int weight;
  };
  const std::vector<Change> changes = {
      {"start a pod", &Churn::StartPod, api ? 8 : 0},
      {"start a pod that must be refused", &Churn::StartGreedyPod, api ? 3 : 0},
      {"delete a pod", &Churn::EndPod, api ? 4 : 0},
      {"force-delete and replace a pod", &Churn::ReplacePod, api ? 1 : 0},
      {"raise a fault", &Churn::RaiseFault, 4},
      {"empty a ring and raise a fault in it", &Churn::RaiseFaultInIdleRing, api ? 1 : 0},
      {"raise a fault that isolates on repeat", &Churn::RaiseRepeatFault,
       limits.counts_last ? 8 : 0},
      {"clear a fault", &Churn::ClearFault, 6},
      {"isolate a chip", &Churn::Isolate, api ? 1 : 0},
      {"release a chip", &Churn::Release, api ? 1 : 0}};
  std::vector<Change> deck;
  for (const Change& change : changes) deck.insert(deck.end(), change.weight, change);
  dice_.Shuffle(deck);
  observer_.Look();
  for (const Change& change : deck) {
    if ((this->*change.make)()) return change.name;
  }
  return "";
}

Chips Churn::Where(const std::function<bool(int)>& holds) const {
  Chips chips = checker_.chips();
  std::erase_if(chips, std::not_fn(holds));
  return chips;
}

// As a scheduler sees them: the ConfigMap may be out of date.
Chips Churn::Free() const {
  Chips free = observer_.observation().info.free;
  for (const auto& [name, pod] : checker_.pods()) {
    for (const int chip : pod.kept.empty() ? pod.scheduled : pod.kept) free.erase(chip);
  }
  return free;
}

Chips Churn::Spoilable() const {
  const Chips unfit = Where([this](int chip) {
    return checker_.isolated().contains(chip) || !observer_.observation().faults.at(chip).empty();
  });
  return unfit.size() < kMostUnfit ? checker_.sound() : Chips();
}

e2e::Words Churn::RunningPods() const {
  e2e::Words names;
  for (const auto& [name, pod] : checker_.pods()) {
    if (pod.fate == Checker::Pod::kWanted && !pod.kept.empty()) names.push_back(name);
  }
  return names;
}

void Churn::Create(const Chips& chips) {
  e2e::Pod pod{.name = fmt::format("pod-{}", ++pods_created_),
               .chips = static_cast<int>(chips.size()),
               .node = e2e::kNodeName};
  if (volcano_) {
    pod.annotations = {{e2e::kAscend910, NamesOf(chips)},
                       {"predicate-time", std::to_string(pods_created_)}};
  }
  Json manifest = pod.Manifest();
  JsonObject& spec = manifest.at("spec").as_object();
  spec["hostNetwork"] = true;  // only to start quicker
  spec["containers"].at(0).as_object()["env"].emplace_array().push_back(
      {{"name", kPodVariable}, {"value", pod.name}});
  checker_.WillCreate(pod.name, pod.chips, volcano_ ? chips : Chips());
  cluster_.CreatePod(manifest);
}

void Churn::Delete(const std::string& pod, bool force) {
  checker_.WillDelete(pod, force);
  cluster_.Request("DELETE", fmt::format("/api/v1/namespaces/default/pods/{}{}", pod,
                                         force ? "?gracePeriodSeconds=0" : ""));
}

bool Churn::StartPod() {
  const Chips all = Free();
  std::vector<int> free(all.begin(), all.end());
  const int size = dice_.Pick(std::array{1, 1, 1, 2, 2, 4});
  if (std::cmp_less(free.size(), size)) return false;
  dice_.Shuffle(free);
  Create({free.begin(), free.begin() + size});
  return true;
}

// It is given a chip that is taken or unfit, or without Volcano asks for more than there are.
bool Churn::StartGreedyPod() {
  Chips free = Free();
  const Chips others = Where([&](int chip) { return !free.contains(chip); });
  if (others.empty()) return false;
  if (volcano_) free.clear();
  free.insert(dice_.Pick(others));
  Create(free);
  return true;
}

bool Churn::EndPod() {
  const e2e::Words running = RunningPods();
  if (!running.empty()) Delete(dice_.Pick(running), /*force=*/false);
  return !running.empty();
}

bool Churn::ReplacePod() {
  const e2e::Words running = RunningPods();
  if (running.empty()) return false;
  const std::string pod = dice_.Pick(running);
  Delete(pod, /*force=*/true);
  Create(checker_.pods().at(pod).kept);
  return true;
}

e2e::Words Churn::RemoveRejected() {
  e2e::Words reasons;
  for (const auto& [name, pod] : checker_.pods()) {
    const auto object = observer_.observation().pods.find(name);
    if (pod.fate != Checker::Pod::kWanted || !pod.kept.empty() ||
        object == observer_.observation().pods.end() || object->second.phase != "Failed") {
      continue;
    }
    reasons.push_back(name + ": " + object->second.message);
    Delete(name, /*force=*/false);
  }
  return reasons;
}

bool Churn::Raise(const Chips& candidates, uint32_t code) {
  // A reset would cure a repeat fault that the monitor may not have counted yet.
  const Chips uncounted = Where([this](int chip) {
    return checker_.changed().contains(chip) &&
           observer_.observation().faults.at(chip).contains(kTwiceIsolates);
  });
  if (candidates.empty() || !uncounted.empty()) return false;
  const int chip = dice_.Pick(candidates);
  checker_.WillChange(chip);
  if (code == kTwiceIsolates && ++repeats_[chip] == 2) checker_.WillIsolate(chip, true);
  driver_.Raise(chip, code, dice_.OneIn(4) ? sim::Event::kLost : sim::Event::kSent);
  return true;
}

bool Churn::RaiseFault() {
  return Raise(Spoilable(), dice_.OneIn(3) ? kNeedsReset : e2e::kSeparating);
}

bool Churn::RaiseFaultInIdleRing() {
  const int member = dice_.Pick(checker_.chips());
  const auto in_ring = std::bind_front(SameRing, member);
  Chips candidates = Spoilable();
  std::erase_if(candidates, std::not_fn(in_ring));
  if (!Raise(candidates, kNeedsReset)) return false;
  for (const std::string& pod : RunningPods()) {
    if (std::ranges::any_of(checker_.pods().at(pod).kept, in_ring)) Delete(pod, /*force=*/false);
  }
  return true;
}

// Only in a ring where no reset can be under way, so that the monitor's count is known.
bool Churn::RaiseRepeatFault() {
  const Chips doubtful = Where([this](int chip) { return !checker_.sound().contains(chip); });
  Chips candidates = Spoilable();
  std::erase_if(candidates, [&](int chip) {
    return repeats_[chip] == kUnknownCount ||
           std::ranges::any_of(doubtful, std::bind_front(SameRing, chip));
  });
  return Raise(candidates, kTwiceIsolates);
}

// A fault that is active is counted anew, unless a reset cures it first.
void Churn::OnCountsLost() {
  for (const auto& [chip, codes] : observer_.observation().faults) {
    repeats_[chip] = codes.contains(kTwiceIsolates) ? kUnknownCount : 0;
  }
}

bool Churn::ClearFault() {
  const Chips faulty = Where([this](int chip) {
    return !observer_.observation().faults.at(chip).empty() && !checker_.changed().contains(chip);
  });
  if (faulty.empty()) return false;
  const int chip = dice_.Pick(faulty);
  checker_.WillChange(chip);
  driver_.Clear(chip, *observer_.observation().faults.at(chip).begin(),
                dice_.OneIn(4) ? sim::Event::kLost : sim::Event::kSent);
  return true;
}

// As `kubectl edit` does it: on a conflict, the edit is made again on the new version.
bool Churn::EditIsolation(int chip, bool isolated) {
  checker_.WillIsolate(chip, isolated);
  const std::string path = fmt::format(
      "/api/v1/namespaces/kube-system/configmaps/mindx-dl-deviceinfo-{}", e2e::kNodeName);
  e2e::Await("the ConfigMap to take an edit", [&] {
    Json map = cluster_.Get(path);
    Chips list = ChipsNamed(TextAt(map, "data", "ManuallySeparateNPU"));
    list.insert(chip);
    if (!isolated) list.erase(chip);
    map.at("data").as_object()["ManuallySeparateNPU"] = NamesOf(list);
    return TextAt(cluster_.Request("PUT", path, map), "kind") == "ConfigMap";
  });
  return true;
}

bool Churn::Isolate() {
  const Chips candidates = Spoilable();
  return !candidates.empty() && EditIsolation(dice_.Pick(candidates), true);
}

bool Churn::Release() {
  const Chips candidates = Where([this](int chip) {
    return checker_.isolated().contains(chip) && !checker_.changed().contains(chip) &&
           observer_.observation().faults.at(chip).empty();
  });
  if (candidates.empty()) return false;
  const int chip = dice_.Pick(candidates);
  if (repeats_[chip] == 2) repeats_[chip] = 0;
  return EditIsolation(chip, false);
}

bool Churn::Mend() { return ClearFault() || Release() || EndPod(); }

void Churn::Fill() {
  for (const int chip : checker_.chips()) Create({chip});
}

}  // namespace npud::chaos
