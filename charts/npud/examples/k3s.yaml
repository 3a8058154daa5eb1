# k3s or RKE2 with plain runc: containers get device nodes and the driver's libraries.
nodeSelector: {pool: npu}
settings:
  allocation: {injection: devices}
  duplicates:
    containerdSockets: [/run/k3s/containerd/containerd.sock]
    dockerSockets: []
    criSockets: []
