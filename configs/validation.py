"""Puts pydantic's validation errors into one line, for every file that users write by hand."""

import reprlib
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

_PLAINER_RULES = {"model_type": "Input should hold keys and their values", "tuple_type": "Input should be a list"}


def explain(error: ValidationError, schema: type[BaseModel]) -> str:
    """The most useful of the faults that `schema` found: its key, its cause and, for an unknown key, the choices."""
    # A misspelt key also leaves the right one missing, and the misspelling is the more useful to hear of.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, fault["loc"]))
    match fault["type"]:
        case "json_invalid":
            # In a file of JSON Lines, each is parsed alone and so is line 1.
            return fault["msg"].replace("at line 1 column", "at column")
        case "extra_forbidden":
            return f"unknown key {key!r}; choose from {', '.join(_keys_at(schema, fault['loc'][:-1]))}"
        case "missing":
            return f"missing key {key!r}"
        case "value_error":
            return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
    rule = _PLAINER_RULES.get(fault["type"], fault["msg"]).replace("Input should", "it should")
    return f"bad value {reprlib.repr(fault['input'])} for {key or 'the top level'}: {rule}"


def _keys_at(annotation: Any, location: tuple[int | str, ...]) -> list[str]:
    """The field names of the section that `location` leads to."""
    if not hasattr(annotation, "model_fields"):
        *_, inner = (arg for arg in get_args(annotation) if arg not in (..., type(None)))
        is_optional = type(None) in get_args(annotation)
        return _keys_at(inner, location if is_optional else location[1:])
    if location:
        return _keys_at(annotation.model_fields[location[0]].annotation, location[1:])
    return list(annotation.model_fields)
