# An A3 super-pod under Volcano. Switch faults are watched without any setting.
nodeSelector: {pool: train-a3}
settings:
  allocation: {volcano: true}
  faults: {hotReset: offline}
hostPaths:
  # The switch library's log.
  - {path: /var/log/lingqu, writable: true}
