"""Choosing who stays visible, with the real tracker."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from facesieve.app.anonymize import review
from facesieve.app.anonymize.masks import Mask
from facesieve.app.anonymize.styles import STYLES
from facesieve.app.result import Result
from facesieve.app.sources.frame import Frame

from ..portraits import portrait, scene
from .media import ffmpeg, records
from .test_anonymize import as_version_1, filled, images, write_lines

SIZE = (320, 200)
FIRST, (COLLINS, HOPPER) = scene(("collins", 80, 100, 56), ("hopper", 240, 100, 56), size=SIZE)
SWAPPED, _ = scene(
    ("hopper", 80, 100, 56), ("collins", 240, 100, 56), size=SIZE, wall=np.full((200, 320, 3), 210, "u1")
)
# Whether the left and the right face are masked, when Collins is visible.
COLLINS_KEPT = [[False, True]] * 6 + [[True, False]] * 6


def film(frames, name="in.mp4"):
    for number, frame in enumerate(frames):
        cv2.imwrite(f"frame{number}.png", frame)
    ffmpeg("-framerate 10 -i frame%d.png -pix_fmt yuv420p -preset ultrafast -crf 15", name)
    return name


def masked(name="out.mp4"):
    return [filled(image, [COLLINS, HOPPER], 0.8) for image in images(name)]


def code_at(x, line=0):
    faces = records(Path("masks.jsonl"))[line]["faces"]
    return next(face["person"] for face in faces if face.get("certain") and face["box"][0] < x < face["box"][2])


@pytest.fixture
def fill(command):
    for name in ("collins", "hopper", "cameraman"):
        cv2.imwrite(f"{name}.png", portrait(name).pixels)
    return lambda *arguments: command("anonymize", "--style", "fill", "--force", "--threads", 1, *arguments)


@pytest.fixture
def edit():
    return film([FIRST] * 6 + [SWAPPED] * 6)


def test_one_code_holds_through_a_cut_and_a_change_of_mind_needs_no_search(fill, edit):
    fill(edit, "--tracks", "masks.jsonl")
    collins, hopper = code_at(80), code_at(240)
    result = fill(edit, "-o", "out.mp4", "--keep", collins.upper(), "--tracks", "kept.jsonl")
    assert f"left {collins} visible" in result.stderr
    assert masked() == COLLINS_KEPT
    fill(edit, "-o", "again.mp4", "--from-tracks", "kept.jsonl")
    assert np.array_equal(images("again.mp4"), images("out.mp4"))
    fill(edit, "-o", "out.mp4", "--from-tracks", "kept.jsonl", "--keep", hopper, "--start", 0.3)
    assert masked() == np.logical_not(COLLINS_KEPT[3:]).tolist()


@pytest.mark.parametrize("change", ["--start 0.6", "--preset balanced", "another file"])
def test_a_code_from_another_search_is_refused(fill, edit, change):
    fill(edit, "--tracks", "masks.jsonl")
    arguments = [film([SWAPPED] * 12, "other.mp4")] if change == "another file" else [edit, *change.split()]
    result = fill(*arguments, "-o", "out.mp4", "--keep", code_at(80))
    assert (result.exit_code, "nobody here has the code" in result.stderr, Path("out.mp4").exists()) == (1, True, False)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("choice", ["--keep-face collins.png", "--hide-face hopper.png"])
def test_a_photograph_chooses_the_person(fill, edit, choice, stored):
    if stored:
        fill(edit, "--tracks", "masks.jsonl")
    fill(edit, "-o", "out.mp4", *choice.split(), *["--from-tracks", "masks.jsonl"] * stored)
    assert masked() == COLLINS_KEPT


@pytest.mark.parametrize("option", ["--keep-face", "--hide-face"])
def test_a_photograph_that_matches_nobody_uncovers_nobody(fill, option):
    cv2.imwrite("in.png", scene(("collins", 80, 100, 56), size=SIZE)[0])
    assert "nobody" in fill("in.png", "-o", "out.png", option, "hopper.png").stderr
    assert filled(cv2.imread("out.png"), [COLLINS]) == [True]


def test_a_person_in_a_photograph_is_kept_by_code_or_by_face(fill):
    cv2.imwrite("in.png", FIRST)
    fill("in.png", "--tracks", "masks.jsonl")
    for choice in (["--keep", code_at(80)], ["--keep-face", "collins.png"]):
        fill("in.png", "-o", "out.png", *choice)
        assert masked("out.png") == [[False, True]]


@pytest.mark.parametrize(("photo", "message"), [(FIRST, "shows 2 faces"), (FIRST * 0, "no face was found")])
def test_a_photograph_must_show_one_face(fill, photo, message):
    cv2.imwrite("photo.png", photo)
    result = fill("demo", "-o", "out.mp4", "--keep-face", "photo.png")
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_an_older_file_of_masks_names_nobody(fill, edit):
    fill(edit, "--tracks", "masks.jsonl")
    older = write_lines(as_version_1(records(Path("masks.jsonl"))))
    assert "names no people" in fill(edit, "-o", "out.mp4", "--from-tracks", older, "--keep", code_at(80)).stderr


@pytest.mark.parametrize("kept", ["collins", "hopper"])
@pytest.mark.parametrize("frames", [4, 25])
def test_nobody_shows_through_a_dissolve(fill, kept, frames):
    one, other = (scene((name, 80, 100, 56), size=(160, 200))[0] for name in ("collins", "hopper"))
    mixes = (np.arange(-20, frames + 20) / frames).clip(0, 1)
    source = film([cv2.addWeighted(one, 1 - mix, other, mix, 0) for mix in mixes])
    fill(source, "-o", "out.mp4", "--keep-face", f"{kept}.png")
    hidden = np.array([filled(image, [COLLINS], 0.8)[0] for image in images("out.mp4")])
    stranger = mixes if kept == "collins" else 1 - mixes
    assert hidden[stranger > 0.15].all()
    assert frames > 10 or not hidden[stranger == 0].all()


def test_the_review_remembers_and_shows_only_so_many_people(monkeypatch):
    monkeypatch.setattr(review, "_MOST_PEOPLE", 3)
    sheet = review.ReviewSheet(Path("sheet.png"), STYLES["fill"])
    for index in range(200):
        people = [Mask(1, COLLINS, 1.0, certain=True, person=person) for person in ("stays", f"p{index}")]
        sheet.write(Result(Frame(FIRST, index / 100, 0.01, index), masks=tuple(people)))
    sheet.close()
    assert len(sheet._people._subjects) <= 25
    assert next(iter(sheet._people.shown())) == "stays"
    assert len(sheet._people.shown()["stays"].sights) <= 10
    assert cv2.imread("sheet.png").shape[0] < 1000


def test_a_dark_thumbnail_is_brightened():
    assert review.brightened(portrait("collins").pixels[:210] // 8)[52:-52, 52:-52].mean() == pytest.approx(100, abs=10)
