// npu-sim: the simulator from the command line.
#include <fmt/format.h>

#include <charconv>
#include <span>

#include "e2e/simulator/simulator.h"

namespace npud::sim {
namespace {

// The words after the command, taken in order.
class Words {
 public:
  explicit Words(std::span<char*> words) : words_(words) {}

  bool empty() const { return words_.empty(); }

  std::string Text() {
    if (empty()) throw std::invalid_argument("an argument is missing");
    std::string word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  // Takes `word` if it comes next.
  bool Take(std::string_view word) { return !empty() && words_.front() == word && !Text().empty(); }

  template <typename Integer = int>
  Integer Number(int base = 10) {
    const std::string word = Text();
    const std::string_view digits = std::string_view(word).substr(word.starts_with("0x") ? 2 : 0);
    Integer value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc() || end != digits.end()) {
      throw std::invalid_argument(word + " is not a valid number");
    }
    return value;
  }

  size_t Choice(std::initializer_list<std::string_view> choices) {
    const std::string word = Text();
    const auto* found = std::ranges::find(choices, word);
    if (found != choices.end()) return found - choices.begin();
    throw std::invalid_argument(fmt::format("{} is not one of {}", word, fmt::join(choices, ", ")));
  }

  uint32_t Code() { return Number<uint32_t>(16); }
  bool Yes() { return Choice({"no", "yes"}) == 1; }
  std::chrono::milliseconds Milliseconds() { return std::chrono::milliseconds(Number()); }
  bool Up() { return Choice({"down", "up"}) == 1; }
  Event Delivery() { return Take("lost") ? Event::kLost : Event::kSent; }
  uint8_t Severity() { return empty() ? kMajorSeverity : Number<uint8_t>(); }
  Calls Target() { return {Take("all") ? kEveryChip : Number(), empty() ? "" : Text()}; }
  dcmi::SwitchEvent SwitchFault() {
    return {Code(),
            Number<uint32_t>(),
            static_cast<uint16_t>(Choice({"cpu", "npu", "L2"})),
            0,
            Number<uint16_t>(),
            Number<uint16_t>(),
            kMajorSeverity};
  }

 private:
  std::span<char*> words_;
};

// Braces fix the order in which the arguments are read, which a plain call does not.
#define RUN(method, ...) \
  [](Simulator& node, Words& w) { std::apply(&Simulator::method, std::tuple{&node, __VA_ARGS__}); }

void Show(Simulator& node, Words& /*unused*/) {
  for (const int id : node.chips()) {
    const Chip chip = node.Inspect(id);
    std::string line = fmt::format("chip {}: logic {}, resets {}", id, chip.logic_id, chip.resets);
    for (const Fault& fault : chip.faults) line += fmt::format(", fault {:08X}", fault.code);
    for (const Vnpu& vnpu : chip.vnpus) {
      line += fmt::format(", vNPU {} {}", vnpu.id, View(vnpu.template_name));
    }
    fmt::print("{}{}{}{}{}\n", line, chip.hidden ? ", hidden" : "", chip.dropped ? ", dropped" : "",
               chip.dead ? ", dead" : "", chip.booting ? ", booting" : "");
  }
}

void PrintCalls(Simulator& node, Words& words) { fmt::print("{}\n", node.calls(words.Target())); }

void PrintBreaches(Simulator& node, Words& /*unused*/) {
  for (const std::string& breach : node.breaches()) fmt::print("{}\n", breach);
}

void PrintInUse(Simulator& node, Words& /*unused*/) {
  fmt::print("{}\n", node.driver_in_use() ? "yes" : "no");
}

void AddVnpu(Simulator& node, Words& words) {
  const int chip = words.Number();
  fmt::print("{}\n", node.AddVnpu(chip, words.Text()));
}

std::vector<int> Numbers(Words& words) {
  std::vector<int> numbers;
  while (!words.empty()) numbers.push_back(words.Number());
  return numbers;
}

void Fail(Simulator& node, Words& words) {
  const Calls calls = words.Target();
  node.Fail(calls, words.empty() ? dcmi::kInternal : words.Number());
}

void Delay(Simulator& node, Words& words) {
  const std::chrono::milliseconds delay = words.Milliseconds();
  node.Delay(words.Target(), delay);
}

ResetOutcome Outcome(Words& words) {
  return static_cast<ResetOutcome>(
      words.Choice({"cures", "keeps-faults", "never-boots", "only-out-of-band", "fails"}));
}

struct Command {
  std::string_view name;
  std::string_view arguments;
  void (*run)(Simulator&, Words&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"show", "", Show},
    {"calls", "CHIP|all [CALL]", PrintCalls},
    {"breaches", "", PrintBreaches},
    {"raise", "CHIP CODE [lost] [SEVERITY]",
     RUN(Raise, w.Number(), w.Code(), w.Delivery(), w.Severity())},
    {"clear", "CHIP CODE [lost]", RUN(Clear, w.Number(), w.Code(), w.Delivery())},
    {"notice", "CHIP CODE [SEVERITY]",
     RUN(Send, w.Number(), w.Code(), dcmi::kOneOff, w.Severity())},
    {"drop", "CHIP", RUN(SetDropped, w.Number(), true)},
    {"undrop", "CHIP", RUN(SetDropped, w.Number(), false)},
    {"absent", "CHIP yes|no", RUN(SetAbsent, w.Number(), w.Yes())},
    {"booting", "CHIP yes|no", RUN(SetBooting, w.Number(), w.Yes())},
    {"dead", "CHIP yes|no", RUN(SetDead, w.Number(), w.Yes())},
    {"message-timeout", "MILLISECONDS", RUN(SetMessageTimeout, w.Milliseconds())},
    {"mcu-silent", "CHIP yes|no", RUN(SetMcuSilent, w.Number(), w.Yes())},
    {"split-for-vms", "CHIP yes|no", RUN(SetSplitForVms, w.Number(), w.Yes())},
    {"subscribers-full", "yes|no", RUN(SetSubscribersFull, w.Yes())},
    {"in-container", "yes|no", RUN(SetInContainer, w.Yes())},
    {"hide", "CHIP", RUN(SetHidden, w.Number(), true)},
    {"unhide", "CHIP", RUN(SetHidden, w.Number(), false)},
    {"hang", "CHIP|all [CALL]", RUN(Hang, w.Target())},
    {"crash", "CHIP|all [CALL]", RUN(Crash, w.Target())},
    {"fail", "CHIP|all [CALL [RESULT]]", Fail},
    {"delay", "MILLISECONDS CHIP|all [CALL]", Delay},
    {"heal", "", [](Simulator& node, Words&) { node.Heal(); }},
    {"add-vnpu", "CHIP TEMPLATE", AddVnpu},
    {"remove-vnpu", "CHIP ID", RUN(RemoveVnpu, w.Number(), w.Number<uint32_t>())},
    {"ip", "CHIP ADDRESS", RUN(SetIp, w.Number(), w.Text())},
    {"link", "CHIP up|down", RUN(SetLink, w.Number(), w.Up())},
    {"port", "CHIP DIE PORT up|down", RUN(SetPort, w.Number(), w.Number(), w.Number(), w.Up())},
    {"dpu", "INTERFACE up|down", RUN(SetDpu, w.Text(), w.Up())},
    {"raise-switch", "ALARM SUBTYPE cpu|npu|L2 SWITCH PORT [lost]",
     RUN(RaiseSwitchFault, w.SwitchFault(), w.Delivery())},
    {"clear-switch", "ALARM SUBTYPE cpu|npu|L2 SWITCH PORT [lost]",
     RUN(ClearSwitchFault, w.SwitchFault(), w.Delivery())},
    {"processes", "CHIP [PID...]", RUN(SetProcesses, w.Number(), Numbers(w))},
    {"activity", "CHIP PERCENT PACKETS",
     RUN(SetActivity, w.Number(), w.Number<unsigned>(), w.Number<uint64_t>())},
    {"on-reset", "CHIP cures|keeps-faults|never-boots|only-out-of-band|fails",
     RUN(SetResetOutcome, w.Number(), Outcome(w))},
    {"boot", "CHIP", RUN(Boot, w.Number())},
    {"remove-driver", "", [](Simulator& node, Words&) { node.RemoveDriver(); }},
    {"install-driver", "VERSION", RUN(InstallDriver, w.Text())},
    {"driver-in-use", "", PrintInUse},
});

int Usage() {
  fmt::print(stderr, "usage: npu-sim ROOT install NODE|FILE\n");
  for (const Command& command : kCommands) {
    fmt::print(stderr, "       npu-sim ROOT {} {}\n", command.name, command.arguments);
  }
  fmt::print(stderr, "CHIP is a physical ID. CODE and ALARM are hexadecimal.\n");
  return 2;
}

int Run(Words words) {
  const std::string root = words.Text();
  const std::string name = words.Text();
  if (name == "install") {
    Simulator::Install(root, words.Text());
  } else {
    const auto* command = std::ranges::find(kCommands, name, &Command::name);
    if (command == kCommands.end()) return Usage();
    Simulator node(root);
    command->run(node, words);
  }
  if (!words.empty()) throw std::invalid_argument("ignored the extra argument " + words.Text());
  return 0;
}

}  // namespace
}  // namespace npud::sim

int main(int argc, char** argv) {
  if (argc < 3) return npud::sim::Usage();
  try {
    return npud::sim::Run(npud::sim::Words(std::span(argv, argc).subspan(1)));
  } catch (const std::exception& error) {
    fmt::print(stderr, "npu-sim: {}\n", error.what());
    return 1;
  }
}
