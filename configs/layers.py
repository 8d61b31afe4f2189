"""Lays settings over one another and checks the result against a pydantic schema."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError
from .validation import explain
from .yaml_file import read_yaml

Layer = str | PathLike[str] | Mapping[str, Any] | None
Schema = TypeVar("Schema", bound=BaseModel)


def load_layers(schema: type[Schema], *layers: Layer) -> Schema:
    """Merge YAML files and mappings, each over the ones before it, and validate them as `schema`.

    Mappings merge key by key, and anything else, lists too, replaces. None, as a layer or a value, changes nothing.

    Raises:
        ConfigError: names the unreadable file, or the unknown key or bad value with the valid choices.
    """
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = _merge(merged, _read(layer))
    try:
        return schema.model_validate(merged)
    except ValidationError as error:
        raise ConfigError(explain(error, schema)) from None


def _read(layer: Layer) -> Mapping[str, Any]:
    if isinstance(layer, str | PathLike):
        return read_yaml(Path(layer))
    if not isinstance(layer, Mapping | None):
        raise ConfigError(f"a config is a path or a mapping, not {type(layer).__name__}")
    return layer or {}


def _merge(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overlay.items():
        if isinstance(value, Mapping):
            merged[key] = _merge(base[key] if isinstance(base.get(key), Mapping) else {}, value)
        elif value is not None:
            merged[key] = value
    return merged
