#include "services/topology/service.h"

#include "common/async/coroutine.h"
#include "common/async/worker.h"
#include "common/base/log.h"
#include "common/npu/devices.h"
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

// Keeps one file up to date, on a thread of its own: a hung mount then costs only this file, and no
// work piles up behind it.
class FileReconciler {
 public:
  explicit FileReconciler(Loop& loop) : loop_(loop), worker_(loop) {}

  void Set(Path file, Worker::Job job) {
    file_ = std::move(file);
    job_ = std::move(job);
    reconcile_.Request();
  }

  bool checked() const { return checked_; }
  const absl::Status& status() const { return status_; }

 private:
  Async<> Reconcile() {
    timer_ = loop_.After(kHungAfter, [this] {
      Report(absl::DeadlineExceededError("the file system of " + file_.string() + " hangs"));
    });
    Report(co_await Await<absl::Status>([this](const auto& done) { worker_.Run(job_, done); }));
    timer_ = loop_.After(kCheckPeriod, [this] { reconcile_.Request(); });
  }

  void Report(const absl::Status& status) {
    checked_ = true;
    if (std::exchange(status_, status) != status && !status.ok()) log::Warning("{}", status);
  }

  Loop& loop_;
  Path file_;
  Worker::Job job_;
  bool checked_ = false;
  absl::Status status_;
  Handle timer_;
  Worker worker_;
  SingleFlight reconcile_{loop_, [this] { return Reconcile(); }};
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
    for (const auto& [name, file] : {std::pair("node", &node_file_), {"rack", &rack_file_}}) {
      if (file->checked()) scrape.Set(kWritten, {{"file", name}}, file->status().ok() ? 1 : 0);
    }
  }

 private:
  void OnHardware() {
    const api::Hardware& hardware = hardware_.latest();
    if (!HasChips(hardware)) return;
    const Path& path = settings_.topology.file.local;
    const std::string text = NodeFile(hardware, settings_.node.name);
    if (std::exchange(text_, text) != text) {
      node_file_.Set(path, [path, text] { return WriteIfDifferent(path, text); });
    }
    const std::optional<RackCopy> copy = PlanRackCopy(hardware.board(), settings_);
    if (copy && std::exchange(copy_, copy) != copy) {
      rack_file_.Set(copy->target,
                     [copy, files = HostFiles(settings_)] { return Copy(*copy, files); });
    }
  }

  const Settings& settings_;
  std::string text_;
  std::optional<RackCopy> copy_;
  FileReconciler node_file_;
  FileReconciler rack_file_;
  rpc::Subscription<api::Hardware> hardware_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  return std::make_unique<Topology>(context);
}

}  // namespace npud::topology
