import numpy as np
import pytest

from facesieve.detector.cascade.candidates import COLUMNS, HEIGHT, WIDTH, X, Y, corners
from facesieve.detector.cascade.suppression import MOST_NESTED, MOST_OVERLAP
from facesieve.detector.tracking.association import untracked

from ...portraits import iou


def boxes(rng, count):
    rows = np.zeros((count, COLUMNS), np.float32)
    rows[:, [X, Y]] = rng.uniform((-50, -50), (1200, 500), (count, 2))
    rows[:, [WIDTH, HEIGHT]] = rng.lognormal(3.3, 0.6, (count, 1)) * rng.uniform(0.8, 1.3, (count, 2))
    return rows


@pytest.mark.parametrize("known_count", [0, 1, 12, 13, 400])
def test_the_grid_finds_what_trying_every_pair_finds(known_count):
    rng = np.random.default_rng(known_count)
    candidates, known = boxes(rng, 600), boxes(rng, known_count)
    union = iou(corners(candidates), corners(known))
    areas, known_areas = candidates[:, [WIDTH]] * candidates[:, [HEIGHT]], known[:, WIDTH] * known[:, HEIGHT]
    nested = union * (areas + known_areas) / (1 + union) / np.minimum(areas, known_areas)
    taken = (union > MOST_OVERLAP) | ((nested > MOST_NESTED) & (candidates[:, [WIDTH]] <= known[:, WIDTH]))
    assert np.array_equal(untracked(candidates, known), candidates[~taken.any(axis=1)])
