#include "e2e/harness/upstream.h"

namespace npud::e2e {
namespace {

constexpr const char* kLibraryPath =
    "/usr/local/Ascend/driver/lib64/driver:/usr/local/Ascend/driver/lib64/common:/usr/lib64";

constexpr const char* kPrepare = R"(set -e
account=$0/run/secrets/kubernetes.io/serviceaccount
mkdir -p "$account" "$0/var/log/mindx-dl/devicePlugin"
cp "$1"/*.json "$0/usr/local/"
cp "$2/pki/ca.crt" "$account/"
cat >"$account/token")";

constexpr const char* kEnter = R"(set -e
mount -t proc proc /proc
touch "$0/dev/null"
mount --bind /dev/null "$0/dev/null"
for folder in dev run usr/local var/lib var/log; do mount --rbind "$0/$folder" "/$folder"; done
exec env "$@")";

// On the node. /user and /tmp would be the real host's, so the manifest's copy names others.
constexpr const char* kInstall = R"sh(set -e
binary=$0 folder=$(dirname "$0") image=/var/lib/upstream/image
if [ ! -d $image ]; then
  mkdir -p $image/usr/local/bin $image/usr/bin $image/etc /var/lib/upstream/tmp
  cp -a "$2/root/busybox/bin" $image/
  ln -s /bin/find $image/usr/bin/
  cp -L --parents /bin/bash /etc/passwd /etc/group $(ldd /bin/bash "$binary" | grep -o '/lib[^ ]*') \
    $(LD_LIBRARY_PATH=$3 ldd /usr/local/dcmi/libdcmi.so | grep -o ' /lib[^ ]*') $image
  cp "$binary" $image/usr/local/bin/device-plugin
  cp "$folder"/*.json $image/usr/local/
  "$1" docker.io/library/ascend-k8sdeviceplugin:v3.0.0 $image | ctr -n k8s.io images import -
fi
kubectl label --overwrite node one-node workerselector=dls-worker-node
cd /var/lib/upstream
sed -E 's,path: /(user|tmp),path: /var/lib/upstream/\1,
  s,^( +)env:,&\n\1  - {name: LD_LIBRARY_PATH\, value: '"$3"'},' \
  "$folder/ascendplugin-volcano.yaml" >ascendplugin-volcano.yaml
kubectl apply -f ascendplugin-volcano.yaml)sh";

}  // namespace

Words UpstreamCommand(const Cluster& cluster, const Path& root, const std::string& node_name) {
  Run(cluster.OnNode() +
      Words{"sh", "-c",
            "kubectl create serviceaccount upstream && kubectl create clusterrolebinding upstream "
            "--clusterrole=cluster-admin --serviceaccount=default:upstream"});
  Check({"sh", "-c", kPrepare, root, Path(UpstreamBinary()).parent_path(), cluster.dir()},
        cluster.Kubectl({"create", "token", "upstream"}));
  const Path mounts = cluster.root().parent_path() / "ns/mnt";
  return cluster.InNetwork() + Words{"--mount=" + mounts.string()} +
         Words{"unshare", "--mount", "sh", "-c", kEnter, root} +
         Words{"NODE_NAME=" + node_name,
               "HOSTNAME=upstream",
               "HOST_IP=10.88.0.1",
               "KUBERNETES_SERVICE_HOST=10.96.0.1",
               "KUBERNETES_SERVICE_PORT=443",
               std::string("LD_LIBRARY_PATH=") + kLibraryPath,
               UpstreamBinary()};
}

void InstallUpstream(const Cluster& cluster) {
  Check(cluster.OnNode() + Words{"sh", "-c", kInstall, UpstreamBinary(),
                                 std::filesystem::absolute("e2e/cluster/image"), cluster.dir(),
                                 kLibraryPath});
}

void RemoveUpstream(const Cluster& cluster) {
  cluster.Kubectl({"-n", "kube-system", "delete", "daemonset", "ascend-device-plugin-daemonset",
                   "--cascade=foreground"});
}

}  // namespace npud::e2e
