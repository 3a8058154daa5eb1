# A pool of Ascend 310P inference cards that Volcano slices on demand. Pods ask for huawei.com/npu-core.
nodeSelector: {pool: infer-310p}
settings:
  allocation: {volcano: true, presetVnpus: false}
  faults: {hotReset: inference}
