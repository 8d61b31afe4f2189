"""From a preset, a user's config and keyword options to one checked `Config`."""

from pathlib import Path
from typing import Any

from ..errors import ConfigError
from . import DEFAULT_PRESET, PRESETS
from .layers import Layer, load_layers
from .schema import Config
from .yaml_file import read_yaml


def load_config(preset: str = DEFAULT_PRESET, config: Layer = None, **overrides: Any) -> Config:
    """The preset, then the user's file or mapping over it, then the keyword overrides that are not None.

    Raises:
        ConfigError: names the unknown preset or key, or the bad value, with the valid choices.
    """
    if preset not in PRESETS:
        raise ConfigError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    shipped = [read_yaml(Path(__file__).with_name(f"{name}.yaml")) for name in dict.fromkeys((DEFAULT_PRESET, preset))]
    loaded = load_layers(Config, *shipped, config, overrides)

    # A config may add a stage, so the schema cannot tell that a name is misspelt. A new stage that never runs is.
    known = dict.fromkeys([*(name for layer in shipped for name in layer.get("stages", ())), *loaded.modules])
    for name in loaded.stages:
        if name not in known:
            raise ConfigError(f"unknown stage {name!r}; choose from {', '.join(known)}, or add it to modules")
    return loaded
