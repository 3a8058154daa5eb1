# An Atlas 800 training server: eight first-generation Ascend 910 in two rings.
family: 910
chip_name: 910ProB
board: 0x27
ai_cores: 32
hbm_mb: 32768
reset_group: 4
chips:
  - {physical: 0, logic: 1, card: 8, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 2, card: 9, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 3, card: 10, numa: 1, ip: 192.0.2.12}
  - {physical: 3, logic: 0, card: 11, numa: 1, ip: 192.0.2.13}
  - {physical: 4, logic: 5, card: 12, numa: 2, ip: 192.0.2.14}
  - {physical: 5, logic: 6, card: 13, numa: 2, ip: 192.0.2.15}
  - {physical: 6, logic: 7, card: 14, numa: 3, ip: 192.0.2.16}
  - {physical: 7, logic: 4, card: 15, numa: 3, ip: 192.0.2.17}
