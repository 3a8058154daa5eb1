// What is really so on the node of the seeded simulation, against which the promises are checked.
#pragma once

#include <deque>
#include <random>
#include <stdexcept>

#include "services/monitor/model/model.h"

namespace npud::simulation {

using monitor::Code;
using monitor::Millis;

inline constexpr int kChips = 8;
inline constexpr Code kTwiceIsolates = 0x80C98000;

// Each is a mistake in how the real code is wired up, which the checks must notice.
enum class Bug {
  kNone,
  kStartsWithoutTheConfigMap,
  kTakesFailureForDrop,
  kPollsUnderOneLock,
  kForgetsActiveFaults,
  kForgetsIsolation,
  kForgetsGrants,
  kEchoesWithoutWithholding,
  kIgnoresProcesses,
};

struct Breach : std::runtime_error {
  Breach(int number, const std::string& what)
      : std::runtime_error("promise " + std::to_string(number) + ": " + what), promise(number) {}
  int promise;
};

inline void Require(bool kept, int promise, const char* what, int chip) {
  if (!kept) throw Breach(promise, what + (" (chip " + std::to_string(chip) + ")"));
}

struct TrueChip {
  std::set<Code> codes;
  // Those that it has had ever since the monitor started.
  std::set<Code> old_codes;
  // Those that the monitor has had any reason to publish since it last caught up.
  std::set<Code> plausible;
  // Of kTwiceIsolates, plus one for each thing that makes a count too many unavoidable.
  int countable = 0;
  // An operator has been told so, or the ConfigMap and the disk both say so.
  bool isolated = false;
  bool calls_fail = false;
  bool stray_process = false;
  Millis boots_at = 0;
  // A reset has been called, and will end in good time.
  bool resetting = false;
};

struct TruePod {
  api::Pod spec;
  std::vector<std::string> ids;
  std::set<int> chips;
  // Its job has read that it must stop.
  bool told = false;
  bool running = true;
};

struct Truth {
  Truth(uint32_t seed, Bug planted) : random(seed), bug(planted) {}

  int Below(size_t bound) { return static_cast<int>(random() % bound); }
  bool OneIn(size_t count) { return Below(count) == 0; }

  bool Booting(int chip) const { return clocks.uptime < chips.at(chip).boots_at; }

  const TruePod* HolderOf(int chip) const {
    for (const TruePod& pod : pods) {
      if (pod.chips.contains(chip)) return &pod;
    }
    return nullptr;
  }

  bool HasProcess(int chip) const {
    return chips.at(chip).stray_process || (HolderOf(chip) != nullptr && HolderOf(chip)->running);
  }

  // The hardware's own groups: rings of four, or on A3 the two dies of a card.
  bool ResetTogether(int a, int b) const {
    const int size = family == api::FAMILY_A3 ? 2 : 4;
    return a / size == b / size;
  }

  void SyncPods() {
    cluster.clear_pods();
    for (const TruePod& pod : pods) *cluster.add_pods() = pod.spec;
    if (arriving) *cluster.add_pods() = *arriving;
  }

  std::mt19937 random;
  Bug bug;
  // Few faults and long, large jobs: in a storm something always cuts a recovery short.
  bool calm = false;
  api::Family family = api::FAMILY_910;
  Settings settings{};
  monitor::HostClocks clocks{"boot", 1'000'000, 1'767'225'600'000};
  std::array<TrueChip, kChips> chips;
  std::deque<monitor::DriverEvent> events;
  std::vector<TruePod> pods;
  // The pod that kubelet is admitting.
  std::optional<api::Pod> arriving;
  // As the sync service last saw the cluster.
  api::ClusterState cluster;
  // How often each thing worth testing has happened.
  std::map<std::string, int>* tally = nullptr;
};

}  // namespace npud::simulation
