"""The modular detector: judges of rising cost behind one interface."""

from facesieve.configs.schema import Stage
from facesieve.errors import ModelError
from facesieve.models import Weights
from facesieve.modules.context import Context
from facesieve.modules.convolutional import Convolutional
from facesieve.modules.interface import Module, Scene
from facesieve.modules.polyvote import Polyvote

__all__ = ["Module", "Scene", "build_module"]

_KINDS: dict[str, type[Module]] = {"context": Context, "convolutional": Convolutional, "polyvote": Polyvote}


def build_module(weights: Weights, stage: Stage) -> Module:
    if weights.kind not in _KINDS:
        raise ModelError(f"a module of kind {weights.kind!r} cannot be run; the kinds are {', '.join(_KINDS)}")
    try:
        return _KINDS[weights.kind](weights, stage)
    except KeyError as error:
        raise ModelError(f"the model is damaged: a {weights.kind} module lacks {error}") from error
