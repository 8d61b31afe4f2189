# The recipe behind the shipped weights. `docs/training.md` explains each key.
seed: 0
effort: 1
eta: 1
windows_passed: 4500
false_boxes: 0.015
steps:
  context:
    layers: [[64, 5, 1], [64, 1, 1]]
    examples: 13000000
    batch: 1024
    learning_rate: 0.004
    weight_decay: 0.02
    rounds: 6
    pages_per_round: 600
    jitter: 0.075
    tilted: 0.25
    passes: 900
    tuning: 2.6
  screen:
    after: context
    crop: {side: 20, span: 1.6, fovea: 0.15}
    layers: [[32, 4, 2], [32, 3, 2], [96, 4, 1]]
    examples: 7000000
    batch: 512
    learning_rate: 0.005
    weight_decay: 0.02
    rounds: 4
    pages_per_round: 1120
    jitter: 0.085
    tilted: 0.08
    passes: 80
    tuning: 6
  verifier:
    after: screen
    crop: {side: 32, span: 1.8, fovea: 0.2}
    layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [64, 3, 1], [128, 3, 1]]
    experts: 3
    examples: 9000000
    batch: 256
    learning_rate: 0.005
    weight_decay: 0.015
    rounds: 6
    pages_per_round: 1720
    jitter: 0.085
    passes: 30
    tuning: 1.7
  arbiter:
    after: screen
    crop: {side: 48, span: 2.4, fovea: 0.35}
    layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [96, 3, 1], [192, 3, 2], [128, 3, 1]]
    experts: 3
    examples: 9500000
    batch: 256
    learning_rate: 0.0045
    weight_decay: 0.025
    rounds: 8
    pages_per_round: 1720
    jitter: 0.06
    tilted: 0.05
    passes: 5
    tuning: 1.58
  polyvote:
    kind: polyvote
    after: context
    crop: {side: 12, span: 1.4, fovea: 0.15}
    voters: 51
    patch: 8
    inputs: 32
    monomials: 48
    examples: 60000
    pages: 1500
    jitter: 0.02
    passes: 150
