# Lenient early stages, and a second look at the mirror image of each doubtful face.
levels_per_octave: 2
prenetwork: {passes: 7000}
modules: [context, screen, verifier, refit, arbiter, mirror]
stages:
  context: {passes: 850, overlap: 0.77}
  screen: {passes: 45}
  verifier: {passes: 7}
  refit: {passes: 4, sure: 1}
  arbiter: {sure: 0.95}
  mirror: {network: arbiter, mirror: true, passes: 1, overlap: 0.4, sure: 0.9, carry: 0.5}
tracking:
  levels_per_octave: 2
