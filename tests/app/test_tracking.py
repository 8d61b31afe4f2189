"""`facesieve.app.track`, and the command with the real tracker."""

import threading
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest

import facesieve
from facesieve.app import SourceError, open_source, track

from .media import PATCH, clip, plays, records
from .scripted import PatchTracker


def test_the_search_is_on_square_pixels_and_the_answer_in_the_frame_s():
    tracker = PatchTracker()
    frame, faces = next(track(clip(Path("in.mp4"), "-vf setsar=2"), tracker))
    assert tracker.shapes == [(120, 320, 3)]
    assert frame.image.shape == (120, 160, 3)
    assert faces.boxes[0].tolist() == pytest.approx(PATCH, abs=1)
    assert faces.landmarks[0, 0].tolist() == pytest.approx([40, 30], abs=1)


def test_a_tracker_starts_afresh_on_each_source():
    tracker = PatchTracker()
    for _ in range(2):
        assert len(list(track(open_source("demo", end=0.1), tracker))) == len(tracker.shapes) == 3


def test_leaving_the_loop_closes_the_source():
    for _ in track("demo", PatchTracker()):
        break
    assert "facesieve-reader" not in {thread.name for thread in threading.enumerate()}


@pytest.mark.parametrize("arguments", ["run 0 --tracks out.jsonl", "frame 0 -o out.mp4"])
def test_a_camera_is_read_only_once_the_tracker_has_been_run(command, camera, monkeypatch, arguments):
    calls = Mock(tracker=Mock(wraps=PatchTracker(), cut=False), read=Mock(wraps=camera.read))
    monkeypatch.setitem(vars(facesieve), "Tracker", lambda **_: calls.tracker)
    monkeypatch.setattr(camera, "read", calls.read)
    assert command(*arguments.split(), "--no-show", "--end", 0.05).exit_code == 0
    names = [name for name, *_ in calls.mock_calls]
    assert "read" in names[names.index("tracker.reset") :]
    assert names.index("tracker.update") < names.index("tracker.reset")


def test_a_missing_file_raises():
    with pytest.raises(SourceError, match=r"gone\.mp4"):
        next(track("gone.mp4"))


def test_the_demo_s_four_faces_are_followed(command):
    result = command("run", "demo", "--no-show", "--end", 3, "--output", "out.mp4", "--tracks", "out.jsonl")
    assert result.exit_code == 0
    sightings = Counter(face["id"] for line in records(Path("out.jsonl")) for face in line["faces"])
    assert all(sightings[number] > 80 for number in (1, 2, 3, 4))
    assert plays("out.mp4")


def test_the_detector_s_options_reach_it(command):
    command("run", "demo", "--no-show", "--end", 0.01, "--min-face", 400, "--tracks", "out.jsonl")
    assert records(Path("out.jsonl"))[0]["faces"] == []


@pytest.mark.parametrize(
    ("option", "message"), [("--config", "unknown key 'min_fase'"), ("--model", "damaged")], ids=["config", "model"]
)
def test_a_bad_config_or_model_is_one_line(command, option, message):
    Path("file").write_text("min_fase: 30")
    result = command("run", "demo", "--no-show", option, "file")
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("arguments", ["run demo --no-show --end 0.01", "frame demo --no-show --end 0.01 -o out.mp4"])
def test_any_angle_reaches_the_tracker(command, monkeypatch, arguments):
    tracker = Mock(return_value=PatchTracker())
    monkeypatch.setitem(vars(facesieve), "Tracker", tracker)
    assert command(*arguments.split(), "--any-angle").exit_code == 0
    assert tracker.call_args.kwargs["any_angle"] is True
