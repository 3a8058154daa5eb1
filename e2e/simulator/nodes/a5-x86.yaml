# An x86 server with eight Ascend 950 on PCIe, and four DPUs beside them.
family: a5
chip_name: Ascend950PR
ai_cores: 32
hbm_mb: 131072
board: 0x09
mainboard: 0x40
dpus:
  - {name: dpu0, slot: 1, numa: 0}
  - {name: dpu1, slot: 9, numa: 0}
  - {name: dpu2, slot: 2, numa: 1}
  - {name: dpu3, slot: 10, numa: 1}
chips:
  - {physical: 0, logic: 3, numa: 0}
  - {physical: 1, logic: 4, numa: 0}
  - {physical: 2, logic: 5, numa: 0}
  - {physical: 3, logic: 6, numa: 0}
  - {physical: 4, logic: 7, numa: 1}
  - {physical: 5, logic: 0, numa: 1}
  - {physical: 6, logic: 1, numa: 1}
  - {physical: 7, logic: 2, numa: 1}
