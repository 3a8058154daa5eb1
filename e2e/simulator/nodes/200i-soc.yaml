# An Atlas 200I SoC A1. Its library works only while slogd and dmp_daemon run.
family: 310p
chip_name: 310P3
board: 0x1C7
ai_cores: 8
product: Atlas 200I SoC A1
device_nodes: [vpc, vdec, sys, spi_smbus, user_config, ts_aisle, svm0, log_drv, memory_bandwidth, upgrade, event_sched]
chips:
  - {physical: 0, logic: 0, card: 0}
