"""Running a quantised network, and reading it from a model file."""
