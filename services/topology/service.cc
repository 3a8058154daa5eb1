#include "services/topology/service.h"

#include "common/async/worker.h"
#include "common/base/log.h"
#include "common/rpc/snapshots.h"
#include "protos/hardware.rpc.h"
#include "services/topology/node_file.h"
#include "services/topology/rack_file.h"

namespace npud::topology {
namespace {

constexpr Gauge kWritten{"npud_topology_file_ok", "1 unless a topology file cannot be written."};

// A network mount sends no notice of a new folder or a lost file, so each file is checked.
constexpr Duration kCheckPeriod = 30s;
constexpr Duration kHungAfter = 10s;

// Keeps one file right, on a thread of its own: a hung mount then costs only this file, and no
// work piles up behind it.
class Keeper {
 public:
  explicit Keeper(Loop& loop) : loop_(loop), worker_(loop) {}

  void Keep(Path file, Worker::Job job) {
    file_ = std::move(file);
    job_ = std::move(job);
    outdated_ = busy_;
    if (!busy_) Run();
  }

  bool checked() const { return checked_; }
  const absl::Status& status() const { return status_; }

 private:
  void Run() {
    busy_ = true;
    timer_ = loop_.After(kHungAfter, [this] {
      Report(absl::DeadlineExceededError("the file system of " + file_.string() + " hangs"));
    });
    worker_.Run(job_, [this](const absl::Status& status) {
      busy_ = false;
      Report(status);
      timer_ = loop_.After(std::exchange(outdated_, false) ? 0ms : kCheckPeriod, [this] { Run(); });
    });
  }

  void Report(const absl::Status& status) {
    checked_ = true;
    if (std::exchange(status_, status) != status && !status.ok()) log::Warning("{}", status);
  }

  Loop& loop_;
  Path file_;
  Worker::Job job_;
  bool busy_ = false;
  bool checked_ = false;
  bool outdated_ = false;  // The job was replaced while it ran.
  absl::Status status_;
  Handle timer_;
  Worker worker_;
};

class Topology : public Service {
 public:
  explicit Topology(const ServiceContext& context)
      : settings_(context.settings),
        node_file_(context.loop),
        rack_file_(context.loop),
        hardware_(context.loop, SocketOf(settings_, "monitor"), api::Monitor::kWatch,
                  [this] { OnHardware(); }) {}

  std::string NotReady() const override { return ""; }

  std::string Degraded() const override {
    return MessageOf(node_file_.status().ok() ? rack_file_.status() : node_file_.status());
  }

  void Collect(Metrics& scrape) const override {
    for (const auto& [name, keeper] : {std::pair("node", &node_file_), {"rack", &rack_file_}}) {
      if (keeper->checked()) scrape.Set(kWritten, {{"file", name}}, keeper->status().ok() ? 1 : 0);
    }
  }

 private:
  void OnHardware() {
    const api::Hardware& hardware = hardware_.latest();
    if (!hardware.waiting_for().empty() || hardware.chips().empty()) return;
    const Path& path = settings_.topology.file.local;
    const std::string text = NodeFile(hardware, settings_.node.name);
    if (std::exchange(text_, text) != text) {
      node_file_.Keep(path, [path, text] { return WriteIfDifferent(path, text); });
    }
    const std::optional<RackCopy> copy = PlanRackCopy(hardware.board(), settings_);
    if (copy && std::exchange(copy_, copy) != copy) {
      rack_file_.Keep(copy->target,
                      [copy, files = HostFiles(settings_)] { return Copy(*copy, files); });
    }
  }

  const Settings& settings_;
  std::string text_;
  std::optional<RackCopy> copy_;
  Keeper node_file_;
  Keeper rack_file_;
  rpc::Subscription<api::Hardware> hardware_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  return std::make_unique<Topology>(context);
}

}  // namespace npud::topology
