"""`facesieve.draw`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from facesieve import Faces, draw

FACES = Faces(np.array([[20.0, 30, 60, 70]]), np.array([0.9]), np.full((1, 5, 2), 50.0), np.array([1]))
GROUND, MARK, EDGE = [10, 60, 110], [0, 200, 255], (50, 20)


@pytest.fixture
def image():
    return np.full((90, 100, 3), GROUND, np.uint8)


def test_the_copy_is_marked_and_the_original_is_not(image):
    marked = draw(image, FACES)
    assert (marked[EDGE].tolist(), marked[85, 95].tolist()) == (MARK, GROUND)
    assert (image == GROUND).all()
    assert not np.shares_memory(draw(image, FACES[:0]), image)


def test_every_kind_of_image_gets_the_same_marks(image, tmp_path):
    expected, picture = draw(image, FACES), Image.fromarray(image[..., ::-1])
    picture.save(tmp_path / "in.png")
    assert np.array_equal(draw(tmp_path / "in.png", FACES), expected)
    assert np.array_equal(draw(image[..., ::-1], FACES, rgb=True), expected[..., ::-1])
    assert draw(picture, FACES) == Image.fromarray(expected[..., ::-1])
    assert draw(image[..., 0], FACES)[EDGE].tolist() == MARK


def test_alpha_is_kept_and_marks_are_opaque(image):
    marked = draw(np.dstack([image, np.full((90, 100), 7, np.uint8)]), FACES)
    assert (marked[EDGE].tolist(), marked[85, 95].tolist()) == ([*MARK, 255], [*GROUND, 7])


def test_one_person_has_one_colour_and_an_unknown_one_is_grey(image):
    edges = [draw(image, replace(FACES, ids=np.array([2]), people=np.array([n])))[EDGE].tolist() for n in (1, 0)]
    assert edges == [MARK, [200] * 3]


@pytest.mark.parametrize(("pose", "dot"), [((30, 0, 0), (50, 70)), ((0, -30, 0), (30, 50)), ((-30, 0, 90), (30, 50))])
def test_dots_lead_from_the_nose_the_way_that_it_points(image, pose, dot):
    faces = replace(FACES, ids=None, boxes=np.array([[20.0, 10, 60, 70]]))
    assert draw(image, faces)[dot].tolist() == GROUND
    assert draw(image, replace(faces, poses=np.array([pose], float)))[dot].tolist() == MARK


def test_opencv_is_imported_only_by_the_call():
    subprocess.run(
        [sys.executable, "-c", "import sys; from facesieve import draw; assert 'cv2' not in sys.modules"], check=True
    )
