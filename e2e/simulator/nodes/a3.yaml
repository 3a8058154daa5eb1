# A node of an Atlas 900 A3 super-pod: eight cards of two dies, and switch chips.
family: a3
chip_name: Ascend910
board: 0xB0
mainboard: 0x18
ai_cores: 24
hbm_mb: 65536
device_nodes: [lqdcmi_pcidev]
super_pod: {id: 7, size: 384, server: 2, first_sdid: 8388608}
chips:
  - {physical: 0, logic: 6, card: 1, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 7, card: 1, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 8, card: 2, numa: 0, ip: 192.0.2.12}
  - {physical: 3, logic: 9, card: 2, numa: 0, ip: 192.0.2.13}
  - {physical: 4, logic: 10, card: 3, numa: 1, ip: 192.0.2.14}
  - {physical: 5, logic: 11, card: 3, numa: 1, ip: 192.0.2.15}
  - {physical: 6, logic: 12, card: 4, numa: 1, ip: 192.0.2.16}
  - {physical: 7, logic: 13, card: 4, numa: 1, ip: 192.0.2.17}
  - {physical: 8, logic: 14, card: 5, numa: 2, ip: 192.0.2.18}
  - {physical: 9, logic: 15, card: 5, numa: 2, ip: 192.0.2.19}
  - {physical: 10, logic: 0, card: 6, numa: 2, ip: 192.0.2.20}
  - {physical: 11, logic: 1, card: 6, numa: 2, ip: 192.0.2.21}
  - {physical: 12, logic: 2, card: 7, numa: 3, ip: 192.0.2.22}
  - {physical: 13, logic: 3, card: 7, numa: 3, ip: 192.0.2.23}
  - {physical: 14, logic: 4, card: 0, numa: 3, ip: 192.0.2.24}
  - {physical: 15, logic: 5, card: 0, numa: 3, ip: 192.0.2.25}
