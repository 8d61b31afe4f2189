"""Trains one network on chips, in rounds that each end in a checkpoint."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ....detector.nn.model_file import Weights
from ....detector.simd import WORD
from ..layers import CROP_UNIT, CROP_ZERO, Stack, crop_inputs
from ..optimiser import Optimiser, mixed_precision
from .chips import Labels
from .recipe import DescriptorStep
from .rendering import Batch, render

_BATCHES_PER_ROUND = 200
_RANGE_EXAMPLES = 512


class Fitting(ABC):
    """What the training of the two networks shares. A subclass gives the cost, and finishes the network."""

    STAGE: ClassVar[str]

    def __init__(self, chips: np.ndarray, labels: Labels, step: DescriptorStep, seed: int, effort: float) -> None:
        self.chips, self.labels, self.step, self.seed = chips, labels, step, seed
        self.training, self.held_out = np.flatnonzero(~labels.held_out), np.flatnonzero(labels.held_out)
        self.batches, self.batches_done = math.ceil(step.examples * effort / step.batch), 0
        torch.manual_seed(self.random(0).integers(1 << 31))
        self.stack = Stack(WORD, step.layers, self.units())
        self.optimiser = Optimiser(self.stack, step.learning_rate, step.weight_decay)

    @abstractmethod
    def units(self) -> Tensor:
        """The usual size of each output."""

    @abstractmethod
    def cost(self, outputs: Tensor, rows: np.ndarray, batch: Batch) -> Tensor: ...

    @abstractmethod
    def export(self) -> Weights:
        """The stage for the model file. It logs the network's error on the held-out faces."""

    def run(self, checkpoint: Path) -> Weights:
        if checkpoint.exists():
            self.restore(checkpoint)
        size, total = self.step.batch, self.batches
        with tqdm(
            None, self.STAGE, total * size, initial=self.batches_done * size, unit="crop", unit_scale=True
        ) as bar:
            while count := min(_BATCHES_PER_ROUND, total - self.batches_done):
                bar.set_postfix(cost=f"{self._descend(count):.4f}", refresh=False)
                self._save(checkpoint)
                bar.update(count * size)
        return self.export()

    def random(self, *stream: int) -> np.random.Generator:
        """A stream of its own for each use, so that a resumed run ends as an unbroken one does."""
        return np.random.default_rng([self.seed, len(self.STAGE), *stream])

    @torch.no_grad()
    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for the undamaged chips in `rows`, and for their mirror images."""
        self.stack.eval()
        plain, outputs = self.step.model_copy(update={"jitter": 0, "damaged": 0}), []
        for some in np.array_split(rows, math.ceil(len(rows) / self.step.batch)):
            crops, _, mirrored = render(self.chips, some, plain, self.random(1))
            crops[mirrored] = crops[mirrored, :, ::-1]
            with mixed_precision():
                outputs.append([self.stack(crop_inputs(view)).numpy() for view in (crops, crops[:, :, ::-1].copy())])
        upright, flipped = np.concatenate(outputs, axis=1)
        return upright, flipped

    @torch.no_grad()
    def quantised(self, stack: Stack, **arrays: np.ndarray) -> Weights:
        rng = self.random(2)
        crops = render(self.chips, rng.choice(self.training, _RANGE_EXAMPLES), self.step, rng).crops
        layers = stack.eval().quantised(crop_inputs(crops), torch.tensor(CROP_UNIT), CROP_ZERO)
        return Weights(self.STAGE, layers, self.step.crop.model_dump(), arrays)

    def restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, weights_only=True)
        self.batches_done = state["batches_done"]
        self.stack.load_state_dict(state["stack"])
        self.optimiser.load_state_dict(state["optimiser"])

    def _save(self, checkpoint: Path) -> None:
        state = {"stack": self.stack.state_dict(), "optimiser": self.optimiser.state_dict()}
        partial = checkpoint.with_suffix(".partial")
        torch.save(state | {"batches_done": self.batches_done}, partial)
        partial.replace(checkpoint)

    def _descend(self, batches: int) -> float:
        """Take `batches` steps and return their mean cost."""
        self.stack.train()
        rng, costs = self.random(3, self.batches_done), 0.0
        for rows in self._next_rows(batches * self.step.batch).reshape(batches, -1):
            batch = render(self.chips, rows, self.step, rng)
            with mixed_precision():
                outputs = self.stack(crop_inputs(batch.crops))
            cost = self.cost(outputs, rows, batch)
            cost.backward()
            self.batches_done += 1
            self.optimiser.step(self.batches_done, self.batches)
            costs += cost.item()
        return costs / batches

    def _next_rows(self, count: int) -> np.ndarray:
        """Every training face once in each epoch, in an order of the epoch's own."""
        epoch, first = divmod(self.batches_done * self.step.batch, len(self.training))
        epochs = range(epoch, epoch + math.ceil((first + count) / len(self.training)))
        return np.concatenate([self.random(4, each).permutation(self.training) for each in epochs])[first:][:count]
