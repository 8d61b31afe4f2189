"""The YAML presets, their schema and their loader."""

# Kept here, away from pydantic and yaml, so that `--help` can list them at once.
PRESETS = ("fast", "balanced", "accurate")
DEFAULT_PRESET = "balanced"
