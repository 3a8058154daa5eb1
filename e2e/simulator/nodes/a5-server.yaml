# An Atlas 850 in a super-pod: eight Ascend 950 with Ethernet (UBoE) ports.
family: a5
chip_name: Ascend950PR
ai_cores: 32
hbm_mb: 131072
device_nodes: [uburma/udma0, uburma/udma1, ummu/tid]
board: 0x09
mainboard: 0x25
super_pod: {id: 6, size: 16, server: 1, type: 0}
topology_file: atlas_850_1.json
urma_devices:
  - [00000000003f030000100000000000xx]
  - [000000000042050000100000000000xx, 00000000007f050000100000000000xx]
  - [0000000000480ac0001000000102xx00]
ports:
  - {die: 0, port: 1}
  - {die: 1, port: 2}
  - {die: 0, port: 8, ethernet: true}
  - {die: 1, port: 8, ethernet: true}
chips:
  - {physical: 0, logic: 3, numa: 0}
  - {physical: 1, logic: 4, numa: 0}
  - {physical: 2, logic: 5, numa: 0}
  - {physical: 3, logic: 6, numa: 0}
  - {physical: 4, logic: 7, numa: 1}
  - {physical: 5, logic: 0, numa: 1}
  - {physical: 6, logic: 1, numa: 1}
  - {physical: 7, logic: 2, numa: 1}
