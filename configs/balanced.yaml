# The default, and the base of the other presets. docs/config.md explains each key.
min_face: 20
min_score: 0.5
levels_per_octave: 1.5
prenetwork: {passes: 5400}
modules: [context, screen, verifier, refit, arbiter]
stages:
  context: {passes: 630, overlap: 0.63}
  screen: {passes: 24, overlap: 0.5}
  verifier: {passes: 4, overlap: 0.4}
  refit: {network: verifier, mirror: true, passes: 2.5, overlap: 0.4, sure: 0.99, carry: 0.55}
  arbiter: {passes: 2, overlap: 0.4, sure: 0.88, carry: 0.45}
