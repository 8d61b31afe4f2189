# The recipe behind the shipped embedding and pose networks. `docs/people.md` explains each key.
pose:
  crop: {side: 32, span: 1.9, fovea: 0.15}
  layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [96, 3, 1], [128, 3, 1]]
  examples: 800000
  batch: 256
  learning_rate: 0.005
  weight_decay: 0.02
  jitter: 0.03
  damaged: 0.5
embedding:
  crop: {side: 64, span: 1.6, fovea: 0.2}
  layers: [[32, 4, 2], [64, 3, 2], [64, 3, 1], [128, 3, 1], [192, 3, 2], [256, 3, 1], [512, 3, 1]]
  examples: 2800000
  batch: 256
  learning_rate: 0.004
  weight_decay: 0.03
  jitter: 0.018
  damaged: 0.35
  person_share: 0.4
  dimensions: 128
  levelled: 20
  whitening: 0.7
