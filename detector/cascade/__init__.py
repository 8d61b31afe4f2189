"""The search of one frame: pyramid, pre-network, then modules that judge crops, with suppression after each."""
