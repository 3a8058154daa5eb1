#include "services/duplicates/service.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/base/log.h"
#include "common/npu/devices.h"
#include "common/rpc/snapshots.h"
#include "protos/findings.rpc.h"
#include "protos/hardware.rpc.h"
#include "protos/holdings.rpc.h"
#include "services/duplicates/detection/conflicts.h"
#include "services/duplicates/runtimes/tracker.h"

namespace npud::duplicates {
namespace {

constexpr Gauge kFindings{"npud_findings",
                          "Containers that have a chip which they should not, or not alone."};
constexpr Gauge kPrivileged{"npud_privileged_containers", "Containers that can reach every chip."};
constexpr Gauge kRuntimeUp{"npud_runtime_up", "1 while a container runtime can be watched."};

constexpr Duration kSearchPeriod = 10s;
// Until its socket has been missing for this many searches, a runtime may be only restarting while
// its containers keep running.
constexpr int kSearchesUntilGone = 7;

std::optional<DeviceId> IdOfNode(const Path& path) {
  struct stat node{};
  if (stat(path.c_str(), &node) != 0 || !S_ISCHR(node.st_mode)) return std::nullopt;
  return DeviceId{major(node.st_rdev), minor(node.st_rdev)};
}

NodeDevices ReadDevices(const api::Hardware& hardware, const Settings& settings) {
  const Path& dev = settings.driver.dev.local;
  NodeDevices node{.family = hardware.board().family()};
  for (const api::Chip& chip : hardware.chips()) {
    const int number = DeviceNumber(node.family, chip);
    HostDevice whole{
        {chip.physical_id()}, number, IdOfNode(dev / fmt::format("davinci{}", number))};
    // The driver does not say on which slice a process runs.
    for (const int pid :
         chip.vnpus().empty() ? chip.process_ids() : google::protobuf::RepeatedField<int>()) {
      const Path cgroup = settings.driver.proc.local / std::to_string(pid) / "cgroup";
      whole.process_cgroups.push_back(ReadFile(cgroup).value_or(""));
    }
    node.devices.push_back(std::move(whole));
    for (const api::Vnpu& vnpu : chip.vnpus()) {
      node.devices.push_back({{chip.physical_id(), vnpu.id()},
                              static_cast<int>(vnpu.id()),
                              IdOfNode(dev / fmt::format("vdavinci{}", vnpu.id()))});
    }
  }
  return node;
}

// The part of a snapshot that ReadDevices depends on, so that a storm of faults causes no work
// here.
std::string Fingerprint(const api::Hardware& hardware) {
  std::string fingerprint;
  for (const api::Chip& chip : hardware.chips()) {
    fingerprint += fmt::format("\n{} {} {}", chip.physical_id(), chip.logic_id(),
                               fmt::join(chip.process_ids(), ","));
    for (const api::Vnpu& vnpu : chip.vnpus()) fingerprint += fmt::format(" v{}", vnpu.id());
  }
  return fingerprint;
}

class Duplicates : public Service {
 public:
  explicit Duplicates(const ServiceContext& context)
      : loop_(context.loop),
        settings_(context.settings),
        publisher_(context.server, api::Duplicates::kWatch),
        update_(loop_, [this] { Update(); }),
        hardware_(loop_, SocketOf(settings_, "monitor"), api::Monitor::kWatch,
                  [this] { OnHardware(); }),
        holdings_(loop_, SocketOf(settings_, "plugin"), api::Plugin::kWatch,
                  [this] { update_.Request(); }),
        search_(loop_.Every(kSearchPeriod, [this] { Search(); })) {
    for (const RuntimeSocket& socket : RuntimeSockets(settings_)) sockets_.push_back({socket});
    Search();
    if (!Degraded().empty()) log::Warning("{}", Degraded());
  }

  // Allocation needs nothing from the detector.
  std::string NotReady() const override { return ""; }

  std::string Degraded() const override {
    std::vector<std::string> missing;
    for (const WatchedSocket& one : sockets_) {
      const absl::Status status = one.tracker ? one.tracker->status() : one.unusable;
      if (!status.ok()) {
        const bool holds_resets = one.tracker && settings_.faults.hot_reset != HotReset::kNone;
        return fmt::format("cannot watch {}: {}{}", one.name(), status,
                           holds_resets
                               ? "; no chip is reset until it can be read, or its socket is removed"
                               : "");
      }
      if (!one.tracker) missing.push_back(one.name());
    }
    if (missing.size() < sockets_.size()) return "";
    return fmt::format("no container runtime was found at {}; see the settings under duplicates",
                       fmt::join(missing, ", "));
  }

  void Collect(Metrics& scrape) const override {
    constexpr std::array kKinds = {"mounted_twice", "not_allocated", "other_than_allocated"};
    std::map<std::pair<int, int>, int> counts;  // By kind and chip.
    for (const api::Finding& finding : findings_.findings()) {
      counts[{finding.kind(), finding.chip()}] += finding.containers_size();
    }
    scrape.Set(kPrivileged, {}, counts[{api::Finding::PRIVILEGED, -1}]);
    for (const auto& [key, count] : counts) {
      if (key.first == api::Finding::PRIVILEGED) continue;
      scrape.Set(kFindings, {{"kind", kKinds.at(key.first)}, {"chip", std::to_string(key.second)}},
                 count);
    }
    for (const WatchedSocket& one : sockets_) {
      if (!one.tracker) continue;
      scrape.Set(kRuntimeUp, {{"socket", one.name()}}, one.tracker->up() ? 1 : 0);
    }
  }

 private:
  struct WatchedSocket {
    RuntimeSocket socket;
    std::unique_ptr<ContainerTracker> tracker;
    absl::Status unusable;
    int searches_missed = 0;

    std::string name() const { return socket.path.on_host; }
  };

  void Search() {
    if (++searches_ == kSearchesUntilGone) update_.Request();
    for (WatchedSocket& one : sockets_) {
      one.searches_missed = Exists(one.socket.path.local) ? 0 : one.searches_missed + 1;
      if (one.tracker && one.searches_missed >= kSearchesUntilGone) {
        one.tracker.reset();
        update_.Request();
      }
      if (one.tracker || one.searches_missed > 0) continue;
      absl::StatusOr<std::unique_ptr<Runtime>> runtime =
          one.socket.open(loop_, one.socket.path.local);
      one.unusable = runtime.status();
      if (!runtime.ok()) continue;
      one.tracker = std::make_unique<ContainerTracker>(loop_, one.name(), *std::move(runtime),
                                                       [this] { update_.Request(); });
    }
  }

  void OnHardware() {
    const api::Hardware& hardware = hardware_.latest();
    if (!HasChips(hardware)) return;
    const std::string fingerprint = Fingerprint(hardware);
    if (std::exchange(fingerprint_, fingerprint) == fingerprint) return;
    node_ = ReadDevices(hardware, settings_);
    update_.Request();
  }

  void Update() {
    // While the plugin is away nothing is allocated, so its last snapshot stays true.
    knows_holdings_ |= holdings_.live();
    if (node_.devices.empty() || !knows_holdings_) return;
    bool incomplete = false;
    bool starting = false;
    std::set<std::string_view> seen;
    std::vector<const Container*> containers;
    for (const WatchedSocket& one : sockets_) {
      if (!one.tracker) continue;
      if (!one.tracker->scanned() && one.tracker->status().ok() && !published_) return;
      incomplete |= !one.tracker->up();
      starting |= !one.tracker->scanned() && searches_ < kSearchesUntilGone;
      for (const auto& [key, container] : one.tracker->containers()) {
        if (container && seen.insert(container->identity.id()).second) {
          containers.push_back(container.get());
        }
      }
    }
    api::Findings findings = FindConflicts(containers, node_, holdings_.latest(), settings_);
    findings.set_incomplete(incomplete);
    findings.set_starting(starting);
    published_ = true;
    if (publisher_.Publish(findings)) LogChanges(findings);
    findings_ = std::move(findings);
  }

  void LogChanges(const api::Findings& next) const {
    std::set<std::string_view> gone;
    for (const api::Finding& old : findings_.findings()) gone.insert(old.description());
    for (const api::Finding& finding : next.findings()) {
      if (gone.erase(finding.description()) > 0) continue;
      if (finding.kind() == api::Finding::PRIVILEGED) {
        log::Info("{}", finding.description());
      } else {
        log::Warning("found: {}", finding.description());
      }
    }
    for (const std::string_view description : gone) log::Info("no longer so: {}", description);
  }

  Loop& loop_;
  const Settings& settings_;
  rpc::Publisher<api::Findings> publisher_;
  Coalescer update_;
  rpc::Subscription<api::Hardware> hardware_;
  rpc::Subscription<api::Holdings> holdings_;
  std::vector<WatchedSocket> sockets_;
  Handle search_;
  int64_t searches_ = 0;
  std::string fingerprint_;
  NodeDevices node_;
  bool knows_holdings_ = false;
  bool published_ = false;
  api::Findings findings_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  return std::make_unique<Duplicates>(context);
}

}  // namespace npud::duplicates
