# An Atlas 200T A2 Box16: sixteen Ascend 910B in two rings.
family: 910b
chip_name: 910B3
board: 0x53
ai_cores: 20
hbm_mb: 65536
reset_group: 16
chips:
  - {physical: 0, logic: 1, card: 16, numa: 0, ip: 192.0.2.10}
  - {physical: 1, logic: 2, card: 17, numa: 0, ip: 192.0.2.11}
  - {physical: 2, logic: 3, card: 18, numa: 0, ip: 192.0.2.12}
  - {physical: 3, logic: 4, card: 19, numa: 0, ip: 192.0.2.13}
  - {physical: 4, logic: 5, card: 20, numa: 1, ip: 192.0.2.14}
  - {physical: 5, logic: 6, card: 21, numa: 1, ip: 192.0.2.15}
  - {physical: 6, logic: 7, card: 22, numa: 1, ip: 192.0.2.16}
  - {physical: 7, logic: 0, card: 23, numa: 1, ip: 192.0.2.17}
  - {physical: 8, logic: 9, card: 24, numa: 2, ip: 192.0.2.18}
  - {physical: 9, logic: 10, card: 25, numa: 2, ip: 192.0.2.19}
  - {physical: 10, logic: 11, card: 26, numa: 2, ip: 192.0.2.20}
  - {physical: 11, logic: 12, card: 27, numa: 2, ip: 192.0.2.21}
  - {physical: 12, logic: 13, card: 28, numa: 3, ip: 192.0.2.22}
  - {physical: 13, logic: 14, card: 29, numa: 3, ip: 192.0.2.23}
  - {physical: 14, logic: 15, card: 30, numa: 3, ip: 192.0.2.24}
  - {physical: 15, logic: 8, card: 31, numa: 3, ip: 192.0.2.25}
