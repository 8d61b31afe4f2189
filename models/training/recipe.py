"""What a training recipe may say. `recipe.yaml` is the one behind the shipped weights."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ...configs.layers import Layer, load_layers
from ...configs.schema import Section
from ...configs.yaml_file import read_yaml
from ...detector.cascade.modules.context import SIDE as CONTEXT_SIDE
from ...detector.simd import WORD

_TUNING_RATE = 0.5


class Crop(Section):
    side: int = Field(gt=0, le=256, multiple_of=WORD)
    span: PositiveFloat
    fovea: float = Field(ge=0, lt=1)


class Descent(Section):
    """A network's layers, and how gradient descent trains them."""

    layers: tuple[tuple[PositiveInt, PositiveInt, PositiveInt], ...] = Field(min_length=1)  # channels, kernel, stride
    examples: PositiveInt
    batch: int = Field(ge=8)
    learning_rate: PositiveFloat
    weight_decay: float = Field(ge=0)

    def checked_for(self, side: int) -> Self:
        """This, if its layers suit an input of that side."""
        for _, kernel, stride in self.layers:
            side = (side - kernel) // stride + 1 if side >= kernel else 0
        if side != 1:
            raise ValueError("the layers must shrink their input to exactly one position")
        return self


class Step(Descent):
    """How to train one module. The context module has no crop, and the pre-network is trained with it."""

    after: str | None = None
    crop: Crop | None = None
    experts: Literal[1, 3] = 1
    rounds: PositiveInt
    pages_per_round: PositiveInt
    jitter: PositiveFloat
    tilted: float = Field(default=0.1, ge=0, le=1)
    passes: PositiveFloat
    tuning: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _ends_in_one_position(self) -> Self:
        return self.checked_for(self.crop.side if self.crop else CONTEXT_SIDE)

    def as_tuning(self) -> Self:
        """The second pass, which goes on from the first with `tuning` times its examples."""
        longer = {
            "examples": math.ceil(self.examples * self.tuning),
            "rounds": max(round(self.rounds * self.tuning**0.5), 1),
        }
        return self.model_copy(update=longer | {"learning_rate": self.learning_rate * _TUNING_RATE})


class VoteStep(Section):
    """How to fit a vote of polynomial classifiers. Each sees `inputs` values from a square `patch` of the crop."""

    kind: Literal["polyvote"]
    after: str
    crop: Crop
    voters: PositiveInt
    patch: PositiveInt
    inputs: int = Field(ge=2)
    monomials: PositiveInt
    examples: PositiveInt
    pages: PositiveInt
    jitter: PositiveFloat
    passes: PositiveFloat

    @model_validator(mode="after")
    def _can_vote(self) -> Self:
        if self.voters % 2 == 0:
            raise ValueError("voters must be odd, so that there is always a majority")
        if self.patch > self.crop.side or self.inputs > self.patch**2 * WORD:
            raise ValueError(f"the patch must fit in the crop, and inputs in the patch at {WORD} to a pixel")
        return self


def _of_its_kind(step: Any) -> Step | VoteStep:
    """Chosen here, since a union would report the faults of both kinds at once."""
    if not isinstance(step, Mapping):
        raise ValueError("a step holds `key: value` lines")
    return load_layers(VoteStep, step) if "kind" in step else load_layers(Step, step)


class Recipe(Section):
    version: Literal[1] = 1
    seed: int = Field(ge=0)
    effort: PositiveFloat
    eta: float = Field(ge=0)
    windows_passed: PositiveFloat
    false_boxes: PositiveFloat
    descriptors: dict[str, Any] = Field(default_factory=dict)  # laid over their own recipe
    steps: dict[str, Annotated[Step | VoteStep, BeforeValidator(_of_its_kind)]]

    @field_validator("steps")
    @classmethod
    def _steps_follow_context(cls, steps: dict[str, Step | VoteStep]) -> dict[str, Step | VoteStep]:
        earlier: list[str] = []
        for name, step in steps.items():
            if name == "context" and (step.crop or step.after):
                raise ValueError("context takes neither crop nor after")
            if name != "context" and (step.crop is None or step.after not in earlier):
                raise ValueError(f"{name} needs a crop, and an after from: {', '.join(earlier)}")
            earlier.append(name)
        return steps

    def before(self, name: str) -> tuple[str, ...]:
        """The modules, in order, whose survivors step `name` learns from."""
        after = self.steps[name].after
        return (*self.before(after), after) if after else ()


def load_recipe(recipe: Layer = None, **overrides: float | None) -> Recipe:
    return load_layers(Recipe, read_yaml(Path(__file__).with_name("recipe.yaml")), recipe, overrides)
