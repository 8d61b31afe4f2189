# Lenient early stages, and a second look at the mirror image of each doubtful face.
levels_per_octave: 2.5
prenetwork: {passes: 6000}
modules: [context, screen, verifier, arbiter, mirror]
stages:
  context: {passes: 700, overlap: 0.7}
  screen: {passes: 32, overlap: 0.55}
  verifier: {passes: 7}
  arbiter: {sure: 0.95, carry: 0.3}
  mirror: {network: arbiter, mirror: true, passes: 1, overlap: 0.4, sure: 0.9, carry: 0.5}
tracking:
  levels_per_octave: 2
