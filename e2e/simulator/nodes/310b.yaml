# An Atlas 200I A2 module with one Ascend 310B.
family: 310b
chip_name: 310B1
product: Atlas 200I A2
board: 10100
ai_cores: 1
device_nodes: [davinci_manager_docker, pngd, venc, upgrade, sys, svm0, vdec, vpc, ts_aisle, log_drv]
chips:
  - {physical: 0, logic: 0, card: 0}
