min_face: 20
levels_per_octave: 2
min_score: 0.5
prenetwork: {passes: 4000}
modules: [context, screen, verifier]
stages:
  context: {passes: 500, overlap: 0.55}
  screen: {passes: 20, overlap: 0.5}
  verifier: {passes: 3, overlap: 0.4}
  arbiter: {passes: 1, overlap: 0.3, carry: 0.25}
tracking:
  modules: [verifier, verifier]
