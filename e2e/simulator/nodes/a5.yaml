# A node of an Atlas 950 pod: eight Ascend 950 and four DPUs.
family: a5
chip_name: Ascend950PR
ai_cores: 32
hbm_mb: 131072
device_nodes: [uburma/udma0, uburma/udma1, ummu/tid]
board: 0x09
mainboard: 0x03
super_pod: {id: 5, size: 64, server: 3, rack: 9, type: 1, first_sdid: 4096}
topology_file: atlas_950_1.json
urma_devices:
  - [00000000003f020000100000000000xx]
  - [00000000007f020000100000000000xx]
  - [000000000003050000100000000000xx, 000000000004050000100000000000xx]
  - [000000000047050000100000000000xx, 000000000048050000100000000000xx]
ports: [{die: 0, port: 3}, {die: 0, port: 4}, {die: 1, port: 7}, {die: 1, port: 8, wired: false}]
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
