#include "services/plugin/ledger/ledger_store.h"

namespace npud::plugin {

constexpr Duration kPublishDelay = 3ms;

LedgerStore::LedgerStore(Loop& loop, const NodeState& node, const Ports& ports,
                         const std::optional<api::SavedLedger>& saved, Task publish)
    : loop_(loop),
      node_(node),
      ports_(ports),
      ledger_(saved.value_or(api::SavedLedger())),
      lost_(!saved),
      flush_(loop, [this, publish = std::move(publish)] {
        delay_.reset();
        publish();
        if (!lost_) Write(nullptr);
      }) {}

Ledger& LedgerStore::Edit() {
  if (!delay_) delay_ = loop_.After(kPublishDelay, [this] { Flush(); });
  return ledger_;
}

Async<absl::Status> LedgerStore::Save() const {
  return Await<absl::Status>([this](const auto& done) { Write(done); });
}

void LedgerStore::Write(Worker::Done done) const {
  api::SavedLedger saved = ledger_.Save();
  saved.set_container_runtime(node_.cluster.container_runtime());
  ports_.save(saved, std::move(done));
}

}  // namespace npud::plugin
