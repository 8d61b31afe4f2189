"""What the recipe of the embedding and pose networks may say. `recipe.yaml` is the one behind the shipped weights."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ....configs.layers import Layer, load_layers
from ....configs.schema import Section
from ....configs.yaml_file import read_yaml
from ..recipe import Crop, Descent


class DescriptorStep(Descent):
    crop: Crop
    jitter: float = Field(ge=0)
    damaged: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _ends_in_one_position(self) -> Self:
        return self.checked_for(self.crop.side)


class EmbeddingStep(DescriptorStep):
    person_share: float = Field(ge=0, le=1)
    dimensions: PositiveInt
    levelled: int = Field(ge=0)
    whitening: float = Field(ge=0, le=1)


class DescriptorRecipe(Section):
    version: Literal[1] = 1
    pose: DescriptorStep
    embedding: EmbeddingStep


def load_descriptor_recipe(recipe: Layer = None) -> DescriptorRecipe:
    return load_layers(DescriptorRecipe, read_yaml(Path(__file__).with_name("recipe.yaml")), recipe)
