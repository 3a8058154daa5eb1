# Four Atlas 350 cards (Ascend 950) joined in a mesh.
family: a5
chip_name: Ascend950PR
ai_cores: 32
hbm_mb: 131072
device_nodes: [uburma/udma0, uburma/udma1, ummu/tid]
board: 0x1A
mainboard: 0x6C
topology_file: atlas_350_3.json
urma_devices:
  - [000000000000000000100000xx000009, 000000000000000000100000xx000412]
  - [000000000000002000100000xx000009]
ports: [{die: 0, port: 1}, {die: 1, port: 2}]
chips:
  - {physical: 0, logic: 1, numa: 0}
  - {physical: 1, logic: 2, numa: 0}
  - {physical: 2, logic: 3, numa: 1}
  - {physical: 3, logic: 0, numa: 1}
