// The files through which a pod's runtime library learns its share of a chip. All of this waits for
// the disk.
#pragma once

#include <set>

#include "protos/cluster.pb.h"
#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

// Writes the pod's quota file and the chip's common one, and sets the share's directory.
absl::Status WriteQuotaFiles(const api::Pod& pod, const api::Chip& chip, const Settings& settings,
                             api::SoftShare& share);

void AddQuotaMounts(const api::SoftShare& share, const api::Chip& chip, const Settings& settings,
                    v1beta1::ContainerSetup& setup);

// The folders that may be in use: those of the holdings, and the whole job's folder for a live pod
// whose own is not known. `cluster` must be current.
std::set<std::string> QuotaFoldersInUse(const api::Holdings& holdings,
                                        const api::ClusterState& cluster);

// Removes the other quota files, and the folders that this leaves empty. Touches nothing else.
absl::Status SweepQuotaFiles(const std::set<std::string>& in_use, const Settings& settings);

}  // namespace npud::plugin
