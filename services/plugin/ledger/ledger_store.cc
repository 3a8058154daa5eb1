#include "services/plugin/ledger/ledger_store.h"

#include "services/plugin/kubelet/pod_resources.h"

namespace npud::plugin {
namespace {

constexpr int kLedgerVersion = 1;
constexpr Duration kPublishDelay = 3ms;

}  // namespace

Books::Books(Loop& loop, const Settings& node_settings, Task on_change)
    : settings(node_settings),
      loop_(loop),
      file_(loop, settings.state_directory.local / "ledger", kLedgerVersion),
      changed_(loop, [this, on_change = std::move(on_change)] {
        delay_.reset();
        on_change();
        if (!ledger_lost) Write(nullptr);
      }) {
  // Without the file, kubelet's list and the pods' annotations tell the same.
  api::SavedLedger saved;
  // Without the socket, no list would ever end the wait.
  ledger_lost = !file_.Load(saved).ok() && !LacksPodResources(settings);
  ledger = Ledger(saved);
  cluster.set_container_runtime(saved.container_runtime());
}

void Books::Changed() {
  if (!delay_) delay_ = loop_.After(kPublishDelay, [this] { ChangedUrgently(); });
}

void Books::Save(Worker::Done done) {
  Write(std::move(done));
  Changed();
}

void Books::Write(Worker::Done done) {
  api::SavedLedger saved = ledger.Save();
  saved.set_container_runtime(cluster.container_runtime());
  file_.Save(saved, std::move(done));
}

void Books::SetCluster(const api::ClusterState& snapshot, bool live) {
  cluster.set_pods_current(live && snapshot.pods_current());
  if (cluster.pods_current()) {
    *cluster.mutable_pods() = snapshot.pods();
    *cluster.mutable_other_pods() = snapshot.other_pods();
    *cluster.mutable_slow_node_environment() = snapshot.slow_node_environment();
  }
  if (!snapshot.container_runtime().empty()) {
    cluster.set_container_runtime(snapshot.container_runtime());
  }
}

}  // namespace npud::plugin
