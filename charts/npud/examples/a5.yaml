# A pool of A5 (Ascend 950) servers under Volcano.
nodeSelector: {pool: train-a5}
# To read the addresses of the host's NICs.
hostNetwork: true
settings:
  allocation: {volcano: true}
  topology: {rasRoot: /user/ras}
hostPaths:
  # npu/npu-nic-mapping.json and dpu/dpu-config.json.
  - {path: /user/mindx-dl}
