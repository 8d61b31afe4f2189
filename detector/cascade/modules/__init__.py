"""The modular detector: judges of rising cost behind one interface."""

from ....configs.schema import Stage
from ....errors import ModelError
from ...nn.model_file import Weights
from .context import Context
from .convolutional import Convolutional
from .interface import Module, Scene, TrainedModule
from .polyvote import Polyvote

__all__ = ["Module", "Scene", "build_module"]

_KINDS: dict[str, type[TrainedModule]] = {"context": Context, "convolutional": Convolutional, "polyvote": Polyvote}


def build_module(weights: Weights, stage: Stage) -> Module:
    if weights.kind not in _KINDS:
        raise ModelError(f"a module of kind {weights.kind!r} cannot be run; the kinds are {', '.join(_KINDS)}")
    try:
        return _KINDS[weights.kind](weights, stage)
    except KeyError as error:
        raise ModelError(f"the model is damaged: a {weights.kind} module lacks {error}") from error
