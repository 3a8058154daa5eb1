#include "services/plugin/provision/quota_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/log.h"
#include "common/base/text.h"
#include "services/plugin/inventory/pods.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

constexpr const char* kQuotaFile = "npu_info.config";
constexpr int kSharesPerChip = 100;

std::string JobFolder(const api::Pod& pod) {
  return pod.pod_namespace() + "." + (pod.job().empty() ? pod.name() : pod.job());
}

HostPath CommonFile(const api::Chip& chip, const Settings& settings) {
  return settings.allocation.soft_share_directory / std::to_string(chip.physical_id()) /
         chip.die_id();
}

std::vector<Path> FoldersIn(const Path& parent) {
  std::vector<Path> folders;
  std::error_code missing;
  for (const std::string& name : NamesIn(parent)) {
    if (is_directory(symlink_status(parent / name, missing))) folders.push_back(parent / name);
  }
  return folders;
}

absl::StatusOr<int> LowestUnusedShare(int chip, const Path& quota_directory) {
  std::set<Path> used;
  for (const Path& job : FoldersIn(quota_directory)) {
    for (const Path& share : FoldersIn(job)) used.insert(share.filename());
  }
  for (int share = 0; share < kSharesPerChip; ++share) {
    if (!used.contains(fmt::format("{}_{}", chip, share))) return share;
  }
  return absl::ResourceExhaustedError(
      fmt::format("all shares of chip {} in {} are taken", chip, quota_directory.string()));
}

absl::Status CreateCommonFile(const Path& path) {
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  // The chip's pods all write it, each under its own user.
  if (!file || fchmod(file.get(), 0666) != 0) return ErrnoError("cannot create " + path.string());
  return absl::OkStatus();
}

absl::Status WriteFiles(const api::Pod& pod, const api::Chip& chip, const Settings& settings,
                        api::SoftShare& share) {
  if (!IsPlainName(JobFolder(pod)))
    return absl::InvalidArgumentError("its job's name cannot name a folder");
  if (!IsPlainName(chip.die_id()))
    return absl::UnavailableError("the driver gives no die ID for the chip");
  const Path& root = settings.allocation.quota_directory.local;
  ASSIGN_OR_RETURN(const int number, LowestUnusedShare(chip.physical_id(), root));

  std::string text = fmt::format(
      "physical-npu-id={}\nvirtual-npu-id={}\naicore-quota={}\nmemory-quota={}\nshm-id={}",
      chip.physical_id(), number, share.core_percent(), share.memory_megabytes(), chip.die_id());
  constexpr std::array kPolicies = {"fixed-share", "elastic", "best-effort"};
  const std::string policy = AnnotationOf(pod, kSharePolicyAnnotation);
  for (size_t i = 0; i < kPolicies.size(); ++i) {
    if (EqualsIgnoringCase(Trim(policy), kPolicies.at(i)))
      text += fmt::format("\nscheduling-policy={}", i + 1);
  }

  share.set_directory(fmt::format("{}/{}_{}", JobFolder(pod), chip.physical_id(), number));
  RETURN_IF_ERROR(CreateCommonFile(CommonFile(chip, settings).local));
  RETURN_IF_ERROR(MakeDirectories(root / share.directory()));
  return ReplaceFile(root / share.directory() / kQuotaFile, text);
}

// Those of the holdings, and the whole job's folder for a live pod whose own is not known.
std::set<std::string> FoldersInUse(const api::Holdings& holdings,
                                   const api::ClusterState& cluster) {
  std::set<std::string> folders;
  std::set<std::string> pods_with_folder;
  for (const api::Holding& holding : holdings.holdings()) {
    if (holding.soft_share().directory().empty()) continue;
    folders.insert(holding.soft_share().directory());
    pods_with_folder.insert(holding.pod_uid());
  }
  for (const api::Pod& pod : cluster.pods()) {
    if (!pod.finished() && !pods_with_folder.contains(pod.uid())) folders.insert(JobFolder(pod));
  }
  return folders;
}

absl::Status Sweep(const std::set<std::string>& in_use, const Settings& settings) {
  const auto is_number = [](const std::string& text) {
    return ParseInteger<uint8_t>(text).has_value();
  };
  absl::Status status;
  for (const Path& job : FoldersIn(settings.allocation.quota_directory.local)) {
    if (in_use.contains(job.filename())) continue;
    for (const Path& share : FoldersIn(job)) {
      const std::vector<std::string> parts = SplitList(share.filename().native(), '_');
      if (parts.size() != 2 || !std::ranges::all_of(parts, is_number) ||
          in_use.contains(job.filename() / share.filename())) {
        continue;
      }
      status.Update(RemoveAll(share));
      rmdir(job.c_str());  // works once it is empty
    }
  }
  return status;
}

}  // namespace

Async<absl::Status> QuotaFiles::Write(api::Holding& holding, const api::Pod& pod) {
  const auto share = std::make_shared<api::SoftShare>(holding.soft_share());
  const api::Chip chip = *FindChip(node_.inventory->hardware, holding.devices(0).chip());
  const Worker::Job job = [=, settings = node_.settings] {
    return WriteFiles(pod, chip, settings, *share);
  };
  CO_RETURN_IF_ERROR(co_await Await<absl::Status>([&](const auto& done) { disk_.Run(job, done); }));
  *holding.mutable_soft_share() = *share;
  store_.Edit().Update(holding);
  co_return absl::OkStatus();
}

void QuotaFiles::CollectGarbage() {
  if (!node_.settings.allocation.soft_share() || !node_.cluster.pods_current()) return;
  const std::set<std::string> in_use = FoldersInUse(store_.holdings(), node_.cluster);
  if (std::exchange(spared_, in_use) == in_use) return;
  disk_.Run([in_use, settings = node_.settings] { return Sweep(in_use, settings); },
            [this](const absl::Status& status) {
              if (status.ok()) return;
              spared_.reset();
              log::Warning("cannot remove old quota files: {}", status);
            });
}

void AddQuotaMounts(const api::Holding& holding, const NodeState& node,
                    v1beta1::ContainerSetup& setup) {
  const api::Chip& chip = *FindChip(node.inventory->hardware, holding.devices(0).chip());
  v1beta1::ContainerSetup::Mount& common = *setup.add_mounts();
  common.set_container_path("/dev/shm/" + chip.die_id());
  common.set_host_path(CommonFile(chip, node.settings).on_host);
  v1beta1::ContainerSetup::Mount& quota = *setup.add_mounts();
  quota.set_container_path("/etc/enpu/vcann-rt/");
  quota.set_host_path(node.settings.allocation.quota_directory.on_host /
                      holding.soft_share().directory());
  quota.set_read_only(true);
}

}  // namespace npud::plugin
