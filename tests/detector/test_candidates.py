import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.configs.schema import Threshold
from facesieve.detector.cascade.candidates import ANGLE, COLUMNS, HEIGHT, LOGIT, X, corners
from facesieve.detector.cascade.modules.experts import GATE, Decoding, decode
from facesieve.detector.cascade.pyramid import FACE_SIZE, FACE_WIDTH
from facesieve.detector.cascade.suppression import final_nms, weighted_nms
from facesieve.detector.cascade.thresholds import PASS_ALL, threshold_for, thresholds_by_size
from facesieve.models import Weights

from ..portraits import iou


def candidates(rows):
    table = np.zeros((len(rows), COLUMNS), np.float32)
    table[:, LOGIT : HEIGHT + 1] = rows
    return table


@settings(deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), count=st.integers(2, 120), limit=st.floats(0.2, 0.8))
def test_suppression_keeps_what_comparing_every_pair_keeps(seed, count, limit):
    rng = np.random.default_rng(seed)
    table = candidates(rng.uniform((-5, -20, -20, 10, 10), (5, 200, 150, 90, 90), (count, 5)))
    boxes, kept = corners(table), []
    overlaps = iou(boxes, boxes)
    for row in np.argsort(-table[:, LOGIT]):
        centre = table[row, X : X + 2]
        holders = [k for k in kept if (boxes[k, :2] < centre).all() and (centre < boxes[k, 2:]).all()]
        if not (overlaps[row, holders] > limit).any():
            kept.append(row)
    assert weighted_nms(table, limit)[:, LOGIT].tolist() == table[sorted(kept), LOGIT].tolist()
    assert (np.diff(final_nms(table)[:, LOGIT]) <= 0).all()


def test_boxes_on_one_face_are_averaged_by_their_odds():
    merged = weighted_nms(candidates([(np.log(3), 100, 100, 40, 50), (0, 104, 100, 40, 50)]), 0.5)
    assert merged[:, LOGIT : HEIGHT + 1].tolist() == [pytest.approx([np.log(3), 101, 100, 40, 50])]


def test_a_box_inside_a_better_one_goes_only_in_the_last_merge():
    table = candidates([(3, 100, 100, 100, 120), (1, 110, 90, 25, 30)])
    assert (len(weighted_nms(table, 0.3)), len(final_nms(table))) == (2, 1)


def test_a_box_at_another_angle_stays_until_the_end_and_is_never_averaged():
    table = candidates([(3, 100, 100, 40, 50), (2, 104, 100, 40, 50), (1, 96, 100, 40, 50)])
    table[:, ANGLE] = 0.1, np.pi, 2 * np.pi
    assert weighted_nms(table, 0.5)[:, LOGIT].tolist() == [3, 2]
    assert final_nms(table[:2]).tolist() == table[:1].tolist()


def test_a_huge_frame_is_suppressed_in_strips_and_loses_no_face():
    y, x = np.mgrid[:100, :100].reshape(2, -1) * 60.0
    faces = candidates(np.column_stack([np.ones_like(x), x, y + x / 1e3, np.full((len(x), 2), 40)]))
    echoes = faces - np.eye(COLUMNS, dtype=np.float32)[LOGIT]
    kept = weighted_nms(np.vstack([faces, echoes]), 0.5)
    assert (kept[:, LOGIT] == 1).sum() == len(faces) and len(kept) < len(faces) + 4


@pytest.mark.parametrize("angle", [0, np.pi / 2, -2.3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_experts_are_mixed_by_their_gates_and_turned_into_the_frame(mirrored, angle):
    outputs = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 3, COLUMNS)).astype(np.float32)
    gates = np.exp(outputs[0, :, GATE])
    _, logit, dx, dy, width, height, *marks = gates @ outputs[0] / gates.sum()
    points = np.reshape([dx, dy, *marks], (6, 2)) @ (1, 1j)
    points = -points[[0, 2, 1, 3, 5, 4]].conj() if mirrored else points
    points = 100 + 200j + 60 * np.exp(1j * angle) * points
    turned = np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    sides = 60 * np.sqrt(turned**2 @ np.exp([2 * width, 2 * height]))
    roll = points[1:] @ (-1 + 1j, 1 + 1j, 0, -1 - 1j, 1 - 1j)

    survivors, batch = np.zeros((1, COLUMNS), np.float32), candidates([(2, 100, 200, 40, 90)])
    batch[:, ANGLE] = angle
    assert decode(outputs.reshape(1, -1), batch, Decoding(3, 0.25, mirrored, True), PASS_ALL, survivors, 0) == 1
    centre, marks = np.split(points.view(float), [2])
    assert survivors[0, LOGIT:] == pytest.approx([0.75 * logit + 0.5, *centre, *sides, *marks], rel=1e-5)
    assert np.exp(1j * survivors[0, ANGLE]) == pytest.approx(roll / abs(roll), abs=1e-4)


def test_thresholds_follow_the_size_of_the_face():
    weights = Weights("any", calibration=np.float32([[0, 9], [1e4, 9 - np.log1p(1e4)]]))
    thresholds = thresholds_by_size(weights, Threshold(passes=100, leniency=3, strictness=2))
    sizes = np.array([10, 20, 40, 160, 1000]) * FACE_SIZE / FACE_WIDTH
    passes = [np.expm1(9 - threshold_for.py_func(thresholds, size)) for size in sizes]
    assert passes == pytest.approx([50, 100, 300, 2700, 2700], rel=0.1)
