# An Atlas 800T A2: eight Ascend 910B. Only chip 3 has the same number in all three IDs.
family: 910b
chip_name: 910B3
board: 0x32
ai_cores: 20
hbm_mb: 65536
reset_group: 8
chips:
  - {physical: 0, logic: 1, card: 2, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 2, card: 0, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 0, card: 1, numa: 0, ip: 192.0.2.12}
  - {physical: 3, logic: 3, card: 3, numa: 0, ip: 192.0.2.13}
  - {physical: 4, logic: 5, card: 6, numa: 1, ip: 192.0.2.14}
  - {physical: 5, logic: 6, card: 7, numa: 1, ip: 192.0.2.15}
  - {physical: 6, logic: 7, card: 4, numa: 1, ip: 192.0.2.16}
  - {physical: 7, logic: 4, card: 5, numa: 1, ip: 192.0.2.17}
