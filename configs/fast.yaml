# For faces near the camera: a smaller pyramid, and no arbiter.
min_face: 36
levels_per_octave: 1.5
prenetwork: {passes: 3300, leniency: 1}
modules: [context, screen, verifier]
stages:
  context: {passes: 270, overlap: 0.55}
  screen: {passes: 10, leniency: 1, overlap: 0.5}
  verifier: {passes: 3}
tracking:
  modules: [verifier, verifier]
  pass_share: 1
