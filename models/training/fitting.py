"""Trains one network, in rounds of mining and descent, each of which ends in a checkpoint."""

import math
import zlib
from pathlib import Path
from typing import cast

import numpy as np
import torch
from tqdm import tqdm

from ...detector.nn.model_file import Model, Weights
from ...errors import ConfigError, DataError
from .augment import render
from .calibration import calibrate_prenetwork
from .examples import BACKGROUND, EXAMPLE, choose, labelled_faces, priority
from .mining import mine, random_background
from .networks import CropLearner, WindowLearner
from .optimiser import Optimiser, mixed_precision
from .pages import Pages
from .recipe import Recipe, Step

_FACE_SHARE = 0.45
_BATCHES_PER_DRAW = 128  # how long the examples' priorities may go stale


class Fitting:
    """The training of step `name`, after the stages that `model` already has.

    With `first_pass`, a model that has the step's network already, it is the step's tuning.
    """

    def __init__(self, pages: Pages, model: Model, recipe: Recipe, name: str, first_pass: Model | None = None) -> None:
        self.pages, self.model, self.recipe, self.name = pages, model, recipe, name
        step, self.is_tuning = cast(Step, recipe.steps[name]), first_pass is not None
        self.step = step = step.as_tuning() if first_pass else step
        self.rounds = max(2, round(step.rounds * min(recipe.effort, 1)))
        self.batches_per_round = math.ceil(step.examples * recipe.effort / step.batch / self.rounds)
        self.batches_done = 0

        rng = self._random(0)
        torch.manual_seed(rng.integers(1 << 31))
        steers = pages.has_landmarks
        self.learner = CropLearner(step, step.crop, steers) if step.crop else WindowLearner(step, recipe.eta, steers)
        self.optimiser = Optimiser(self.learner, step.learning_rate, step.weight_decay)
        self.examples = labelled_faces(pages)
        self.unmined = random_background(pages, 50 if step.crop else 600, rng)
        self.unmined_per_batch = step.batch // (32 if step.crop else 5) + 1
        if not len(self.unmined):
            raise DataError("the images have no background: labelled or ignored boxes cover everything")
        if first_pass:
            self._start_from(first_pass, rng)

    def run(self, checkpoint: Path) -> dict[str, Weights]:
        if checkpoint.exists():
            self._restore(checkpoint)
        batch, done = self.step.batch, self.batches_done
        total = self.rounds * self.batches_per_round
        with tqdm(desc=self.name, total=total * batch, initial=done * batch, unit="crop", unit_scale=True) as progress:
            for number in range(done // self.batches_per_round, self.rounds):
                rng = self._random(1 + number)
                progress.set_postfix_str("mining")
                self._mine(rng)
                for first in range(0, self.batches_per_round, _BATCHES_PER_DRAW):
                    batches = min(_BATCHES_PER_DRAW, self.batches_per_round - first)
                    progress.set_postfix(cost=f"{self._descend(batches, total, rng):.3f}", refresh=False)
                    progress.update(batches * batch)
                self._save(checkpoint)
        return self.export(self._random(1 + self.rounds))

    def export(self, rng: np.random.Generator) -> dict[str, Weights]:
        self.learner.eval()
        with torch.no_grad():
            stages = self.learner.export(self.name, self._render(rng.choice(self.examples, 2048), rng)[0])
        self.learner.train()
        return stages

    def _start_from(self, model: Model, rng: np.random.Generator) -> None:
        if self.name not in model or not self.learner.stack.fits(model[self.name].layers):
            raise ConfigError(f"the model to start from has no {self.name} with the recipe's layers and experts")
        typical = np.concatenate([rng.choice(self.examples, 1024), rng.choice(self.unmined, 1024)])
        self.learner.eval()
        with torch.no_grad():
            self.learner.restore(model, self.name, self._render(typical, rng)[0])
        self.learner.train()

    def _random(self, number: int) -> np.random.Generator:
        """A stream of its own for each round, so that a resumed run ends as an unbroken one does."""
        return np.random.default_rng([self.recipe.seed, zlib.crc32(self.name.encode()), number, self.is_tuning])

    def _mine(self, rng: np.random.Generator) -> None:
        """Replace what was mined from the next pages in turn. The labelled faces stay, in the first rows."""
        stages = self.export(rng) if self.batches_done or self.is_tuning else {}
        if "prenetwork" in stages:
            stages["prenetwork"] = calibrate_prenetwork(self.pages, stages, self.recipe)
        model = {**self.model, **stages}
        if not model:
            self.examples = np.concatenate([self.examples, self.unmined[::10]])
            return
        count = min(self.step.pages_per_round, len(self.pages))
        first = self.batches_done // self.batches_per_round * count
        numbers = (
            np.random.default_rng(self.recipe.seed)
            .permutation(len(self.pages))
            .take(range(first, first + count), mode="wrap")
        )
        stale = np.isin(self.examples["page"], numbers)
        stale[: len(self.pages.boxes)] = False
        mined = mine(self.pages, numbers, model, self.recipe, self.name, rng)
        self.examples = np.concatenate([self.examples[~stale], mined])
        if not (self.examples["face"] == BACKGROUND).any():
            self.examples = np.concatenate([self.examples, self.unmined])

    def _render(self, examples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        learner = self.learner
        return render(self.pages, examples, learner.pattern, learner.columns, learner.jitter, rng, harsh=self.is_tuning)

    def _descend(self, batches: int, total: int, rng: np.random.Generator) -> float:
        """Take `batches` steps and return their mean cost."""
        faces, is_face = round(self.step.batch * _FACE_SHARE), self.examples["face"] != BACKGROUND
        background = self.step.batch - faces - self.unmined_per_batch
        priorities = priority(self.examples)
        drawn = [
            choose(priorities * among, (batches, n), rng) for among, n in ((is_face, faces), (~is_face, background))
        ]
        costs = 0.0
        for rows in np.hstack(drawn):
            unmined = self.unmined[rng.integers(len(self.unmined), size=self.unmined_per_batch)]
            crops, targets = self._render(np.concatenate([self.examples[rows], unmined]), rng)
            with mixed_precision():
                cost, errors = self.learner.cost(crops, torch.from_numpy(targets), len(unmined))
            cost.backward()
            self.batches_done += 1
            self.optimiser.step(self.batches_done, total)
            old, new = self.examples["error"][rows], errors.numpy()[: len(rows)]
            self.examples["error"][rows] = np.where(np.isnan(new), old, old + 0.4 * (new - old))
            costs += cost.item()
        return costs / batches

    def _save(self, checkpoint: Path) -> None:
        state = {
            "batches_done": self.batches_done,
            "examples": torch.from_numpy(self.examples.view(np.uint8)),
            "learner": self.learner.state_dict(),
            "optimisers": self.optimiser.state_dict(),
        }
        partial = checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, weights_only=True)
        self.batches_done, self.examples = state["batches_done"], state["examples"].numpy().view(EXAMPLE)
        self.learner.load_state_dict(state["learner"])
        self.optimiser.load_state_dict(state["optimisers"])
