"""`facesieve run --report`."""

import base64
import csv
import os
import re
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app import Frame
from facesieve.app.outputs.thumbnail import clock
from facesieve.app.report.appearances import Appearances, seconds_in
from facesieve.app.report.pictures import PictureChooser
from facesieve.detector.faces import Faces

from ..portraits import scene
from .media import GROUND, clip, ffmpeg, picture
from .media import scene as patch_scene

NOBODY = Faces(np.empty((0, 4)), np.empty(0), np.empty((0, 5, 2)), np.empty(0, int))


def sighting(width=80, blur=0, turn=0, score=0.9):
    image, boxes = scene(("hopper", 100, 100, width), size=(200, 200))
    landmarks = 100 + width * np.array([[[-0.2, -0.1], [0.2, -0.1], [turn, 0.1], [-0.2, 0.3], [0.2, 0.3]]])
    return cv2.blur(image, (blur + 1, 1)), Faces(boxes, np.array([score]), landmarks, np.array([1]))


def watch(sightings, times=None, pictures=1):
    seen = Appearances(PictureChooser(lambda frame, _: frame.image[:8, :8], pictures, 85))
    for index, (image, faces) in enumerate(sightings):
        seen.add(Frame(image, times[index] if times else index / 8, 1 / 8, index), faces)
    return seen


@given(st.lists(st.booleans(), min_size=1, max_size=60).filter(any))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_intervals_hold_every_sighting_and_break_only_at_a_real_absence(shown):
    image, faces = sighting(score=1)
    (track,) = watch((image, faces if each else NOBODY) for each in shown).people()
    times = np.flatnonzero(shown) / 8
    breaks = [(one + 1 / 8, other) for one, other in pairwise(times) if other - one - 1 / 8 > 0.5]
    assert np.ravel(track.intervals).tolist() == [times[0], *np.ravel(breaks), times[-1] + 1 / 8]


def test_a_frame_counts_for_as_long_as_it_shows():
    image, faces = sighting()
    (track,) = watch([(image, faces), (image, faces), (image, NOBODY)], times=[0, 3, 5]).people()
    assert (track.intervals, seconds_in(track.intervals)) == ([(0, 5)], 5)


@pytest.mark.parametrize("flaw", [{"width": 40}, {"blur": 9}, {"turn": 0.15}])
def test_the_thumbnail_is_the_large_sharp_frontal_one(flaw):
    (track,) = watch([sighting(**flaw), sighting(), sighting(**flaw)]).people()
    assert track.pictures[0].time == 1 / 8


def test_several_pictures_are_the_best_of_different_moments():
    widths = [50, 90, 60, 80, 85, 40, 70]
    (track,) = watch([sighting(width) for width in widths], [0, 1, 2, 3, 3.1, 4, 5], pictures=3).people()
    assert sorted(int(picture.time) for picture in track.pictures) == [1, 3, 5]


@pytest.mark.parametrize(("frames", "score", "people"), [(3, 0.6, 0), (3, 0.99, 1), (10, 0.6, 1)])
def test_only_a_track_both_brief_and_doubtful_is_not_counted(frames, score, people):
    image, faces = sighting(score=score)
    seen = watch([(image, faces)] * frames + [(image, NOBODY)] * 20)
    assert [person.counted for person in seen.people()] == [people]


def interrupted():
    """The patch is away from 1 to 2 s of 4."""
    ffmpeg(patch_scene() + ",drawbox=0:0:99:99:gray:fill:enable='between(n,25,49)'", "-t 4 in.mp4")
    return "in.mp4"


def test_the_table_gives_intervals_time_and_a_picture(run):
    run(interrupted(), "--report", "out.csv")
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert list(row.values())[:5] == ["1", "0.000", "4.000", "3.000", "0.000-1.000 2.000-4.000"]
    jpeg = base64.b64decode(row["thumbnail"].removeprefix("data:image/jpeg;base64,"))
    thumbnail = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert thumbnail[64, 64].min() > 240
    assert thumbnail[120, 120] == pytest.approx(GROUND, abs=12)


def test_the_page_draws_the_intervals_and_needs_no_other_file(run):
    run(interrupted(), "--report", "out.html", "--start", 0.4)
    page = Path("out.html").read_text()
    assert "1 person from 0:00.4 to 0:04.0" in page
    assert re.findall(r'<i style="(.*?)"', page) == ["left:0.000%;width:16.667%", "left:44.444%;width:55.556%"]
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"]


@pytest.mark.skipif(os.name != "posix", reason="needs a file name with markup in it")
def test_a_file_name_stays_text(run):
    run(clip(Path("<img src=x onerror=alert(1)> $title é.mp4")), "--report", "out.html")
    assert "<h1>&lt;img src=x onerror=alert(1)&gt; $title é.mp4</h1>" in Path("out.html").read_text("utf-8")


@pytest.mark.parametrize(("image", "summary"), [(picture(), "1 person."), (picture() // 2, "0 people.")])
def test_a_photograph_has_a_report_too(run, image, summary):
    cv2.imwrite("in.png", image)
    run("in.png", "--report", "out.html")
    assert summary in Path("out.html").read_text()


def test_the_demo_has_four_people_throughout(command):
    command("run", "demo", "--no-show", "--end", 3, "--report", "out.csv")
    assert [row["last"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())] == ["3.000"] * 4


def test_a_report_needs_a_known_ending_and_replaces_nothing(run):
    assert "choose an ending from .html" in run("demo", "--report", "out.pdf").stderr
    Path("out.csv").write_text("precious")
    assert "--force" in run("demo", "--report", "out.csv").stderr
    assert Path("out.csv").read_text() == "precious"


@pytest.mark.parametrize(("seconds", "text"), [(7.46, "0:07.5"), (59.97, "1:00.0"), (3723, "1:02:03.0")])
def test_clock(seconds, text):
    assert clock(seconds) == text
