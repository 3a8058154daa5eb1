# Two Atlas 300I cards of four Ascend 310 chips. The driver sends no fault events.
family: 310
chip_name: "310"
board: 0xC8
product: Atlas 300I Model 3000
ai_cores: 2
chips:
  - {physical: 0, logic: 4, card: 9, numa: 0}
  - {physical: 1, logic: 5, card: 9, numa: 0}
  - {physical: 2, logic: 6, card: 9, numa: 0}
  - {physical: 3, logic: 7, card: 9, numa: 0}
  - {physical: 4, logic: 0, card: 12, numa: 1}
  - {physical: 5, logic: 1, card: 12, numa: 1}
  - {physical: 6, logic: 2, card: 12, numa: 1}
  - {physical: 7, logic: 3, card: 12, numa: 1}
