# A virtual machine that was given two vNPUs of four AI Cores, cut from Atlas 300I Pro cards.
family: 310p
chip_name: 310P3vir04
board: 0x64
vm: true
ai_cores: 4
product: Atlas 300I Pro
chips:
  - {physical: 0, logic: 1, card: 4}
  - {physical: 1, logic: 0, card: 6}
