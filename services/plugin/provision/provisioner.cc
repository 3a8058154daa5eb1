#include "services/plugin/provision/provisioner.h"

#include "common/base/log.h"
#include "services/plugin/provision/quota_files.h"

namespace npud::plugin {

Async<absl::StatusOr<v1beta1::ContainerSetup>> Provisioner::Provision(api::Holding& holding,
                                                                      const api::Pod* pod) {
  if (holding.type() == kCoreType) {
    CO_RETURN_IF_ERROR(co_await slicer_.Prepare(holding));
  } else if (holding.has_soft_share() && holding.soft_share().directory().empty()) {
    CO_RETURN_IF_ERROR(co_await WriteQuota(holding, *pod));
  }
  if (NeedsSaving(holding)) CO_RETURN_IF_ERROR(co_await store_.Save());
  co_return ports_.inject(holding);
}

Async<absl::Status> Provisioner::WriteQuota(api::Holding& holding, const api::Pod& pod) {
  const auto share = std::make_shared<api::SoftShare>(holding.soft_share());
  const api::Chip chip = *FindChip(node_.inventory->hardware, holding.devices(0).chip());
  const Worker::Job write = [share, pod, chip, settings = node_.settings] {
    return WriteQuotaFiles(pod, chip, settings, *share);
  };
  CO_RETURN_IF_ERROR(
      co_await Await<absl::Status>([&](const auto& done) { files_.Run(write, done); }));
  *holding.mutable_soft_share() = *share;
  store_.Edit().Update(holding);
  co_return absl::OkStatus();
}

void Provisioner::CollectGarbage() {
  slicer_.CollectGarbage();
  if (!node_.settings.allocation.soft_share() || !node_.cluster.pods_current()) return;
  auto in_use = QuotaFoldersInUse(store_.holdings(), node_.cluster);
  if (std::exchange(spared_, in_use) == in_use) return;
  files_.Run([in_use, settings = node_.settings] { return SweepQuotaFiles(in_use, settings); },
             [this](const absl::Status& status) {
               if (status.ok()) return;
               spared_.reset();
               log::Warning("cannot remove old quota files: {}", status);
             });
}

}  // namespace npud::plugin
