// Finds the pod that kubelet is admitting, waiting for news if need be. One search at a time.
#pragma once

#include "services/plugin/device_plugin/volcano/admissions.h"
#include "services/plugin/ledger/auditor.h"

namespace npud::plugin {

class PodFinder {
 public:
  using Found = std::function<void(absl::StatusOr<Admission>)>;

  // `sync` is null where there is no API server, and then nothing is ever asked of the finder.
  PodFinder(Loop& loop, Books& books, Auditor& auditor, rpc::Client* sync)
      : loop_(loop), books_(books), auditor_(auditor), sync_(sync) {}

  // kubelet admits nothing else meanwhile, so this gives up after 3 s.
  void Find(const std::string& type, int size, Found found);
  void OnPodsChanged() { Try(); }

  // Reads the pods past every cache and audits the ledger. `done` runs even if either fails.
  void LookAfresh(Task done);

  Admissions& admissions() { return admissions_; }

 private:
  struct Search {
    std::string type;
    int size;
    Found found;
    std::optional<Listing> listing;
    bool fresh = false;
    bool api_unreachable = false;
    // Without the pods, so the ledger may have taken kubelet's IDs for the real chips.
    bool listed_blind = false;
    absl::Status unclear = absl::UnavailableError("kubelet does not list its pods");
    Handle deadline;
    Handle relist;
    Handle refresh;
  };

  void List();
  void RefreshAfter(Duration delay);
  Handle Refresh(std::function<void(bool ok)> done);
  void Try();
  void Finish(absl::StatusOr<Admission> result);

  Loop& loop_;
  Books& books_;
  Auditor& auditor_;
  rpc::Client* sync_;
  Admissions admissions_;
  std::shared_ptr<Search> search_;
  Handle look_;
};

}  // namespace npud::plugin
