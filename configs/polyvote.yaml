# The polynomial vote in place of the screen. An overlay for --config; docs/polyvote.md says what it costs.
modules: [context, polyvote, verifier]
stages:
  polyvote: {passes: 100, overlap: 0.5}
