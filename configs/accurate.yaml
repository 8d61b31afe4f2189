# Lenient early stages, and a second look at the mirror image of each doubtful face.
levels_per_octave: 2
prenetwork: {passes: 6500, strictness: 1.3}
modules: [context, screen, verifier, refit, arbiter, mirror]
stages:
  context: {passes: 820, strictness: 1.3, overlap: 0.72}
  screen: {passes: 40, leniency: 1, strictness: 1.3}
  refit: {sure: 1, hopeless: 0.005}
  arbiter: {sure: 0.95, hopeless: 0.018, carry: 0.35}
  mirror: {network: arbiter, mirror: true, passes: 100, overlap: 0.4, sure: 0.9, hopeless: 0.06, carry: 0.5}
tracking:
  levels_per_octave: 2
