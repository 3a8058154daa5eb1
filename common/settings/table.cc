#include "common/settings/table.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>

#include <algorithm>

#include "common/base/text.h"

namespace npud::settings {
namespace {

constexpr size_t kLongestNodeName = 230;

Field NodeName(std::string& value) {
  const auto check = [](const std::string& name) {
    const auto alphanumeric = [](char c) {
      return absl::ascii_islower(c) || absl::ascii_isdigit(c);
    };
    const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '.'; };
    return name.size() <= kLongestNodeName && std::ranges::all_of(name, allowed) &&
           alphanumeric(name.front()) && alphanumeric(name.back());
  };
  return Text(value, "a DNS subdomain of at most 230 characters", check);
}

Field Name(std::string& value) { return Text(value, "a Kubernetes name", IsPlainName); }

bool IsIpAddress(const std::string& text) {
  in6_addr parsed{};
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

Field IpAddress(std::string& value) { return Text(value, "an IP address", IsIpAddress); }

Field Host(std::string& value) {
  return Text(value, "a host name or IP address",
              [](const std::string& text) { return IsPlainName(text) || IsIpAddress(text); });
}

}  // namespace

// clang-format off
std::vector<Declaration> Declare(Settings& s) {
  const auto path = [&](HostPath& value) { return PathOnHost(value, s.host_root); };
  const auto optional_path = [&](HostPath& value) { return OptionalPathOnHost(value, s.host_root); };
  const auto paths = [&](std::vector<HostPath>& values) { return PathsOnHost(values, s.host_root); };
  return {
      {"hostRoot", OwnPath(s.host_root), "/",
       "Where npud finds the host's files. Every host path below is looked up under it."},
      {"runDirectory", path(s.run_directory), "/run/npud", "Holds the services' sockets."},
      {"stateDirectory", path(s.state_directory), "/var/lib/npud",
       "Holds what must survive a restart, and the lock that allows one suite on a node."},
      {"stallTimeout", Interval(s.stall_timeout, 300ms, 10min), "30s",
       "A service whose loop makes no progress for this long is restarted."},
      {"fusionDirector", Boolean(s.fusion_director), "false",
       "FusionDirector mode: the edge log file, more device nodes, and davinci-mini for a 310.",
       "fdFlag"},
      {"shadow", Boolean(s.shadow), "false",
       "Run beside upstream, change nothing, and report where the two differ."},

      {"node.name", NodeName(s.node.name), "", "This node's name.", "", "NODE_NAME"},
      {"node.ip", IpAddress(s.node.ip), "", "The address of this node's kubelet.", "", "HOST_IP"},
      {"node.podName", Name(s.node.pod_name), "", "npud's own pod, for Events.", "", "HOSTNAME"},
      {"node.podNamespace", Name(s.node.pod_namespace), "kube-system", "Its namespace.", "",
       "POD_NAMESPACE"},
      {"node.podUid", Name(s.node.pod_uid), "", "Its UID.", "", "POD_UID"},

      {"log.level", Choice(s.log.level, {"debug", "info", "warning", "error", "critical"}, -1),
       "info", "The least severe lines that are logged.", "logLevel", "", {}, {}, /*live=*/true},
      {"log.json", Boolean(s.log.json), "false", "Log one JSON object a line."},
      {"log.file", optional_path(s.log.file), "",
       "Also log to this file, which rotates at 20 MB.", "logFile", "",
       "/var/log/mindx-dl/devicePlugin/devicePlugin.log"},
      {"log.edgeFile", optional_path(s.log.edge_file), "",
       "Replaces log.file in FusionDirector mode.", "edgeLogFile", "",
       "/var/alog/AtlasEdge_log/devicePlugin.log"},
      {"log.maxAgeDays", Integer(s.log.max_age_days, 7, 700), "7",
       "Rotated files older than this are removed.", "maxAge"},
      {"log.maxBackups", Integer(s.log.max_backups, 1, 180), "30",
       "How many rotated files are kept.", "maxBackups"},

      {"http.enabled", Boolean(s.http.enabled), "true", "Serve /healthz, /readyz and /metrics.",
       "enable-healthz", "", "false"},
      {"http.address", IpAddress(s.http.address), "", "The address to listen on; empty for all."},
      {"http.port", Integer(s.http.port, 0, 65535), "11251",
       "The port; 0 takes a free one and logs it.", "healthz-address", "", {}, 1025},
      {"http.tlsCertificate", OwnPath(s.http.tls_certificate), "",
       "Serve HTTPS with this PEM certificate chain.", "tls-cert-file"},
      {"http.tlsKey", OwnPath(s.http.tls_key), "", "Its private key.", "tls-private-key-file"},

      {"driver.root", path(s.driver.root), "/",
       "Where the host's / is mounted. The driver's files are found there, through any symlinks."},
      {"driver.directory", path(s.driver.directory), "/usr/local/Ascend/driver",
       "Where the driver is installed. The default yields to /etc/ascend_install.info."},
      {"driver.libraryPath", paths(s.driver.library_path), "",
       "Folders searched for the driver's libraries before those under driver.directory.", "",
       "LD_LIBRARY_PATH"},
      {"driver.dev", path(s.driver.dev), "/dev", "The device nodes."},
      {"driver.sys", path(s.driver.sys), "/sys", "sysfs."},
      {"driver.proc", path(s.driver.proc), "/proc", "The host's procfs."},
      {"driver.daemonDirectory", path(s.driver.daemon_directory), "/var",
       "Holds slogd and dmp_daemon, which an Atlas 200I SoC needs."},
      {"driver.nicMappingFile", path(s.driver.nic_mapping_file),
       "/user/mindx-dl/npu/npu-nic-mapping.json", "A5: the host NICs of each chip, if present."},
      {"driver.pollPeriod", Interval(s.driver.poll_period, 20ms, 30min), "5s",
       "How often the driver is polled for what its events do not tell.", "listWatchPeriod", "", {},
       3},
      {"driver.callTimeout", Interval(s.driver.call_timeout, 50ms, 10min), "5s",
       "A chip whose driver call takes longer counts as unknown."},
      {"driver.startTimeout", Interval(s.driver.start_timeout, 50ms, 10min), "10m",
       "Chips that are still missing this long after the start are reported.",
       "deviceResetTimeout", "", {}, 10},
      {"driver.singleDieMode", Boolean(s.driver.single_die_mode), "false",
       "A3: let a container have one die of a module.", "useSingleDieMode"},

      {"kubelet.devicePlugins", path(s.kubelet.device_plugins), "/var/lib/kubelet/device-plugins",
       "kubelet's device-plugin sockets. They do not move with its --root-dir."},
      {"kubelet.root", path(s.kubelet.root), "/var/lib/kubelet",
       "kubelet's --root-dir, which holds its pod-resources and pods-api sockets."},
      {"kubelet.port", Integer(s.kubelet.port, 1, 65535), "10250", "kubelet's HTTPS port.", "",
       "KUBELET_PORT"},

      {"allocation.volcano", Boolean(s.allocation.volcano), "false",
       "Give each pod the chips that Volcano chose.", "volcanoType"},
      {"allocation.presetVnpus", Boolean(s.allocation.preset_vnpus), "true",
       "Offer whole chips and existing vNPUs. If false, offer npu-core and slice on demand.",
       "presetVirtualDevice"},
      {"allocation.mixedInsert", Boolean(s.allocation.mixed_insert), "false",
       "310P: one resource for each card model.", "use310PMixedInsert"},
      {"allocation.shareCount", Integer(s.allocation.share_count, 1, 100), "1",
       "Devices offered for each chip, on 310B and 310P or with soft share.", "shareDevCount"},
      {"allocation.softShareDirectory", optional_path(s.allocation.soft_share_directory), "",
       "Turns soft share on, and holds the files that a chip's pods share.",
       "softShareDevConfigDir"},
      {"allocation.quotaDirectory", path(s.allocation.quota_directory), "/etc/enpu",
       "Holds the soft-share quota files."},
      {"allocation.injection", Choice(s.allocation.injection, {"auto", "runtime", "devices", "cdi"}),
       "auto", "How a container gets its chips. auto: runtime if it is present, else devices."},
      {"allocation.ascendRuntimePresent", Boolean(s.allocation.ascend_runtime_present), "false",
       "Ascend Docker Runtime runs the containers. It sets the variable itself.", "",
       "ASCEND_DOCKER_RUNTIME"},
      {"allocation.driverMounts", paths(s.allocation.driver_mounts),
       "/usr/local/dcmi,/usr/local/bin/npu-smi,/usr/local/sbin/npu-smi",
       "Mounted read-only beside the driver's libraries, if present, unless the runtime injects."},
      {"allocation.cdiDirectory", path(s.allocation.cdi_directory), "/var/run/cdi",
       "Where CDI specifications are written."},
      {"allocation.slowNode", Boolean(s.allocation.slow_node), "false",
       "Pass the slow-node detection variables to containers.", "enableSlowNode"},
      {"allocation.customNamesFile", path(s.allocation.custom_names_file),
       "/usr/local/deviceNameCustomization.json", "Other resource and device names, if present."},
      {"allocation.excludedChips", ChipIds(s.allocation.excluded_chips), "",
       "Chips that go to no new pod.", "", "", {}, {}, /*live=*/true},
      {"allocation.monitorGrace", Interval(s.allocation.monitor_grace, 50ms, 1min), "5s",
       "Free chips are withheld once the monitor has been gone for this long."},

      {"faults.policyDirectory", path(s.faults.policy_directory), "/usr/local",
       "Holds faultCode.json and the other policy files, if any."},
      {"faults.dpuFile", path(s.faults.dpu_file), "/user/mindx-dl/dpu/dpu-config.json",
       "A5: selects the DPUs to watch, if present."},
      {"faults.autoStowing", Boolean(s.faults.auto_stowing), "true",
       "If false, a chip that has recovered waits for an operator to readmit it.", "autoStowing"},
      {"faults.linkDownTimeout", Interval(s.faults.link_down_timeout, 1s, 30s), "30s",
       "The longest that a link may be down before its network counts as unhealthy.",
       "linkdownTimeout"},
      {"faults.hotReset", Choice(s.faults.hot_reset, {"none", "inference", "online", "offline"}, -1),
       "none", "Whether and how faulty chips are reset.", "hotReset"},
      {"faults.thirdPartyScanDelay", Interval(s.faults.third_party_scan_delay, 0s, 8760h), "5m",
       "How long an outside system has to reset a chip before it is scanned again.",
       "thirdPartyScanDelay"},
      {"faults.resetSettleTime", Interval(s.faults.reset_settle_time, 10ms, 1h), "1m",
       "How long a group of chips must be idle before it is reset."},
      {"faults.bootTimeout", Interval(s.faults.boot_timeout, 50ms, 1h), "3m",
       "How long a chip may take to boot after a reset."},
      {"faults.hangSamplePeriod", Interval(s.faults.hang_sample_period, 20ms, 1h), "1m",
       "How often hang detection samples a busy chip."},

      {"kubernetes.enabled", Boolean(s.kubernetes.enabled), "true",
       "If false, run with no API server, as at the edge."},
      {"kubernetes.kubeconfig", OwnPath(s.kubernetes.kubeconfig), "",
       "Used in place of the pod's service account."},
      {"kubernetes.serviceAccount", path(s.kubernetes.service_account),
       "/var/run/secrets/kubernetes.io/serviceaccount", "Holds the pod's token and CA."},
      {"kubernetes.apiHost", Host(s.kubernetes.api_host), "", "The API server.", "",
       "KUBERNETES_SERVICE_HOST"},
      {"kubernetes.apiPort", Integer(s.kubernetes.api_port, 1, 65535), "443", "Its port.", "",
       "KUBERNETES_SERVICE_PORT"},
      {"kubernetes.requestTimeout", Interval(s.kubernetes.request_timeout, 100ms, 5min), "15s",
       "The deadline of a request to the API server or kubelet."},
      {"kubernetes.heartbeat", Interval(s.kubernetes.heartbeat, 1s, 5min), "5m",
       "How often the device-info ConfigMap is written when nothing changes."},
      {"kubernetes.podsFromKubelet", Boolean(s.kubernetes.pods_from_kubelet), "false",
       "Prefer kubelet to the API server as the source of pods.", "getPodFromKubelet"},
      {"kubernetes.auditPods", Boolean(s.kubernetes.audit_pods), "true",
       "Check the pod cache against its source now and then.", "checkCachedPods"},
      {"kubernetes.relistOnWatchError", Boolean(s.kubernetes.relist_on_watch_error), "false",
       "List the pods again after any error of the watch.", "dealWatchHandler"},
      {"kubernetes.resetDirectory", path(s.kubernetes.reset_directory), "/user/restore/reset",
       "Where jobs' reset-config maps are mirrored."},
      {"kubernetes.dataTraceDirectory", path(s.kubernetes.data_trace_directory),
       "/user/cluster-info/datatrace-config", "Where jobs' data-trace maps are mirrored."},

      {"topology.enabled", Boolean(s.topology.enabled), "true", "Run the topology writer."},
      {"topology.file", path(s.topology.file), "/var/lib/npud/topology/node.json",
       "Describes the node's chips, for launchers to mount."},
      {"topology.rasRoot", optional_path(s.topology.ras_root), "",
       "A5: where the rack's topology file is copied for network diagnosis.", "",
       "RAS_NET_ROOT_PATH"},

      {"duplicates.enabled", Boolean(s.duplicates.enabled), "true", "Run the duplicate detector."},
      {"duplicates.containerdSockets", paths(s.duplicates.containerd_sockets),
       "/run/containerd/containerd.sock,/run/k3s/containerd/containerd.sock,"
       "/run/docker/containerd/containerd.sock", "Each one that exists is watched."},
      {"duplicates.dockerSockets", paths(s.duplicates.docker_sockets), "/run/docker.sock",
       "Likewise, for Docker."},
      {"duplicates.criSockets", paths(s.duplicates.cri_sockets),
       "/run/crio/crio.sock,/run/isulad.sock", "Likewise, for runtimes that are asked through CRI."},
      {"duplicates.withhold", Boolean(s.duplicates.withhold), "false",
       "Give no new pod a chip that a container has without allocation."},
  };
}
// clang-format on

}  // namespace npud::settings
