#include "e2e/chaos/node_process.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "common/base/text.h"
#include "e2e/harness/wait.h"

namespace npud::chaos {
namespace {

using namespace std::string_literals;

// The letter that ps shows; X for one that is gone.
char StateIn(const std::string& stat) { return stat.empty() ? 'X' : stat.at(stat.rfind(')') + 2); }

}  // namespace

std::vector<NodeProcess> NodeProcess::All(const e2e::Cluster& cluster) {
  const Path proc = cluster.root() / "proc";
  std::vector<NodeProcess> all;
  for (const std::string& name : NamesIn(proc)) {
    if (ParseInteger<int>(name)) all.push_back(NodeProcess(proc / name));
  }
  return all;
}

std::optional<NodeProcess> NodeProcess::Find(const e2e::Cluster& cluster, const std::string& name) {
  const absl::StatusOr<std::string> component = ReadFile(cluster.dir() / "pid" / name);
  const std::string command = name == "supervisor" ? "npud\0run"s : "npud\0serve\0"s + name;
  for (const NodeProcess& process : All(cluster)) {
    // A child that has yet to run its own program shows its parent's command, but comes later.
    const bool matches = component.ok() ? process.folder().filename() == Trim(*component)
                                        : process.Read("cmdline").starts_with(command);
    if (matches && process.Alive()) return process;
  }
  return std::nullopt;
}

std::string NodeProcess::Read(const std::string& file) const {
  return ReadFile(folder_ / file).value_or("");
}

bool NodeProcess::Alive() const {
  const char state = StateIn(Read("stat"));
  return state != 'X' && state != 'Z';
}

bool NodeProcess::Signal(int signal) const {
  const Fd process(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return process && syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0) == 0;
}

bool NodeProcess::Kill() const {
  if (!Signal(SIGKILL)) return false;
  e2e::Await("a killed process to end", [this] { return !Alive(); });
  return true;
}

// Does not run the loop, so that the caller may hold the simulator's lock.
bool NodeProcess::Freeze() const {
  const auto stands = [this](const std::string& thread) {
    return std::string_view("TZX").find(StateIn(Read("task/" + thread + "/stat"))) !=
           std::string_view::npos;
  };
  if (!Signal(SIGSTOP)) return false;
  const Instant deadline = SteadyClock::now() + e2e::kPatience;
  while (!std::ranges::all_of(NamesIn(folder_ / "task"), stands)) {
    if (SteadyClock::now() > deadline) throw std::runtime_error("a process does not freeze");
    std::this_thread::sleep_for(1ms);
  }
  return Alive();
}

void NodeProcess::Thaw() const { Signal(SIGCONT); }

}  // namespace npud::chaos
