# Four Atlas 300I A2 cards of one Ascend 910B each, without HCCS.
family: 910b
chip_name: 910B4
board: 0x28
ai_cores: 20
hbm_mb: 32768
chips:
  - {physical: 0, logic: 1, card: 4, numa: 0}
  - {physical: 1, logic: 2, card: 6, numa: 0}
  - {physical: 2, logic: 3, card: 9, numa: 1}
  - {physical: 3, logic: 0, card: 11, numa: 1}
