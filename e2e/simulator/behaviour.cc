#include "e2e/simulator/behaviour.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <charconv>
#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <utility>

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFirstVnpuId = 100;

fs::path VnpuNode(const fs::path& root, uint32_t id) {
  return root / ("dev/vdavinci" + std::to_string(id));
}

uint32_t FreeVnpuId(Node& node) {
  for (uint32_t id = kFirstVnpuId;; ++id) {
    const auto has_id = [id](const Vnpu& vnpu) { return vnpu.id == id; };
    const auto holds_it = [&](const Chip& chip) { return std::ranges::any_of(chip.vnpus, has_id); };
    if (std::ranges::none_of(node.chips, holds_it)) return id;
  }
}

// No recovery events follow: only a poll shows that the faults are gone.
void Cure(Chip& chip) {
  chip.faults.clear();
  chip.dropped = chip.absent = false;
  chip.dead = false;
}

void Count(Node& node, std::string_view call, int chip) {
  Tallies& begun = chip == kEveryChip ? node.begun : ChipOf(node, chip).begun;
  Tally* tally = begun.Find([&](const Tally& other) { return View(other.call) == call; });
  ++(tally ? *tally : begun.Add({ToText<48>(call)})).count;
}

// The kernel's errno reaches the library's table of HAL codes unconverted, hence the odd results.
int RefusalOfInBandReset(const Chip& member) {
  if (member.dropped) return dcmi::kBadParameter;
  if (member.booting || member.split_for_vms || !member.vnpus.empty()) return dcmi::kNoSuchDevice;
  return member.processes.empty() ? dcmi::kOk : dcmi::kTimedOut;
}

}  // namespace

void MakeDeviceNode(const fs::path& path, unsigned major, unsigned minor) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  struct stat old{};
  if (stat(path.c_str(), &old) == 0 && old.st_rdev == makedev(major, minor)) return;
  fs::remove(path, ignored);
  if (mknod(path.c_str(), S_IFCHR, makedev(major, minor)) != 0) mknod(path.c_str(), S_IFREG, 0);
  chmod(path.c_str(), 0666);
}

void UpdateChipNodes(const fs::path& root, const Node& node) {
  for (const Chip& chip : node.chips) {
    const auto update = [&](const fs::path& path, unsigned major, unsigned minor) {
      if (chip.hidden || node.driver_removed) {
        fs::remove(path);
      } else {
        MakeDeviceNode(path, major, minor);
      }
    };
    const int number = node.family == Family::kA5 ? chip.logic_id : chip.physical_id;
    update(root / ("dev/davinci" + std::to_string(number)), kChipMajor, number);
    for (const Vnpu& vnpu : chip.vnpus) update(VnpuNode(root, vnpu.id), kVnpuMajor, vnpu.id);
  }
}

void CloseUpLogicIds(Node& node) {
  std::map<std::pair<bool, int>, Chip*> ordered;
  for (Chip& chip : node.chips) ordered[{chip.hidden, chip.logic_id}] = &chip;
  for (int id = 0; const auto& [place, chip] : ordered) chip->logic_id = id++;
}

int SufferTroubles(SharedNode& shared, std::string_view call, int chip) {
  Trouble sum{};
  bool counted = false;
  shared.Await([&](Node& node) {
    if (!std::exchange(counted, true)) Count(node, call, chip);
    sum = {};
    for (Trouble& trouble : node.troubles) {
      if (!View(trouble.call).empty() && View(trouble.call) != call) continue;
      if (trouble.chip != kEveryChip && trouble.chip != chip) continue;
      if (std::exchange(trouble.crashes, false)) {
        std::signal(SIGSEGV, SIG_DFL);  // a sanitizer would report it
        std::raise(SIGSEGV);
      }
      if (trouble.hangs) return false;
      if (trouble.result != dcmi::kOk) sum.result = trouble.result;
      sum.delay_ms += trouble.delay_ms;
    }
    ++node.calls;
    return true;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(sum.delay_ms));
  return sum.result;
}

Chip& ChipOf(Node& node, int physical_id) {
  Chip* chip = node.chips.Find([&](const Chip& other) { return other.physical_id == physical_id; });
  if (!chip) throw std::invalid_argument("the node has no chip " + std::to_string(physical_id));
  return *chip;
}

int AiCoresOf(const Vnpu& vnpu) {
  const std::string_view name = View(vnpu.template_name);
  int cores = 0;
  if (name.starts_with("vir")) std::from_chars(name.begin() + 3, name.end(), cores);
  return cores;
}

int CreateVnpu(const fs::path& root, Node& node, Chip& chip, std::string_view template_name,
               Vnpu& created) {
  if (node.virtual_machine || chip.split_for_vms) return dcmi::kNotPermitted;
  created = {FreeVnpuId(node), static_cast<uint32_t>(chip.vnpus.size()), ToText<48>(template_name)};
  int cores = AiCoresOf(created);
  if (cores == 0) return dcmi::kBadParameter;
  for (const Vnpu& vnpu : chip.vnpus) cores += AiCoresOf(vnpu);
  if (cores > node.ai_cores || chip.vnpus.full()) return dcmi::kOccupied;
  chip.vnpus.Add(created);
  MakeDeviceNode(VnpuNode(root, created.id), kVnpuMajor, created.id);
  return dcmi::kOk;
}

int DestroyVnpu(const fs::path& root, Chip& chip, uint32_t id) {
  const auto has_id = [id](const Vnpu& vnpu) { return vnpu.id == id; };
  if (!chip.vnpus.Find(has_id)) return dcmi::kNoSuchDevice;
  chip.vnpus.Remove(has_id);
  std::error_code ignored;
  fs::remove(VnpuNode(root, id), ignored);
  return dcmi::kOk;
}

int Reset(Node& node, Chip& chip, dcmi::ResetChannel channel) {
  ResetOutcome outcome = ResetOutcome::kCures;
  int refusal = node.virtual_machine ? dcmi::kNoSuchDevice : dcmi::kOk;
  bool all_up = true;
  for (const Chip& member : node.chips) {
    if (!ResetTogether(node, chip, member)) continue;
    outcome = std::max(outcome, member.reset_outcome);
    if (refusal == dcmi::kOk) refusal = RefusalOfInBandReset(member);
    all_up = all_up && !member.dropped && !member.booting;
  }
  if (outcome == ResetOutcome::kFails) return dcmi::kInternal;
  if (channel == dcmi::kInBand) {
    if (outcome == ResetOutcome::kOnlyOutOfBand) return dcmi::kInternal;
    // An A3 is reset in steps that spare no process, and whose failures are not reported.
    if (node.family == Family::kA3 && !all_up) return dcmi::kOk;
    if (node.family != Family::kA3 && refusal != dcmi::kOk) return refusal;
  }
  for (Chip& member : node.chips) {
    if (!ResetTogether(node, chip, member)) continue;
    ++member.resets;
    member.processes.clear();
    member.booting = outcome == ResetOutcome::kNeverBoots;
    if (outcome != ResetOutcome::kKeepsFaults) Cure(member);
    node.events.Add(
        {{dcmi::kResetFinishedEvent, 0}, static_cast<uint16_t>(member.logic_id), dcmi::kOneOff});
  }
  return dcmi::kOk;
}

void BootGroup(Node& node, const Chip& chip) {
  for (Chip& member : node.chips) {
    if (!ResetTogether(node, chip, member)) continue;
    member.booting = false;
    Cure(member);
  }
}

}  // namespace npud::sim
