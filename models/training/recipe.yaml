seed: 0
effort: 1
eta: 1
windows_passed: 3500
false_boxes: 0.015
steps:
  context:
    layers: [[64, 5, 1], [32, 1, 1]]
    examples: 16000000
    batch: 1024
    learning_rate: 0.003
    weight_decay: 0.01
    rounds: 8
    pages_per_round: 700
    jitter: 0.08
    passes: 600
  screen:
    crop: {side: 24, span: 2.0, fovea: 0.25}
    layers: [[32, 4, 2], [32, 3, 2], [32, 3, 1], [64, 3, 1]]
    examples: 5000000
    batch: 512
    learning_rate: 0.004
    weight_decay: 0.02
    rounds: 4
    pages_per_round: 1200
    jitter: 0.09
    passes: 100
  verifier:
    crop: {side: 32, span: 2.2, fovea: 0.3}
    layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [64, 3, 1], [128, 3, 1]]
    experts: 3
    examples: 5000000
    batch: 256
    learning_rate: 0.003
    weight_decay: 0.03
    rounds: 4
    pages_per_round: 1500
    jitter: 0.08
    passes: 30
  arbiter:
    crop: {side: 48, span: 2.8, fovea: 0.35}
    layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [96, 3, 1], [192, 3, 2], [128, 3, 1]]
    experts: 3
    examples: 14000000
    batch: 256
    learning_rate: 0.003
    weight_decay: 0.03
    rounds: 10
    pages_per_round: 2300
    jitter: 0.06
    passes: 5
