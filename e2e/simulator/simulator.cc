#include "e2e/simulator/simulator.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>
#include <tuple>

#include "e2e/simulator/files.h"
#include "e2e/simulator/install.h"
#include "e2e/simulator/package.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

std::string DescriptionOf(const std::string& node) {
  if (const std::string_view built_in = SimulatorFile(node + ".yaml"); !built_in.empty()) {
    return std::string(built_in);
  }
  const std::ifstream file(node);
  if (!file) throw std::invalid_argument(node + " is neither a built-in node nor a readable file");
  return (std::ostringstream() << file.rdbuf()).str();
}

void Require(int result, std::string_view what) {
  if (result != dcmi::kOk) throw std::invalid_argument(fmt::format("cannot {}: {}", what, result));
}

void Announce(Node& node, const Chip& chip, Fault fault, dcmi::Assertion assertion) {
  node.events.Add({fault, static_cast<uint16_t>(chip.logic_id), assertion});
}

auto IdentityOf(const dcmi::SwitchEvent& fault) {
  return std::tie(fault.type, fault.subtype, fault.peer_device, fault.peer_id, fault.chip,
                  fault.port);
}

}  // namespace

Simulator Simulator::Install(const fs::path& root, const std::string& node) {
  sim::Install(fs::absolute(root), DescriptionOf(node));
  return Simulator(root);
}

Simulator::Simulator(const fs::path& root) : shared_(std::make_unique<SharedNode>(root)) {}

void Simulator::ChangeChip(int chip, const std::function<void(Node&, Chip&)>& change) {
  shared_->Change([&](Node& node) { change(node, ChipOf(node, chip)); });
}

void Simulator::Raise(int chip, uint32_t code, Event event, uint8_t severity) {
  ChangeChip(chip, [&](Node& node, Chip& found) {
    found.faults.Remove([code](const Fault& fault) { return fault.code == code; });
    found.faults.Add({code, severity});
    if (event == Event::kSent) Announce(node, found, {code, severity}, dcmi::kOccurred);
  });
}

void Simulator::Clear(int chip, uint32_t code, Event event) {
  ChangeChip(chip, [&](Node& node, Chip& found) {
    found.faults.Remove([code](const Fault& fault) { return fault.code == code; });
    if (event == Event::kSent) Announce(node, found, {code, kMajorSeverity}, dcmi::kRecovered);
  });
}

void Simulator::Send(int chip, uint32_t code, dcmi::Assertion assertion, uint8_t severity) {
  ChangeChip(chip,
             [&](Node& node, Chip& found) { Announce(node, found, {code, severity}, assertion); });
}

void Simulator::SetDropped(int chip, bool dropped) {
  ChangeChip(chip, [&](Node&, Chip& found) {
    found.dropped = dropped;
    found.absent = false;
  });
}

void Simulator::SetAbsent(int chip, bool absent) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.dropped = found.absent = absent; });
}

void Simulator::SetBooting(int chip, bool booting) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.booting = booting; });
}

void Simulator::SetDead(int chip, bool dead) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.dead = dead; });
}

void Simulator::SetMessageTimeout(std::chrono::milliseconds timeout) {
  shared_->Change([&](Node& node) { node.message_timeout_ms = timeout.count(); });
}

void Simulator::SetMcuSilent(int chip, bool silent) {
  ChangeChip(chip, [&](Node& node, const Chip& found) {
    for (Chip& other : node.chips) {
      if (&other == &found || (other.card >= 0 && other.card == found.card)) {
        other.mcu_silent = silent;
      }
    }
  });
}

void Simulator::SetSplitForVms(int chip, bool split) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.split_for_vms = split; });
}

void Simulator::SetSubscribersFull(bool full) {
  shared_->Change([&](Node& node) { node.subscribers_full = full; });
}

void Simulator::SetInContainer(bool in_container) {
  const fs::path mark = shared_->root() / kContainerMark;
  if (in_container) {
    WriteFile(mark, "");
  } else {
    fs::remove(mark);
  }
}

void Simulator::SetHidden(int chip, bool hidden) {
  ChangeChip(chip, [&](Node& node, Chip& found) {
    found.hidden = hidden;
    CloseUpLogicIds(node);
    UpdateChipNodes(root(), node);
  });
}

void Simulator::SetIp(int chip, std::string_view address) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.ip = ToText<48>(address); });
}

void Simulator::AddTrouble(const Calls& calls, Trouble trouble) {
  trouble.call = ToText<48>(calls.name);
  trouble.chip = calls.chip;
  shared_->Change([&](Node& node) {
    if (calls.chip != kEveryChip) ChipOf(node, calls.chip);
    node.troubles.Add(trouble);
  });
}

void Simulator::Hang(const Calls& calls) { AddTrouble(calls, {.hangs = true}); }
void Simulator::Crash(const Calls& calls) { AddTrouble(calls, {.crashes = true}); }
void Simulator::Fail(const Calls& calls, int result) { AddTrouble(calls, {.result = result}); }

void Simulator::Delay(const Calls& calls, std::chrono::milliseconds delay) {
  AddTrouble(calls, {.delay_ms = delay.count()});
}

void Simulator::Heal() {
  shared_->Change([](Node& node) { node.troubles.clear(); });
}

void Simulator::BetweenCalls(const std::function<void()>& task) {
  shared_->With([&](const Node&) { task(); });
}

uint32_t Simulator::AddVnpu(int chip, std::string_view template_name) {
  Vnpu created{};
  ChangeChip(chip, [&](Node& node, Chip& found) {
    Require(CheckTemplate(node, template_name), "create such a vNPU here");
    Require(CreateVnpu(root(), node, found, template_name, created), "create the vNPU");
  });
  return created.id;
}

void Simulator::RemoveVnpu(int chip, uint32_t id) {
  ChangeChip(chip, [&](Node&, Chip& found) {
    Require(DestroyVnpu(root(), found, id), "destroy the vNPU");
  });
}

void Simulator::SetLink(int chip, bool up) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.link_down = !up; });
}

void Simulator::SetPort(int chip, int die, int port, bool up) {
  ChangeChip(chip, [&](Node&, Chip& found) {
    Port* named = found.ports.Find([&](const Port& p) { return p.die == die && p.number == port; });
    if (!named) throw std::invalid_argument(fmt::format("the chip has no port {}/{}", die, port));
    named->up = up;
  });
}

void Simulator::SetDpu(const std::string& interface, bool up) {
  const fs::path folder = shared_->root() / "sys/class/net" / interface;
  if (!fs::exists(folder / "device/slot_id")) {
    throw std::invalid_argument("the node has no DPU " + interface);
  }
  WriteFile(folder / "operstate", up ? "up\n" : "down\n");
}

void Simulator::ChangeSwitchFault(const dcmi::SwitchEvent& fault, Event event) {
  shared_->Change([&](Node& node) {
    node.switch_faults.Remove(
        [&](const dcmi::SwitchEvent& other) { return IdentityOf(other) == IdentityOf(fault); });
    if (fault.assertion == dcmi::kOccurred) node.switch_faults.Add(fault);
    if (event == Event::kSent) node.switch_events.Add(fault);
  });
}

void Simulator::RaiseSwitchFault(dcmi::SwitchEvent fault, Event event) {
  fault.assertion = dcmi::kOccurred;
  ChangeSwitchFault(fault, event);
}

void Simulator::ClearSwitchFault(dcmi::SwitchEvent fault, Event event) {
  fault.assertion = dcmi::kRecovered;
  ChangeSwitchFault(fault, event);
}

void Simulator::SetProcesses(int chip, const std::vector<int>& pids) {
  ChangeChip(chip, [&](Node&, Chip& found) {
    found.processes.clear();
    for (const int pid : pids) found.processes.Add(pid);
  });
}

void Simulator::SetActivity(int chip, unsigned ai_core_percent, uint64_t more_packets) {
  ChangeChip(chip, [&](Node&, Chip& found) {
    found.ai_core_use = ai_core_percent;
    found.packets += more_packets;
  });
}

void Simulator::SetResetOutcome(int chip, ResetOutcome outcome) {
  ChangeChip(chip, [&](Node&, Chip& found) { found.reset_outcome = outcome; });
}

void Simulator::Boot(int chip) { ChangeChip(chip, BootGroup); }

void Simulator::RemoveDriver() {
  shared_->Change([&](Node& node) { sim::RemoveDriver(root(), node); });
}

void Simulator::InstallDriver(std::string_view version) {
  shared_->Change([&](Node& node) {
    sim::RemoveDriver(root(), node);
    node.driver_version = ToText<48>(version);
    sim::InstallDriver(root(), node);
  });
}

bool Simulator::driver_in_use() const {
  return shared_->With([&](const Node&) { return IsRunning(root(), kDriverUser); });
}

Chip Simulator::Inspect(int chip) const {
  return shared_->With([&](Node& node) { return ChipOf(node, chip); });
}

std::vector<int> Simulator::chips() const {
  std::vector<int> ids;
  shared_->With([&](const Node& node) {
    for (const Chip& chip : node.chips) ids.push_back(chip.physical_id);
  });
  return ids;
}

int Simulator::die_policy() const {
  return shared_->With([](const Node& node) { return node.die_policy; });
}

uint64_t Simulator::calls() const {
  return shared_->With([](const Node& node) { return node.calls; });
}

uint64_t Simulator::calls(const Calls& calls) const {
  uint64_t count = 0;
  const auto add = [&](const Tallies& begun) {
    for (const Tally& tally : begun) {
      if (calls.name.empty() || calls.name == View(tally.call)) count += tally.count;
    }
  };
  shared_->With([&](Node& node) {
    if (calls.chip == kEveryChip) {
      add(node.begun);
      for (const Chip& chip : node.chips) add(chip.begun);
    } else {
      add(ChipOf(node, calls.chip).begun);
    }
  });
  return count;
}

std::vector<std::string> Simulator::breaches() const {
  std::vector<std::string> sentences;
  shared_->With([&](const Node& node) {
    for (const auto& breach : node.breaches) sentences.emplace_back(View(breach));
  });
  return sentences;
}

}  // namespace npud::sim
