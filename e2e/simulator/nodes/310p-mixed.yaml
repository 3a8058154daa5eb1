# Three models of Ascend 310P card in one server.
family: 310p
chip_name: 310P3
board: 0x64
ai_cores: 8
device_nodes: [dvpp_cmdlist]
chips:
  - {physical: 0, logic: 1, card: 4, numa: 0, product: Atlas 300I Pro}
  - {physical: 1, logic: 2, card: 6, numa: 0, product: Atlas 300I Pro}
  - {physical: 2, logic: 3, card: 9, numa: 1, product: Atlas 300V, board: 0x6E}
  - {physical: 3, logic: 0, card: 11, numa: 1, product: Atlas 300V Pro}
