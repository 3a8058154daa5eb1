image:
  # `./dev image` builds localhost/npud. Push it to your own registry and name that here.
  registry: localhost
  repository: npud
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The node pool that this release serves. Install one release for each pool.
nodeSelector: {}
affinity: {}
tolerations:
  - {key: CriticalAddonsOnly, operator: Exists}
  - {key: huawei.com/Ascend910, operator: Exists, effect: NoSchedule}
  - {key: device-plugin, operator: Equal, value: v2, effect: NoSchedule}

# npud's settings file: any key of docs/configuration.md. Those below also decide which host paths
# are mounted. log.level and allocation.excludedChips apply without a restart; an edit of any other
# replaces the pods.
settings:
  stateDirectory: /var/lib/npud
  http:
    port: 11251
  driver:
    directory: /usr/local/Ascend/driver
  kubelet:
    # kubelet's --root-dir.
    root: /var/lib/kubelet
    # Stays here even with another --root-dir.
    devicePlugins: /var/lib/kubelet/device-plugins
  allocation:
    volcano: false
    presetVnpus: true
    injection: auto
    cdiDirectory: /var/run/cdi
    quotaDirectory: /etc/enpu
  kubernetes:
    enabled: true
    resetDirectory: /user/restore/reset
    dataTraceDirectory: /user/cluster-info/datatrace-config
  topology:
    enabled: true
    file: /var/lib/npud/topology/node.json
  duplicates:
    enabled: true
    # Each socket's folder is mounted. Name only your runtime's to mount less than /run.
    containerdSockets:
      - /run/containerd/containerd.sock
      - /run/k3s/containerd/containerd.sock
      - /run/docker/containerd/containerd.sock
    dockerSockets: [/run/docker.sock]
    criSockets: [/run/crio/crio.sock, /run/isulad.sock]

# Upstream's JSON files by name, as text: faultCode.json, faultCustomization.json,
# SwitchFaultCode.json, hangDetectionConfig.json, hotResetPluginConfiguration.json and
# deviceNameCustomization.json. Give one with --set-file 'files.faultCode\.json=PATH'.
files: {}

# More host paths, each mounted under its own name: {path: /var/log/lingqu, writable: true}.
# `type` is that of a hostPath volume, DirectoryOrCreate unless given.
hostPaths: []

# Of the host's / and of the runtimes' folders. Set None only where the host's mounts are private,
# as without systemd: the pod then keeps other pods' volumes busy, and misses disks mounted later.
mountPropagation: HostToContainer

# A Secret of type kubernetes.io/tls. If named, the port serves HTTPS.
# The PodMonitor expects a ca.crt in it, and a certificate for the name "npud".
tlsSecret: ""

# A5 needs it to read the addresses of the host's NICs.
hostNetwork: false
# An Atlas 200I SoC needs it for the driver's two daemons.
writableRoot: false
runtimeClassName: ""
priorityClassName: system-node-critical
podLabels: {}
podAnnotations: {}
# More variables for the container, by name.
extraEnv: {}

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

# There is no surge: a second suite on a node would only wait for the first.
maxUnavailable: 1

monitoring:
  # prometheus.io/* annotations on the pods.
  scrapeAnnotations: true
  # These two need the Prometheus Operator. The rules and the dashboard cover every pool, so turn
  # them on in one release only.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # On those three objects, for the selectors that pick them up.
  labels: {}
  # Where your copy of docs/runbook.md is served. Each alert links to its section.
  runbookUrl: docs/runbook.md
