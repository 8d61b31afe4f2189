"""The embedding network's cost, the projection that ends it, and its thresholds."""

import copy
import functools
import logging

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....detector.descriptors import unit_vectors
from ....detector.nn.model_file import Weights
from ....errors import DataError
from ..layers import Stack
from .chips import NOBODY
from .fitting import Fitting
from .recipe import EmbeddingStep
from .rendering import Batch

log = logging.getLogger("facesieve")

FALSE_MATCH_RATES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_LOWEST_LEVEL = 1 / 8  # of the strongest direction's variance
_MOST_PROJECTED = 20_000  # training faces that set each part of the projection
_MOST_COMPARED = 5_000  # held-out faces, each of which is compared with every other


class EmbeddingFitting(Fitting):
    STAGE = "embedding"
    step: EmbeddingStep

    def units(self) -> Tensor:
        return torch.ones(self.labels.targets.shape[1])

    @functools.cached_property
    def targets(self) -> Tensor:
        """Each label, drawn towards the mean of its person's, which depends less on one picture's pose and light."""
        labels, share = self.labels, self.step.person_share
        means = unit_vectors(_person_means(labels.targets, labels.people))
        return torch.from_numpy(unit_vectors((1 - share) * labels.targets + share * means))

    def cost(self, outputs: Tensor, rows: np.ndarray, batch: Batch) -> Tensor:
        return 1 - functional.cosine_similarity(outputs, self.targets[rows]).mean()

    def export(self) -> Weights:
        centre, projection = self._projection()
        rows = self._some(self.held_out, _MOST_COMPARED)
        embeddings = unit_vectors((self.outputs(rows) - centre) @ projection)
        same, strangers = pair_similarities(embeddings, self.labels.people[rows])
        thresholds = np.quantile(strangers, 1 - np.array(FALSE_MATCH_RATES))
        if len(same):
            matched = 100 * np.mean(same > thresholds[FALSE_MATCH_RATES.index(1e-3)])
            log.info("embedding matches %.1f%% of the held-out pairs of one person, and 0.1%% of strangers", matched)
        table = np.column_stack([FALSE_MATCH_RATES, thresholds]).astype(np.float32)
        return self.quantised(self._projected(centre, projection), thresholds=table)

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        return np.mean(self.predict(rows), axis=0)

    def _projection(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre of the outputs, and the matrix that makes embeddings of them."""
        rows = self._some(self.training, _MOST_PROJECTED)
        whitener = within_person_whitener(self.outputs(rows), self.labels.people[rows], self.step.whitening)

        rows = self.random(6).permutation(self.training)
        people = self.labels.people[rows]
        one_each = people == NOBODY
        one_each[np.unique(people, return_index=True)[1]] = True
        strangers = self.outputs(rows[one_each][:_MOST_PROJECTED])
        centre = strangers.mean(axis=0)
        directions = levelled_directions((strangers - centre) @ whitener, self.step.dimensions, self.step.levelled)
        return centre, (whitener @ directions).astype(np.float32)

    def _some(self, rows: np.ndarray, most: int) -> np.ndarray:
        """Up to `most` of `rows`: whole people in a random order, and then faces that have no `person`."""
        people, rng = self.labels.people[rows], self.random(5)
        places = np.where(people == NOBODY, 1 + rng.random(len(rows)), rng.random(people.max() + 2)[people])
        return rows[np.argsort(places, kind="stable")[:most]]

    @torch.no_grad()
    def _projected(self, centre: np.ndarray, projection: np.ndarray) -> Stack:
        """A copy of the network, with the projection folded into its last layer."""
        stack, matrix = copy.deepcopy(self.stack), torch.from_numpy(projection.T)
        stack.head.weight = nn.Parameter(matrix @ stack.head.weight)
        stack.head.bias = nn.Parameter(matrix @ (stack.head.bias - torch.from_numpy(centre)))
        stack.units = torch.ones(len(matrix))
        return stack


def within_person_whitener(outputs: np.ndarray, people: np.ndarray, strength: float) -> np.ndarray:
    """A matrix under which the directions in which one person's pictures differ count for less."""
    size, within = outputs.shape[1], _covariance(outputs - _person_means(outputs, people))
    scale = np.trace(within) / size or 1.0
    variances, directions = np.linalg.eigh(strength * within / scale + (1 - strength + 1e-4) * np.eye(size))
    return directions / np.sqrt(variances)


def levelled_directions(strangers: np.ndarray, dimensions: int, levelled: int) -> np.ndarray:
    """A matrix onto the directions in which centred `strangers` differ most, with the first few weakened to the next.

    Those few are such things as ancestry, sex and age, which would make all the members of a group look alike.
    """
    variances, directions = np.linalg.eigh(_covariance(strangers))
    variances, directions = variances[::-1][:dimensions].clip(1e-12), directions[:, ::-1][:, :dimensions]
    # A small set has few real directions, and levelling down to the rest would leave only noise.
    level = max(variances[: levelled + 1][-1], variances[0] * _LOWEST_LEVEL)
    return directions * np.minimum(1, level / variances)


def pair_similarities(embeddings: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the pairs of one person, and of all other pairs. Faces with no `person` are taken for strangers."""
    similarities, pairs = embeddings @ embeddings.T, ~np.tri(len(people), dtype=bool)
    same = (people[:, None] == people) & (people != NOBODY)
    strangers = similarities[pairs & ~same]
    if not len(strangers):
        raise DataError("too few people have an `embedding`: the held-out faces all show one person")
    return similarities[pairs & same], strangers


def _person_means(vectors: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For each row, the mean of its person's rows, or itself if it has no `person`."""
    sums = np.zeros((people.max() + 2, vectors.shape[1]), np.float32)
    np.add.at(sums, people, vectors)
    counts = np.bincount(people % len(sums), minlength=len(sums)).astype(np.float32)
    return np.where(people[:, None] == NOBODY, vectors, sums[people] / counts[people, None])


def _covariance(deviations: np.ndarray) -> np.ndarray:
    return deviations.T @ deviations / len(deviations)
