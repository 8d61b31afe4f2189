"""Lays settings over one another and checks the result against a pydantic schema."""

import reprlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import ConfigError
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
        # A misspelt key also leaves the right one missing, and the misspelling is the more useful to hear of.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise ConfigError(_explain(schema, fault)) from None


def _read(layer: Layer) -> Mapping[str, Any]:
    if isinstance(layer, str | PathLike):
        return read_yaml(Path(layer))
    if not isinstance(layer, Mapping | None):
        raise ConfigError(f"a config is a path or a mapping, not {type(layer).__name__}")
    return layer or {}


def _merge(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overlay.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = _merge(base[key], value)
        elif value is not None:
            merged[key] = value
    return merged


def _explain(schema: type[BaseModel], fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}; choose from {', '.join(_keys_at(schema, fault['loc'][:-1]))}"
    if fault["type"] == "missing":
        return f"missing key {key!r}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
    wanted = {"model_type": "Input should hold `key: value` lines", "tuple_type": "Input should be a list"}
    rule = wanted.get(fault["type"], fault["msg"]).replace("Input should", "it should")
    return f"bad value {reprlib.repr(fault['input'])} for {key}: {rule}"


def _keys_at(annotation: Any, location: tuple[int | str, ...]) -> list[str]:
    """The field names of the section that `location` leads to."""
    if not hasattr(annotation, "model_fields"):
        *_, inner = (arg for arg in get_args(annotation) if arg not in (..., type(None)))
        is_optional = type(None) in get_args(annotation)
        return _keys_at(inner, location if is_optional else location[1:])
    if location:
        return _keys_at(annotation.model_fields[location[0]].annotation, location[1:])
    return list(annotation.model_fields)
