#include "services/plugin/provision/pod_mounts.h"

#include <absl/strings/str_replace.h>

#include <span>

#include "common/base/log.h"

namespace npud::plugin {
namespace {

using v1beta1::ContainerSetup;

// npu-smi has no run path, and an image that is not Ascend's does not know where the libraries are.
// A variable in the answer would replace the image's own LD_LIBRARY_PATH.
constexpr const char* kLauncherName = "npu-smi.sh";
constexpr const char* kLaunchedName = "npu-smi";
constexpr std::string_view kLauncher = R"(#!/bin/sh
libraries=/usr/local/Ascend/driver/lib64
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries/driver:$libraries/common:$libraries:/usr/lib64"
exec /.npud/npu-smi "$@"
)";

void Mount(std::string source, std::string destination, ContainerSetup& setup) {
  ContainerSetup::Mount& mount = *setup.add_mounts();
  mount.set_host_path(std::move(source));
  mount.set_container_path(std::move(destination));
  mount.set_read_only(true);
}

// Returns the link's name.
absl::StatusOr<std::string> LinkTo(const Path& target, const Path& folder) {
  std::string name =
      absl::StrReplaceAll(target.native().substr(1), {{"/", "+"}, {"+", "%2B"}, {"%", "%25"}});
  RETURN_IF_ERROR(SetLink(folder / name, target));
  return name;
}

absl::Status KeepProgram(const Path& file, std::string_view text) {
  if (const absl::StatusOr<std::string> old = ReadFile(file); old.ok() && *old == text) {
    return absl::OkStatus();
  }
  // A runtime may have made a folder here while the state directory was gone.
  if (std::error_code error; is_directory(file, error)) RETURN_IF_ERROR(RemoveAll(file));
  return ReplaceFile(file, text, 0755);
}

absl::Status MountThroughLinks(std::span<const PodFile> files, const HostPath& folder,
                               const HostPath& root, const std::string& in_pod,
                               ContainerSetup& setup) {
  // As under a hand-written manifest. If the folder is not the host's, the runtime mounts empty
  // ones.
  if (root.on_host == "/" && Exists(root.local / ".dockerenv")) {
    return absl::FailedPreconditionError(
        "driver.root is the container's own root, so the state directory may not be the host's");
  }
  if (!Exists(folder.local)) RETURN_IF_ERROR(MakeDirectories(folder.local));
  Mount(folder.on_host, in_pod, setup);
  const auto mount = [&](const std::string& source, const std::string& destination) {
    Mount(folder.on_host.native() + "/" + source, in_pod + "/" + destination, setup);
  };
  bool has_launcher = false;
  for (const PodFile& file : files) {
    ASSIGN_OR_RETURN(const std::string source, LinkTo(file.on_host, folder.local));
    ASSIGN_OR_RETURN(const std::string destination,
                     file.in_pod == file.on_host ? source : LinkTo(file.in_pod, folder.local));
    const bool launched = file.in_pod.filename() == kLaunchedName;
    mount(launched ? kLauncherName : source, destination);
    if (!launched || std::exchange(has_launcher, true)) continue;
    RETURN_IF_ERROR(KeepProgram(folder.local / kLauncherName, kLauncher));
    RETURN_IF_ERROR(KeepProgram(folder.local / kLaunchedName, ""));  // to mount on
    mount(source, kLaunchedName);
  }
  return absl::OkStatus();
}

// Runtimes sort mounts by depth, and /.npud/x ties with /etc/hccn.conf. kubelet lists ours first,
// but CDI adds them last, and containerd 1 sorted unstably until 2024. Without the leading slash
// ours sort first there; Docker would refuse such a path.
std::string FolderInPod(const Settings& settings, std::string_view runtime) {
  const bool may_come_last =
      settings.allocation.injection == Injection::kCdi || runtime.starts_with("containerd://1.");
  return may_come_last ? ".npud" : "/.npud";
}

}  // namespace

absl::Status PodMounts::AddTo(ContainerSetup& setup) {
  const api::Hardware& hardware = node_.inventory->hardware;
  const std::pair wanted(hardware.board().family(),
                         FolderInPod(node_.settings, node_.cluster.container_runtime()));
  if (last_for_ != wanted || !stamps_.Unchanged()) {
    last_for_.reset();
    last_.Clear();
    stamps_ = {};
    const HostFiles host(node_.settings, &stamps_);
    RETURN_IF_ERROR(CheckDriverLibraries(host, node_.settings));
    const std::vector<PodFile> files = FilesForPods(host, hardware, node_.settings);
    const HostPath links = node_.settings.state_directory / "mounts";
    stamps_.Add(links.local);
    if (const absl::Status linked =
            MountThroughLinks(files, links, node_.settings.driver.root, wanted.second, last_);
        linked.ok()) {
      last_for_ = wanted;
    } else {
      log::Warning("the driver's files will cover a pod's own mounts: {}", linked);
      last_.Clear();
      for (const PodFile& file : files) Mount(file.on_host, file.in_pod, last_);
    }
  }
  setup.MergeFrom(last_);
  return absl::OkStatus();
}

}  // namespace npud::plugin
