"""What is done to each file."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from ...configs.loading import load_config
from ...configs.yaml_file import read_yaml
from ...detector.nn.model_file import SHIPPED, load_model
from ..settings import DetectorSettings, EncoderSettings


@dataclass(frozen=True)
class MaskSettings:
    style: str
    encoder: EncoderSettings


@dataclass(frozen=True)
class BatchSettings:
    """Two with the same fingerprint give the same outputs.

    Attributes:
        search: its config is a mapping, so that workers need not see the file.
        masking: None for a track file.
    """

    fingerprint: str
    search: DetectorSettings = field(compare=False)
    masking: MaskSettings | None = field(compare=False)


def batch_settings(search: DetectorSettings, masking: MaskSettings | None = None) -> BatchSettings:
    """Raises `ConfigError` or `ModelError` now, and not once for each file."""
    load_config(search.preset, search.config, min_face=search.min_face, min_score=search.min_score)
    load_model(search.model or SHIPPED)
    config = read_yaml(Path(search.config)) if isinstance(search.config, str | os.PathLike) else search.config
    search = replace(search, config=config, model=search.model and Path(search.model).absolute())
    return BatchSettings(fingerprint(search, masking), search, masking)


def fingerprint(search: DetectorSettings, masking: MaskSettings | None) -> str:
    """Of the settings, the preset, the weights and the release, as this machine has them."""
    preset = load_config(search.preset).model_dump()
    chosen = asdict(replace(search, model=None)), masking and asdict(masking)
    text = json.dumps([version("facesieve"), preset, *chosen], sort_keys=True)
    return hashlib.sha256(text.encode() + Path(search.model or SHIPPED).read_bytes()).hexdigest()[:16]
