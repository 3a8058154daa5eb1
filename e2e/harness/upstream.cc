#include "e2e/harness/upstream.h"

#include <fmt/core.h>

namespace npud::e2e {
namespace {

constexpr const char* kPrepare = R"(set -e
account=$0/run/secrets/kubernetes.io/serviceaccount
mkdir -p "$account" "$0/var/log/mindx-dl/devicePlugin"
cp "$1"/*.json "$0/usr/local/"
cp "$2/pki/ca.crt" "$account/"
cat >"$account/token")";

constexpr const char* kEnter = R"(set -e
mount -t proc proc /proc
if [ -n "$0" ]; then
  touch "$0/dev/null"
  mount --bind /dev/null "$0/dev/null"
  for folder in dev run usr/local var/lib var/log; do mount --rbind "$0/$folder" "/$folder"; done
fi
exec env "$@")";

}  // namespace

Words UpstreamCommand(const Cluster& cluster, const Path& root, const std::string& node_name,
                      bool volcano) {
  Run(cluster.OnNode() +
      Words{"sh", "-c",
            "kubectl create serviceaccount upstream && kubectl create clusterrolebinding upstream "
            "--clusterrole=cluster-admin --serviceaccount=default:upstream"});
  Check({"sh", "-c", kPrepare, root, Path(UpstreamBinary()).parent_path(), cluster.dir()},
        cluster.Kubectl({"create", "token", "upstream"}));
  const Path mounts = cluster.root().parent_path() / "ns/mnt";
  return cluster.InNetwork() + Words{"--mount=" + mounts.string(),
                                     "unshare",
                                     "--mount",
                                     "sh",
                                     "-c",
                                     kEnter,
                                     root == cluster.root() ? "" : root,
                                     "NODE_NAME=" + node_name,
                                     "HOSTNAME=upstream",
                                     "HOST_IP=10.88.0.1",
                                     "KUBERNETES_SERVICE_HOST=10.96.0.1",
                                     "KUBERNETES_SERVICE_PORT=443",
                                     "LD_LIBRARY_PATH=/usr/local/Ascend/driver/lib64",
                                     UpstreamBinary(),
                                     fmt::format("-volcanoType={}", volcano)};
}

}  // namespace npud::e2e
