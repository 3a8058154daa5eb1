# Two Atlas 300I DuoA cards of two Ascend 310P each.
family: 310p
chip_name: 310P3
board: 0x99
ai_cores: 8
product: Atlas 300I DuoA
device_nodes: [dvpp_cmdlist]
chips:
  - {physical: 0, logic: 2, card: 3, numa: 0}
  - {physical: 1, logic: 3, card: 3, numa: 0}
  - {physical: 2, logic: 0, card: 7, numa: 1}
  - {physical: 3, logic: 1, card: 7, numa: 1}
