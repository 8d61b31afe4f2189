# The default, and the base of the other presets. docs/config.md explains each key.
min_face: 20
min_score: 0.5
levels_per_octave: 2
prenetwork: {passes: 4500}
modules: [context, screen, verifier, arbiter]
stages:
  context: {passes: 450, overlap: 0.63}
  screen: {passes: 16, overlap: 0.5}
  verifier: {passes: 4, overlap: 0.4}
  arbiter: {passes: 2, overlap: 0.4, sure: 0.75, carry: 0.4}
