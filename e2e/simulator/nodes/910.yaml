# An Atlas 800 training server: eight first-generation Ascend 910 in two rings.
family: 910
chip_name: 910ProB
board: 0x27
ai_cores: 32
hbm_mb: 32768
reset_group: 4
chips:
  - {physical: 0, logic: 1, card: 2, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 2, card: 3, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 3, card: 0, numa: 1, ip: 192.0.2.12}
  - {physical: 3, logic: 0, card: 1, numa: 1, ip: 192.0.2.13}
  - {physical: 4, logic: 5, card: 6, numa: 2, ip: 192.0.2.14}
  - {physical: 5, logic: 6, card: 7, numa: 2, ip: 192.0.2.15}
  - {physical: 6, logic: 7, card: 4, numa: 3, ip: 192.0.2.16}
  - {physical: 7, logic: 4, card: 5, numa: 3, ip: 192.0.2.17}
