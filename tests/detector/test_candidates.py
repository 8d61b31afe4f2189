import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.detector.cascade.candidates import COLUMNS, HEIGHT, LOGIT, X, corners, merge, one_for_each_face
from facesieve.detector.cascade.modules.experts import GATE, refit

from ..portraits import iou


def candidates(rows):
    table = np.zeros((len(rows), COLUMNS), np.float32)
    table[:, LOGIT : HEIGHT + 1] = rows
    return table


@settings(deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), count=st.integers(2, 120), limit=st.floats(0.2, 0.8))
def test_merging_keeps_what_comparing_every_pair_keeps(seed, count, limit):
    rng = np.random.default_rng(seed)
    table = candidates(rng.uniform((-5, -20, -20, 10, 10), (5, 200, 150, 90, 90), (count, 5)))
    boxes, kept = corners(table), []
    overlaps = iou(boxes, boxes)
    for row in np.argsort(-table[:, LOGIT]):
        centre = table[row, X : X + 2]
        holders = [k for k in kept if (boxes[k, :2] < centre).all() and (centre < boxes[k, 2:]).all()]
        if not (overlaps[row, holders] > limit).any():
            kept.append(row)
    assert merge(table, limit, ranked=True)[:, LOGIT].tolist() == table[kept, LOGIT].tolist()
    assert merge(table, limit)[:, LOGIT].tolist() == table[sorted(kept), LOGIT].tolist()


def test_boxes_on_one_face_are_averaged_by_their_odds():
    merged = merge(candidates([(np.log(3), 100, 100, 40, 50), (0, 104, 100, 40, 50)]), 0.5)
    assert merged[:, LOGIT : HEIGHT + 1].tolist() == [pytest.approx([np.log(3), 101, 100, 40, 50])]


def test_a_box_inside_a_better_one_goes_only_in_the_last_merge():
    table = candidates([(3, 100, 100, 100, 120), (1, 110, 90, 25, 30)])
    assert (len(merge(table, 0.3)), len(one_for_each_face(table))) == (2, 1)


@pytest.mark.parametrize("mirrored", [False, True])
def test_experts_are_mixed_by_their_gates(mirrored):
    outputs = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 3, COLUMNS)).astype(np.float32)
    gates = np.exp(outputs[0, :, GATE])
    _, logit, dx, dy, width, height, *marks = gates @ outputs[0] / gates.sum()
    marks, across = np.reshape(marks, (5, 2)), -60 if mirrored else 60
    marks = (100, 200) + (marks[[1, 0, 2, 4, 3]] if mirrored else marks) * (across, 60)
    box = [100 + dx * across, 200 + dy * 60, 60 * np.exp(width), 60 * np.exp(height)]

    survivors, batch = np.zeros((1, COLUMNS), np.float32), candidates([(2, 100, 200, 40, 90)])
    assert refit(outputs.reshape(1, -1), batch, (3, 0.25, mirrored), -9.0, survivors, 0) == 1
    assert survivors[0, LOGIT:] == pytest.approx([0.75 * logit + 0.5, *box, *marks.ravel()], rel=1e-5)
