# The default, and the base of the other presets. docs/config.md explains each key.
min_face: 20
min_score: 0.5
levels_per_octave: 1.5
turned_share: 0.55
lone_penalty: 1
prenetwork: {passes: 4700, leniency: 1.2, strictness: 1.6}
modules: [context, screen, verifier, refit, arbiter]
stages:
  context: {passes: 520, leniency: 1.05, strictness: 1.7, overlap: 0.57}
  screen: {passes: 18, leniency: 1.2, strictness: 2, overlap: 0.62}
  verifier: {passes: 30, overlap: 0.4}
  refit: {network: verifier, mirror: true, passes: 100, overlap: 0.4, sure: 0.99, hopeless: 0.01, carry: 0.55}
  arbiter: {passes: 100, overlap: 0.4, sure: 0.88, hopeless: 0.035, carry: 0.4}
