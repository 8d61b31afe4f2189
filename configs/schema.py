"""What a config may say. `docs/config.md` describes each key."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Threshold(Section):
    passes: float = Field(gt=0)
    leniency: float = Field(default=1, ge=1, le=16)
    strictness: float = Field(default=1, ge=1, le=16)


class Stage(Threshold):
    network: str | None = None
    overlap: float = Field(default=0.5, gt=0, le=1)
    sure: float = Field(default=1, gt=0, le=1)
    hopeless: float = Field(default=0, ge=0, lt=1)
    carry: float = Field(default=0, ge=0, lt=1)
    mirror: bool = False


class Tracking(Section):
    modules: tuple[str, ...] = Field(default=("verifier", "arbiter"), min_length=1)
    find_within: float = Field(default=0.2, ge=0)
    sweep_every: float = Field(default=4, ge=0.1)
    levels_per_octave: float = Field(default=1.5, ge=1, le=6)
    pass_share: float = Field(default=0.45, gt=0, le=1)
    skip_unchanged: bool = False
    remember_for: float = Field(default=2.5, ge=0)
    identify_every: float = Field(default=3, ge=0)


class Config(Section):
    version: Literal[1] = 1
    min_face: float = Field(ge=8, le=10_000)
    min_score: float = Field(ge=0, le=1)
    levels_per_octave: float = Field(default=3, ge=1, le=6)
    turned_share: float = Field(default=1, gt=0, le=1)
    lone_penalty: float = Field(default=0, ge=0, le=4)
    prenetwork: Threshold
    modules: tuple[str, ...] = Field(min_length=1)
    stages: dict[str, Stage]
    tracking: Tracking = Tracking()

    @model_validator(mode="after")
    def _modules_have_stages(self) -> Self:
        for name in (*self.modules, *self.tracking.modules):
            if name not in self.stages:
                raise ValueError(f"unknown module {name!r}; choose from {', '.join(self.stages)}")
        return self

    def with_passes_scaled(self, factor: float) -> Self:
        def scaled(stage: Threshold) -> Threshold:
            return stage.model_copy(update={"passes": stage.passes * factor})

        stages = {name: scaled(stage) for name, stage in self.stages.items()}
        return self.model_copy(update={"prenetwork": scaled(self.prenetwork), "stages": stages})
