"""What is done to each file."""

import hashlib
import json
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...configs.loading import load_config
from ...configs.yaml_file import read_yaml
from ...detector.nn.model_file import SHIPPED, load_model


@dataclass(frozen=True)
class Recipe:
    """Two recipes with the same fingerprint give the same outputs.

    Attributes:
        search: the arguments of a `Tracker`. The config is a mapping, so that workers need not see its file.
        masking: those of `anonymize_file`, or None for a track file.
    """

    fingerprint: str
    search: dict[str, Any] = field(compare=False)
    masking: dict[str, Any] | None = field(compare=False)


def make_recipe(
    masking: dict[str, Any] | None, preset: str, config: Path | None, model: Path | None, **overrides: float | None
) -> Recipe:
    """Raises `ConfigError` or `ModelError` now, and not once for each file."""
    load_config(preset, config, **overrides)
    load_model(model or SHIPPED)
    search = {"preset": preset, "config": config and read_yaml(config), "model": model and model.absolute()} | overrides
    return Recipe(fingerprint(search, masking), search, masking)


def fingerprint(search: dict[str, Any], masking: dict[str, Any] | None) -> str:
    """Of the settings, the preset, the weights and the release, as this machine has them."""
    preset = load_config(search["preset"]).model_dump()
    settings = json.dumps([version("facesieve"), preset, search | {"model": None}, masking], sort_keys=True)
    return hashlib.sha256(settings.encode() + Path(search["model"] or SHIPPED).read_bytes()).hexdigest()[:16]
