# A pool of Ascend 910B training servers under Volcano.
nodeSelector: {pool: train-910b}
settings:
  allocation: {volcano: true}
  faults: {hotReset: offline}
