# Two Atlas 300I Duo cards of two Ascend 310P each.
family: 310p
chip_name: 310P3
board: 0x97
ai_cores: 8
product: Atlas 300I Duo
device_nodes: [dvpp_cmdlist]
chips:
  - {physical: 0, logic: 2, card: 5, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 3, card: 5, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 0, card: 8, numa: 1, ip: 192.0.2.12}
  - {physical: 3, logic: 1, card: 8, numa: 1, ip: 192.0.2.13}
