// Installs a simulated node and makes things happen to it, for tests and benchmarks.
//
//   sim::Simulator node = sim::Simulator::Install(scratch.path(), "910b");
//   node.Raise(3, 0x80E3A201);
//
// Chips are named by physical ID. A change reaches every process that has the node's library
// loaded before the call returns, and its event follows at once. Misuse, such as an unknown chip,
// throws, which fails the test.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "e2e/simulator/behaviour.h"

namespace npud::sim {

inline constexpr uint8_t kMajorSeverity = 2;

// Whether the driver tells its subscriber, or only a poll can find out.
enum class Event { kSent, kLost };

// Which calls a trouble strikes. The default is all of them.
struct Calls {
  int chip = kEveryChip;
  std::string name;  // as in docs/simulator.md, such as "init" or "get_device_health"
};

class Simulator {
 public:
  // `node` is a built-in name such as "910b", or the path of a description. Replaces any other.
  static Simulator Install(const std::filesystem::path& root, const std::string& node);
  // Joins the node that is installed under `root`.
  explicit Simulator(const std::filesystem::path& root);

  const std::filesystem::path& root() const { return shared_->root(); }

  void Raise(int chip, uint32_t code, Event event = Event::kSent,
             uint8_t severity = kMajorSeverity);
  void Clear(int chip, uint32_t code, Event event = Event::kSent);
  // Sends an event and leaves the chip's list of codes alone: a one-off, or a stale or false
  // report.
  void Send(int chip, uint32_t code, dcmi::Assertion assertion, uint8_t severity = kMajorSeverity);

  // The ways in which a chip stops answering messages. None sends an event.
  // Dropped: it has left the bus. The health call answers "not ready", and most others fail.
  void SetDropped(int chip, bool dropped);
  // Absent: dropped, and missing from the driver's own list too. Its health is 0xFFFFFFFF.
  void SetAbsent(int chip, bool absent);
  // Booting: "not ready" too, but its boot status and its processes can be read.
  void SetBooting(int chip, bool booting);
  // Dead: it has no heartbeat. Its health is 3, whatever its codes are.
  void SetDead(int chip, bool dead);
  // How long such a message takes to fail: 3 s by default.
  void SetMessageTimeout(std::chrono::milliseconds timeout);
  // The MCU of the chip's card does not answer. A 310P card's product name comes from it.
  void SetMcuSilent(int chip, bool silent);
  void SetSplitForVms(int chip, bool split);
  // 64 other processes have subscribed to events. A process that is refused stays refused.
  void SetSubscribersFull(bool full);
  // Whether the next init under this root finds itself in a container. One in a pod does anyway.
  void SetInContainer(bool in_container);

  // A hidden chip has no device node, and a process that calls init meanwhile never learns of it.
  // The other logic IDs close up, so call this before such a process starts.
  void SetHidden(int chip, bool hidden);
  void SetIp(int chip, std::string_view address);

  void Hang(const Calls& calls);
  // The next such call takes its process down with SIGSEGV.
  void Crash(const Calls& calls);
  void Fail(const Calls& calls, int result = dcmi::kInternal);
  void Delay(const Calls& calls, std::chrono::milliseconds delay);
  // Ends every hang, failure and delay.
  void Heal();
  // Runs `task`, which must not use the simulator. A process that it freezes blocks no other.
  void BetweenCalls(const std::function<void()>& task);

  // As `npu-smi set -t create-vnpu` would. Returns the vNPU's ID.
  uint32_t AddVnpu(int chip, std::string_view template_name);
  void RemoveVnpu(int chip, uint32_t id);

  // What hccn_tool shows. The fault events that go with them are raised separately.
  void SetLink(int chip, bool up);
  void SetPort(int chip, int die, int port, bool up);
  void SetDpu(const std::string& interface, bool up);
  void RaiseSwitchFault(dcmi::SwitchEvent fault, Event event = Event::kSent);
  void ClearSwitchFault(dcmi::SwitchEvent fault, Event event = Event::kSent);

  void SetProcesses(int chip, const std::vector<int>& pids);
  // Sets the AI Core use, and counts that many more packets.
  void SetActivity(int chip, unsigned ai_core_percent, uint64_t more_packets);

  void SetResetOutcome(int chip, ResetOutcome outcome);
  // Brings the chip's reset group up without faults: the end of a long boot, or outside help.
  void Boot(int chip);

  // As the uninstaller would, even while the driver is in use. A loaded library never works again.
  void RemoveDriver();
  // New files for the same chips. Removes the old driver first, if there is one.
  void InstallDriver(std::string_view version);
  // Whether a live process has called init, so that the installer could not unload the driver.
  bool driver_in_use() const;

  Chip Inspect(int chip) const;
  std::vector<int> chips() const;
  int die_policy() const;
  // How many driver calls have been answered.
  uint64_t calls() const;
  // How many have begun, answered or not.
  uint64_t calls(const Calls& calls) const;
  // What the library's callers have done that the vendor forbids, as sentences, each once.
  std::vector<std::string> breaches() const;

 private:
  void ChangeChip(int chip, const std::function<void(Node&, Chip&)>& change);
  void AddTrouble(const Calls& calls, Trouble trouble);
  void ChangeSwitchFault(const dcmi::SwitchEvent& fault, Event event);

  std::unique_ptr<SharedNode> shared_;
};

}  // namespace npud::sim
