// Huawei's plugin, for comparison and migration. It is built elsewhere: $UPSTREAM_PLUGIN is its
// binary, and its JSON files and ascendplugin-volcano.yaml lie beside it.
#pragma once

#include "e2e/harness/cluster.h"

namespace npud::e2e {

inline std::string UpstreamBinary() { return Variable("UPSTREAM_PLUGIN"); }

// Prepares its files under `root`, and returns the command that runs it as `node_name`. Its paths
// are fixed, so it runs among the cluster's mounts, with the folders of `root` put in their places.
Words UpstreamCommand(const Cluster& cluster, const Path& root, const std::string& node_name);

// As a DaemonSet on the cluster's own node, with the commands of docs/migration.md.
void InstallUpstream(const Cluster& cluster);
void RemoveUpstream(const Cluster& cluster);

}  // namespace npud::e2e
