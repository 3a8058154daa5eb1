#include "e2e/chaos/troubles.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "e2e/chaos/node_process.h"
#include "e2e/harness/wait.h"

namespace npud::chaos {
namespace {

using e2e::Await;
using e2e::Words;
using e2e::operator+;  // NOLINT(misc-unused-using-decls)

// Under the node's root. The chart mounts the last two folders for the driver.
constexpr const char* kStateDisk = "var/lib/npud";
constexpr const char* kClockLibrary = "usr/local/lib/libstepped_clock.so";
constexpr const char* kClockFile = "run/vnpu_cfg_lock/clock-step";
constexpr size_t kStateDiskSize = size_t{1} << 20U;

void SetClockStep(const e2e::Cluster& cluster, int64_t seconds) {
  const Fd file(open((cluster.root() / kClockFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (write(file.get(), &seconds, sizeof seconds) < 0) {
    throw std::runtime_error(MessageOf(ErrnoError("cannot step the clock")));
  }
}

// The number of lines of the running container's log that have `text`.
int TimesLogged(const e2e::Cluster& cluster, const std::string& text) {
  return std::stoi(
      e2e::Run({"sh", "-c", R"sh(grep -cF "$1" "$(ls -v "$0"/*npud*/npud/*.log | tail -n 1)")sh",
                cluster.root() / "var/log/pods", text})
          .output);
}

}  // namespace

Words PrepareNode(const e2e::Cluster& cluster) {
  e2e::Check(cluster.OnNode() + Words{"mount", "-m", "-t", "tmpfs", "-o",
                                      fmt::format("size={}", kStateDiskSize), "state",
                                      Path("/") / kStateDisk});
  std::filesystem::copy_file("e2e/chaos/libstepped_clock.so", cluster.root() / kClockLibrary);
  SetClockStep(cluster, 0);
  return {fmt::format("LD_PRELOAD=/{}", kClockLibrary),
          fmt::format("CLOCK_STEP_FILE=/{}", kClockFile)};
}

std::vector<Trouble> Troubles::All() {
  std::vector<Trouble> all;
  const auto add = [&](const std::string& name, const Words& parts, int weight, bool slow,
                       auto begin, const auto&... arguments) {
    all.push_back({name, parts, weight, slow, std::bind_front(begin, this, arguments...)});
  };
  for (const std::string name : kProcesses) {
    const bool service = name != "supervisor";
    const int weight = name == "monitor" || name == "plugin" || name == "sync" ? 24 : 8;
    add("kill " + name, {name}, service ? weight : 4, false, &Troubles::Kill, name);
    add("freeze " + name, {name}, weight * 2 / 3, false, &Troubles::Freeze, name);
    if (service) {
      add("freeze " + name + " for good", {name, "supervisor"}, 1, true, &Troubles::FreezeForGood,
          name);
    }
  }
  for (const std::string name : {"kubelet", "containerd", "apiserver"}) {
    const bool slow = name != "kubelet";
    add("kill " + name, {name}, slow ? 2 : 6, slow, &Troubles::Crash, name);
    add("freeze " + name, {name}, 8, false, &Troubles::Freeze, name);
  }
  add("crash the driver", {"driver", "monitor"}, 12, false, &Troubles::CrashDriver);
  add("hang the driver", {"driver"}, 16, false, &Troubles::UpsetDriver,
      [this](const sim::Calls& calls) { driver_.Hang(calls); });
  add("fail the driver's calls", {"driver"}, 12, false, &Troubles::UpsetDriver,
      [this](const sim::Calls& calls) { driver_.Fail(calls); });
  add("fill the state disk", {"disk"}, 20, false, &Troubles::FillDisk);
  add("step the clock", {"clock"}, 20, false, &Troubles::StepClock);
  for (const auto& [file, owner] :
       {std::pair{"monitor.state", "monitor"}, std::pair{"ledger", "plugin"},
        std::pair{"sync.state", "sync"}}) {
    // The supervisor restarts the owner, and containerd writes down its report.
    add(fmt::format("truncate {}", file), {file, owner, "supervisor", "containerd"}, 10, false,
        &Troubles::Truncate, file, owner);
  }
  return all;
}

Troubles::Ending Troubles::Kill(const std::string& name) {
  const auto process = NodeProcess::Find(cluster_, name);
  if (!process || !process->Kill()) return std::nullopt;
  return [] {};
}

Troubles::Ending Troubles::Crash(const std::string& component) {
  // A kubelet that starts may mistake such a pod's old container for its present one, and reject
  // it.
  const auto restarted = [&](const auto& pod) {
    return pod.second.restarted && checker_.pods().contains(pod.first);
  };
  if (component == "kubelet" && std::ranges::any_of(observer_.observation().pods, restarted))
    return std::nullopt;
  cluster_.Control("stop", component, "KILL");
  return [this, component] {
    cluster_.Control("start", component);
    observer_.Reconnect();
  };
}

Troubles::Ending Troubles::Freeze(const std::string& name) {
  const auto process = NodeProcess::Find(cluster_, name);
  bool frozen = false;
  if (process) driver_.BetweenCalls([&] { frozen = process->Freeze(); });
  if (!frozen) return std::nullopt;
  return [process] { process->Thaw(); };
}

Troubles::Ending Troubles::FreezeForGood(const std::string& service) {
  const auto process = NodeProcess::Find(cluster_, service);
  if (!process || !Freeze(service)) return std::nullopt;
  return [process] { Await("a frozen service to be killed", [&] { return !process->Alive(); }); };
}

Troubles::Ending Troubles::CrashDriver() {
  const auto monitor = NodeProcess::Find(cluster_, "monitor");
  if (!monitor) return std::nullopt;
  driver_.Crash({.name = "get_device_health"});
  Await("the driver to crash", [&] { return !monitor->Alive(); });
  return [this] { driver_.Heal(); };
}

Troubles::Ending Troubles::UpsetDriver(const std::function<void(const sim::Calls&)>& upset) {
  upset({.chip = dice_.OneIn(3) ? sim::kEveryChip : dice_.Pick(checker_.chips())});
  return [this] { driver_.Heal(); };
}

Troubles::Ending Troubles::FillDisk() {
  const Path filler = cluster_.root() / kStateDisk / "filler";
  const Fd file(open(filler.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const std::string more_than_fits(kStateDiskSize + 1, '\0');
  if (write(file.get(), more_than_fits.data(), more_than_fits.size()) < 0 ||
      std::filesystem::file_size(filler) > kStateDiskSize) {
    throw std::runtime_error("the state disk cannot be filled");
  }
  return [filler] { std::filesystem::remove(filler); };
}

Troubles::Ending Troubles::Truncate(const std::string& file, const std::string& owner) {
  const Path path = cluster_.root() / kStateDisk / file;
  const Path aside = path.string() + ".damaged";
  // Frozen, so that it does not write the file again before it dies.
  if (!Exists(path) || !Freeze(owner)) return std::nullopt;
  std::string rest = ReadFile(path).value();
  rest.resize(dice_.Between(0, static_cast<int>(rest.size()) - 1));
  std::filesystem::resize_file(path, rest.size());
  std::filesystem::remove(aside);
  const std::string report = file + " is damaged";
  const int reports = TimesLogged(cluster_, report);
  if (owner == "monitor") {
    checker_.WillForgetFaults();
    churn_.OnCountsLost();
  }
  Kill(owner);
  Await(file + " to be set aside", [&] { return ReadFile(aside).value_or("none") == rest; });
  Await(file + " to be reported", [&] { return TimesLogged(cluster_, report) > reports; });
  return [] {};
}

Troubles::Ending Troubles::StepClock() {
  const auto supervisor = NodeProcess::Find(cluster_, "supervisor");
  // Or the step would not reach npud.
  if (!supervisor || supervisor->Read("maps").find(kClockFile) == std::string::npos) {
    return std::nullopt;
  }
  const std::chrono::seconds step = dice_.Pick(
      std::array<std::chrono::seconds, 4>{1min, 1h, std::chrono::days(2), std::chrono::years(10)});
  SetClockStep(cluster_, dice_.OneIn(2) ? step.count() : -step.count());
  return [this] { SetClockStep(cluster_, 0); };
}

}  // namespace npud::chaos
