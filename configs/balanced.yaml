min_face: 20
min_score: 0.5
prenetwork: {passes: 2500}
modules: [context, screen, verifier]
stages:
  context: {passes: 300, overlap: 0.55}
  screen: {passes: 20, overlap: 0.5}
  verifier: {passes: 3, overlap: 0.4}
  arbiter: {passes: 1, overlap: 0.3, carry: 0.25}
tracking:
  modules: [verifier, verifier]
